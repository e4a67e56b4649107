"""What is true of a function at the checked points, whichever backend is asked."""

import threading
from abc import ABC, abstractmethod
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

import numpy as np

from adbench.capture.fidelity import plain_value
from adbench.errors import BackendError, TranslationError
from adbench.problem import Problem
from adbench.program.analysis import fingerprint
from adbench.program.graph import Program
from adbench.reference.differences import KINK, NO_CONVERGENCE, Neighbourhood
from adbench.reference.native import PlainNeighbourhood, WideNeighbourhood
from adbench.reference.programs import Reference
from adbench.subject import Subject
from adbench.verdicts.choices import Trace, rounding_decides
from adbench.verdicts.probes import Probe, opaque_probes, program_probes
from adbench.verdicts.tolerance import within_rounding
from adbench.verdicts.wording import point_text

OUTSIDE, ENDLESS, INEXACT = "outside-support", "endless-loop", "inexact-numpy"

_CACHED, _CACHED_NUMBERS, _CACHED_POINTS = 4, 2_000_000, 64
_cache: OrderedDict[tuple[str, bytes], "ProgramTruth"] = OrderedDict()
_cache_lock = threading.Lock()


class Truth(ABC):
    """Hold `lock` while using a neighbourhood, since several backends are judged at once."""

    output: tuple[int, ...]

    def __init__(self, x0: np.ndarray) -> None:
        self.x0, self.lock = x0, threading.RLock()
        self._near: dict[bytes, Neighbourhood] = {}

    def near(self, x: np.ndarray) -> Neighbourhood:
        if x.tobytes() not in self._near:
            if len(self._near) >= _CACHED_POINTS:
                del self._near[next(iter(self._near))]
            self._near[x.tobytes()] = self._neighbourhood(x.copy())
        return self._near[x.tobytes()]

    @abstractmethod
    def _neighbourhood(self, x: np.ndarray) -> Neighbourhood: ...

    @abstractmethod
    def probes(self, seed: int, tick: Callable[[], None]) -> list[Probe]: ...

    @abstractmethod
    def is_finite(self, x: np.ndarray) -> bool:
        """Whether the function is finite at `x` in float64."""

    def obstacle(self, problem: Problem, terms: bool, probe: Probe) -> str:
        """Why the point cannot be checked, or ""."""
        return "" if self.is_finite(probe.x) and np.isfinite(self.near(probe.x).value).all() else OUTSIDE

    def on_edge(self, x: np.ndarray) -> bool:
        """Whether `x` is so near a kink that rounding decides which side a backend sees."""
        return False


class ProgramTruth(Truth):
    def __init__(self, program: Program, x0: np.ndarray) -> None:
        super().__init__(x0)
        self.reference, self.output = Reference(program, x0), program.output.shape
        self._probes: dict[int, list[Probe]] = {}

    def _neighbourhood(self, x: np.ndarray) -> Neighbourhood:
        return self.reference.near(x)

    def probes(self, seed: int, tick: Callable[[], None]) -> list[Probe]:
        if seed not in self._probes:
            self._probes = {
                seed: program_probes(self.reference.program, self.reference.work, self.x0, seed, tick)
            }
        return self._probes[seed]

    def is_finite(self, x: np.ndarray) -> bool:
        return Trace(self.reference.program, x).finite

    def on_edge(self, x: np.ndarray) -> bool:
        return self.near(x).remember("edge", (), lambda: rounding_decides(self.reference, x))

    def obstacle(self, problem: Problem, terms: bool, probe: Probe) -> str:
        """Also holds the program against the user's function, and raises if they differ."""
        near, given = self.near(probe.x), probe.kind == "given"
        run = near.remember("float64", (), lambda: Trace(self.reference.program, probe.x))
        if not run.ended:
            return ENDLESS
        found = plain_value(problem, probe.x, terms)
        if found is None:
            return OUTSIDE
        plain = np.ravel(found)
        if not np.isfinite(plain).all():
            # At a point that the user asked about, an overflow on the way to a finite result is a finding.
            return "" if given and np.isfinite(near.value).all() else OUTSIDE
        if plain.size == run.result.size and within_rounding(plain, near):
            return ""
        if self.on_edge(probe.x):
            return KINK
        if plain.size == run.result.size:
            if np.allclose(run.result, plain, rtol=1e-10, atol=0):
                # The translation holds. It is float64 that fails here, in a way that rounding does not
                # explain.
                return "" if given and run.out_of_range else NO_CONVERGENCE
            # SciPy's own formulas lose digits far out, where ours may be written another way.
            if probe.remote and np.allclose(near.value, plain, rtol=1e-3, atol=1e-6):
                return INEXACT
        raise TranslationError(_mismatch(problem, probe, plain, run.result))


def _mismatch(problem: Problem, probe: Probe, plain: np.ndarray, ours: np.ndarray) -> str:
    same_size = plain.size == ours.size
    worst = int(np.argmax(np.nan_to_num(abs(plain - ours), nan=np.inf))) if same_size else 0
    values = f"{float(plain[worst])!r}, but its translation gives {float(ours[worst])!r}"
    return (
        f"At {point_text(probe.id, probe.x)}, {problem.name} gives "
        f"{values if same_size else f'{plain.size} numbers, but its translation gives {ours.size}'}. "
        "No backend is to blame. If the function depends on x and its data alone, with no state that changes "
        "between calls, this is a fault in adbench: please report it with the function."
    )


def truth_of(program: Program, x0: np.ndarray) -> ProgramTruth:
    """Kept for a while, so that checking the same program again costs almost nothing."""
    if sum(value.size for value in program.data()) > _CACHED_NUMBERS:
        return ProgramTruth(program, x0)
    key = fingerprint(program), x0.tobytes()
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

    def _plain(self, x: np.ndarray) -> np.ndarray:
        try:
            return np.ravel(np.asarray(self._evaluate(x)[0], dtype=float))
        except BackendError as error:
            return _unless_fatal(error, np.full(self.output or 1, np.nan))

    def _precise(self, x: np.ndarray, offsets: np.ndarray, bits: int) -> Any:
        try:
            return self._oracle.precise_values(x, offsets, bits, self._terms)
        except BackendError as error:
            return _unless_fatal(error, [np.full(self.output or 1, "nan")])

    def _neighbourhood(self, x: np.ndarray) -> Neighbourhood:
        return (
            WideNeighbourhood(self._plain, self._precise, x)
            if self._wide
            else PlainNeighbourhood(self._plain, x)
        )

    def probes(self, seed: int, tick: Callable[[], None]) -> list[Probe]:
        return opaque_probes(self._plain, self.x0, seed)

    def is_finite(self, x: np.ndarray) -> bool:
        return bool(np.isfinite(self._plain(x)).all())


def raised_at_point(error: BackendError) -> bool:
    """Whether the code raised, which is about that point. A crash or a time-out ends the whole check."""
    return error.verdict == "failed" and error.cause in ("", "error", "custom-rule")


def _unless_fatal(error: BackendError, fallback: Any) -> Any:
    if not (raised_at_point(error) or error.verdict == "unsupported"):
        raise error
    return fallback
