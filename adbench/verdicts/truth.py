"""What is true of a function at the checked points, whichever backend is asked."""

import functools
import threading
from abc import ABC, abstractmethod
from collections import OrderedDict
from typing import Any

import numpy as np

from adbench.errors import BackendError
from adbench.frontends.translation import Translation
from adbench.problem.definition import LogDensity, Problem
from adbench.program.analysis import fingerprint
from adbench.program.graph import Program
from adbench.reference import clock
from adbench.reference.coarse import CoarseNeighbourhood
from adbench.reference.differences import Neighbourhood, generic
from adbench.reference.native import PlainNeighbourhood, WideNeighbourhood
from adbench.reference.programs import ProgramNeighbourhood, Reference
from adbench.verdicts import fidelity
from adbench.verdicts.candidate import Subject
from adbench.verdicts.choices import rounding_decides
from adbench.verdicts.fidelity import OUTSIDE
from adbench.verdicts.plain import Plain
from adbench.verdicts.probes import Probe
from adbench.verdicts.screening import Screen
from adbench.verdicts.stairs import Gap, Stairs
from adbench.verdicts.survey import Survey, most_trips, opaque_survey, program_survey

_CACHED, _CACHED_NUMBERS, _CACHED_POINTS = 4, 300_000, 64
_cache: OrderedDict[tuple[Any, ...], "ProgramTruth"] = OrderedDict()
_cache_lock = threading.Lock()


class Truth(ABC):
    """Hold `lock` while using a neighbourhood, since several backends are judged at once."""

    output: tuple[int, ...]
    precision: str  # what the reference is, for the report

    def __init__(self, x0: np.ndarray) -> None:
        self.x0, self.lock = x0, threading.RLock()
        self._near: dict[bytes, Neighbourhood] = {}
        self._screens: dict[bytes, Screen] = {}
        self._survey = Survey([])  # the latest, whose widths say what a short step is

    def near(self, x: np.ndarray) -> Neighbourhood:
        if x.tobytes() not in self._near:
            if len(self._near) >= _CACHED_POINTS:
                del self._near[next(iter(self._near))]
            self._near[x.tobytes()] = self._neighbourhood(x.copy())
        return self._near[x.tobytes()]

    @abstractmethod
    def _neighbourhood(self, x: np.ndarray) -> Neighbourhood: ...

    @abstractmethod
    def survey(self, problem: Problem, seed: int) -> Survey: ...

    @abstractmethod
    def plain(self, x: np.ndarray) -> np.ndarray:
        """The flat outputs in float64, with NaN where there are none."""

    def is_finite(self, x: np.ndarray) -> bool:
        return bool(np.isfinite(self.plain(x)).all())

    def screen(self, x: np.ndarray) -> Screen:
        if x.tobytes() not in self._screens:
            self._screens[x.tobytes()] = Screen.at(self.plain, x, self._survey.widths(x))
        return self._screens[x.tobytes()]

    def gap(self, x: np.ndarray) -> Gap | None:
        """Why the function's slope at `x` is not the derivative of its code, if it is not."""
        return None

    def obstacle(self, problem: Problem, translation: Translation | None, probe: Probe) -> str:
        """Why the point cannot be checked, or ""."""
        return "" if self.is_finite(probe.x) and np.isfinite(self.near(probe.x).value).all() else OUTSIDE

    def on_edge(self, x: np.ndarray) -> bool:
        """Whether `x` is so near a kink that rounding decides which side a backend sees."""
        return False


class ProgramTruth(Truth):
    def __init__(self, program: Program, x0: np.ndarray) -> None:
        super().__init__(x0)
        self.reference, self.output = Reference(program, x0), program.output.shape
        self.precision = self.reference.near(x0).precision
        self._plain = Plain(program)
        self._surveyed: tuple[int, bool] | None = None

    @functools.cached_property
    def _stairs(self) -> Stairs:
        return Stairs(self.reference.program, most_trips(self.reference.program, self.x0))

    def _neighbourhood(self, x: np.ndarray) -> Neighbourhood:
        fine = self.reference.near(x)
        gap = None if self.reference.work.is_too_much else self._stairs.gap(x, self._survey.widths(x))
        # A special case whose constant was rounded leaves a tiny jump, which is no reason to skip the point.
        if gap is None or not (gap.misleading or fine.trouble(1)):
            return fine
        coarse = CoarseNeighbourhood(fine, gap.steps, gap.halvings, gap.jump)
        coarse.remember("gap", (), lambda: gap)
        return coarse

    def gap(self, x: np.ndarray) -> Gap | None:
        return self.near(x).remember("gap", (), lambda: None)

    def survey(self, problem: Problem, seed: int) -> Survey:
        fitted = isinstance(problem, LogDensity)
        if self._surveyed != (seed, fitted):
            self._survey = program_survey(self.reference, self.x0, seed, fitted)
            self._surveyed, self._screens = (seed, fitted), {}
        return self._survey

    def plain(self, x: np.ndarray) -> np.ndarray:
        return self._plain(x)

    def on_edge(self, x: np.ndarray) -> bool:
        return not self.gap(x) and self.near(x).remember(
            "edge", (), lambda: rounding_decides(self.reference, x)
        )

    def obstacle(self, problem: Problem, translation: Translation | None, probe: Probe) -> str:
        near = self.near(probe.x)
        near = near.fine if isinstance(near, CoarseNeighbourhood) else near
        assert isinstance(near, ProgramNeighbourhood) and translation
        return fidelity.obstacle(problem, translation, probe, near)


def truth_of(program: Program, x0: np.ndarray) -> ProgramTruth:
    """Kept for a while, so that checking the same program again costs almost nothing."""
    if sum(value.size for value in program.data()) > _CACHED_NUMBERS:
        return ProgramTruth(program, x0)
    # What is found there names lines of the user's code, so those must be the same too.
    key = fingerprint(program), x0.tobytes(), tuple(node.source for node in program.body.walk())
    with _cache_lock:
        truth = _cache.pop(key, None)
    truth = truth or ProgramTruth(program, x0)
    with _cache_lock:
        _cache[key] = truth
        while len(_cache) > _CACHED:
            _cache.popitem(last=False)
    return truth


class NativeTruth(Truth):
    """For a problem with no NumPy function: `oracle` runs the user's code, and only its values are used."""

    def __init__(self, oracle: Subject, x0: np.ndarray, terms: bool) -> None:
        super().__init__(x0)
        self._oracle, self._terms = oracle, terms
        self._evaluate = oracle.prepare("per-sample" if terms else "value")
        self.output = np.shape(self._evaluate(x0)[0])
        try:
            self._wide = oracle.precise_values(x0, np.zeros((1, x0.size)), 256, terms) is not None
        except BackendError as error:
            # Code that is written for one float type cannot run in another.
            self._wide = _unless_fatal(error, False)
        self._wide = self._wide and not self._narrows()
        self.precision = self._neighbourhood(x0).precision

    def _narrows(self) -> bool:
        """Whether the code rounds a wide number to float64 on the way, which hides tiny steps."""
        along = (generic(np.random.default_rng(31), self.x0.shape),)
        wide, plain = (
            self._neighbourhood(self.x0).quick(along),
            PlainNeighbourhood(self.plain, self.x0).quick(along),
        )
        apart = abs(wide.value - plain.value) > 1e-6 * abs(plain.value) + 100 * plain.error
        return bool((apart & (plain.trouble == "")).any())

    def plain(self, x: np.ndarray) -> np.ndarray:
        clock.check()
        try:
            return np.ravel(np.asarray(self._evaluate(x)[0], dtype=float))
        except BackendError as error:
            return _unless_fatal(error, np.full(self.output or 1, np.nan))

    def _precise(self, x: np.ndarray, offsets: np.ndarray, bits: int) -> Any:
        clock.check()
        try:
            return self._oracle.precise_values(x, offsets, bits, self._terms)
        except BackendError as error:
            return _unless_fatal(error, [np.full(self.output or 1, "nan")])

    def _neighbourhood(self, x: np.ndarray) -> Neighbourhood:
        return (
            WideNeighbourhood(self.plain, self._precise, x)
            if self._wide
            else PlainNeighbourhood(self.plain, x)
        )

    def survey(self, problem: Problem, seed: int) -> Survey:
        fitted = isinstance(problem, LogDensity)
        self._survey = opaque_survey(self.plain, self.x0, seed, self._steering if fitted else None)
        return self._survey

    def _steering(self, x: np.ndarray) -> np.ndarray | None:
        """Where differences are too dear, the code's own gradient proposes steps. Its values accept them."""
        try:
            return np.nan_to_num(self._oracle.prepare("gradient")(x)[1], posinf=0.0, neginf=0.0)
        except BackendError as error:
            return _unless_fatal(error, None)


def raised_at_point(error: BackendError) -> bool:
    """Whether the code raised, which is about that point. A crash or a time-out ends the whole check."""
    return error.verdict == "failed" and error.cause in ("", "error", "custom-rule")


def _unless_fatal(error: BackendError, fallback: Any) -> Any:
    if not (raised_at_point(error) or error.verdict == "unsupported"):
        raise error
    return fallback
