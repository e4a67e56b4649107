"""One operator of one problem, ready to be tried on any backend at any point."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from adbench.errors import BackendError
from adbench.frontends.translation import Translation
from adbench.problem.definition import Problem
from adbench.problem.operators import Operator
from adbench.program.graph import Program
from adbench.reference import clock
from adbench.reference.differences import KINK, generic
from adbench.verdicts.candidate import Evaluate, Subject
from adbench.verdicts.examination import Examiner, Finding
from adbench.verdicts.probes import Probe
from adbench.verdicts.stairs import Gap
from adbench.verdicts.survey import Survey
from adbench.verdicts.tolerance import LOST, RELATIVE
from adbench.verdicts.truth import Truth, raised_at_point


@dataclass
class Outcome:
    """What a backend did at one point: a `finding`, or the `failure` that it gave in place of numbers."""

    probe: Probe
    finding: Finding | None = None
    answer: tuple[np.ndarray, np.ndarray] | None = None
    failure: BackendError | None = None

    @property
    def faulty(self) -> bool:
        return self.failure is not None or (self.finding is not None and self.finding.wrong)

    @property
    def doubt(self) -> str:
        return "" if self.faulty or self.finding is None else self.finding.doubt

    @property
    def right(self) -> bool:
        return not self.faulty and not self.doubt

    @property
    def broken(self) -> bool:
        """Whether it raised or returned something that is not a number."""
        return self.answer is None or not all(np.isfinite(part).all() for part in self.answer)

    @property
    def place(self) -> tuple[int, ...] | None:
        """The axes of x of the worst number, where it belongs to some."""
        return self.finding.worst()[0].place if self.finding else None

    @property
    def lost(self) -> bool:
        """Whether every wrong number is the formula's own rounding error."""
        columns = self.finding.columns if self.finding and self.finding.wrong else []
        return bool(columns) and all((column.causes[column.wrong] == LOST).all() for column in columns)


@dataclass
class Trial:
    """`obstacles` maps a probe's id to why it cannot be checked, or to "".

    `added` are the points that some backend's check has gone on to, beyond the survey's probes.
    """

    problem: Problem
    translation: Translation | None
    operator: Operator
    vectors: tuple[np.ndarray, ...]
    truth: Truth
    survey: Survey = field(default_factory=lambda: Survey([]))
    obstacles: dict[str, str] = field(default_factory=dict)
    relative: float = RELATIVE
    added: dict[str, Probe] = field(default_factory=dict)

    @property
    def probes(self) -> Sequence[Probe]:
        return self.survey.probes

    @property
    def program(self) -> Program | None:
        return self.translation.program if self.translation else None

    @property
    def given(self) -> bool:
        return any(probe.kind == "given" for probe in self.probes)

    @property
    def precision(self) -> str:
        return self.truth.precision

    @functools.cached_property
    def names(self) -> list[str]:
        size = self.truth.x0.size
        return self.problem.layout.names() if size == self.problem.dim else [f"x[{i}]" for i in range(size)]

    def _output_name(self, row: int) -> str:
        if not self.truth.output:
            return ""
        shape = self.program.output_shape if self.program else ()
        return f"f[{','.join(map(str, np.unravel_index(row, shape or self.truth.output)))}]"

    def _examiner(self, probe: Probe) -> Examiner:
        ordinary = [each for each in self.probes if each.ordinary and self.obstacles.get(each.id) == ""]
        typical = [self.truth.near(each.x) for each in ordinary if each is not probe][:2]
        near, chosen = self.truth.near(probe.x), probe.kind in ("start", "given")
        return Examiner(
            near,
            self.operator,
            self.vectors,
            self.names,
            self._output_name,
            chosen,
            typical,
            self.relative,
            drawn=probe.kind == "fit" and self.translation is not None,
        )

    def warm(self, probe: Probe) -> str:
        """Work out the truth at a point. Returns why it cannot be checked, or ""."""
        clock.check()
        with self.truth.lock:
            if probe.id not in self.obstacles:
                self.obstacles[probe.id] = self.truth.obstacle(self.problem, self.translation, probe)
            examiner = self._examiner(probe)
            if not (status := self.obstacles[probe.id] or examiner.trouble()):
                examiner.warm()
            examiner.near.release()
            return status

    def visit(self, evaluate: Evaluate, probe: Probe, listed: bool = True) -> Outcome | None:
        """Check a point that the plan has not prepared. None if it cannot be checked."""
        with self.truth.lock:
            if self.truth.obstacle(self.problem, self.translation, probe):
                return None
        outcome = self.attempt(evaluate, probe)
        return self.listed(outcome) if listed else outcome

    def gap(self, probe: Probe) -> Gap | None:
        """Why differentiating the code cannot give the function's slope at a point, if it cannot."""
        with self.truth.lock:
            gap = self.truth.gap(probe.x)
        return gap if gap and gap.misleading else None

    def listed(self, outcome: Outcome) -> Outcome:
        """Give an outcome's point a place in the table of points."""
        self.added[outcome.probe.id] = outcome.probe
        return outcome

    def suspicion(self, evaluate: Evaluate, probe: Probe) -> float:
        """How wrong a backend looks in float64: see `Screen.suspicion`."""
        clock.check()
        with self.truth.lock:
            screen = self.truth.screen(probe.x)
        if not np.isfinite(screen.outputs).all():
            return 0.0
        try:
            return screen.suspicion(self.operator, *self._answer(evaluate, probe))
        except BackendError as error:
            if not raised_at_point(error):
                raise
            return np.inf

    def attempt(self, evaluate: Evaluate, probe: Probe, only: Any = None) -> Outcome:
        """Run a backend at a point and examine what it returns. `only` is the place of one column."""
        outcome = self._examined(evaluate, probe, only)
        if outcome.right or (outcome.finding and outcome.finding.trouble):
            return outcome
        with self.truth.lock:
            if not self.truth.on_edge(probe.x):
                return outcome
        # Rounding may have put the backend across a kink. If so, the fault is gone a small step away.
        for moved in self._steps_from(probe, 1e-6):
            if not self._examined(evaluate, moved, outcome.place).faulty:
                return Outcome(
                    probe, Finding(outcome.finding.columns if outcome.finding else [], KINK), outcome.answer
                )
        return outcome

    def beside(self, subject: Subject, fault: Outcome, distance: float) -> Outcome | None:
        """The worst component of a fault again, a small step away."""
        for moved in self._steps_from(fault.probe, distance):
            with contextlib.suppress(BackendError):
                return self.attempt(subject.prepare(self.operator.name), moved, fault.place)
        return None

    def _steps_from(self, probe: Probe, distance: float) -> Iterator[Probe]:
        """A generic relative step to either side, where that stays inside the support."""
        x = probe.x
        step = distance * np.where(x == 0, 1.0, abs(x)) * generic(np.random.default_rng(19), x.shape)
        return (
            Probe("nearby", probe.kind, moved)
            for moved in (x + step, x - step)
            if self.truth.is_finite(moved)
        )

    def _examined(self, evaluate: Evaluate, probe: Probe, only: Any) -> Outcome:
        clock.check()
        try:
            answer = self._answer(evaluate, probe)
        except BackendError as error:
            if not raised_at_point(error):
                raise
            with self.truth.lock:
                trouble = self.truth.near(probe.x).trouble(self.operator.order)
            return Outcome(probe, Finding([], trouble)) if trouble else Outcome(probe, failure=error)
        with self.truth.lock:
            examiner = self._examiner(probe)
            finding = examiner.examine(*answer, only)
            for near in (examiner.near, *examiner.typical):
                near.release()
        return Outcome(probe, finding, answer)

    def _answer(self, evaluate: Evaluate, probe: Probe) -> tuple[np.ndarray, np.ndarray]:
        answer = evaluate(probe.x.copy(), *map(np.copy, self.vectors))
        value, result = (np.array(part, dtype=float) for part in answer)
        shapes = self.truth.output, self.operator.shape(self.truth.x0.size, self.truth.output)
        for name, part, shape in zip(("value", self.operator.name), (value, result), shapes):
            if part.shape != shape:
                raise BackendError(f"Its {name} has shape {part.shape}, and should have {shape}.")
        return value, result
