"""Find the first operation whose derivative a backend gets wrong, by running parts of the program on it."""

import functools
import time
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from adbench.errors import BackendError, CancelledError
from adbench.frontends.translation import Translation
from adbench.problem.operators import OPERATORS
from adbench.program.analysis import active
from adbench.program.graph import Node, Program, Value
from adbench.program.holders import is_branch, is_loop
from adbench.program.interpreter import evaluate
from adbench.reference.differences import generic
from adbench.verdicts import slices
from adbench.verdicts.candidate import Subject
from adbench.verdicts.probes import Probe
from adbench.verdicts.symptoms import EXTREME, symptoms
from adbench.verdicts.tolerance import RELATIVE
from adbench.verdicts.trial import Outcome, Trial
from adbench.verdicts.truth import ProgramTruth, raised_at_point

_COMPILATIONS = 24  # enough to halve 500 operations, then 1,000 trips, then a loop's body


_SECONDS = 120.0  # for a backend that compiles slowly. Running out makes a line vaguer, never a verdict.


@dataclass(frozen=True)
class _Scene:
    """A program that is wrong at `x` when it is prepared `at`."""

    program: Program
    x: np.ndarray
    at: np.ndarray
    place: Any = None  # the component that is wrong, if it is known


class Locator:
    """`at` is where parts are prepared: x0 for a tape that has gone stale, and else the faulty point."""

    def __init__(self, trial: Trial, subject: Subject, fault: Outcome, at: np.ndarray) -> None:
        self._trial, self._subject, self._fault, self._at = trial, subject, fault, at
        self._left, self._deadline = _COMPILATIONS, time.monotonic() + _SECONDS
        # Whether the search ran to its end, with every part run.
        self.measured = True
        # Later cancellation may have magnified a slight error, so parts are held to a tighter standard.
        self._relative = RELATIVE
        if fault.finding and not fault.broken:
            column, row = fault.finding.worst()
            if column.reference[row]:
                self._relative = float(
                    np.clip(column.error[row] / abs(column.reference[row]) / 1e3, 1e-12, RELATIVE)
                )

    def locate(self) -> Node | None:
        program = self._trial.program
        assert program is not None
        scene = _Scene(program, self._fault.probe.x, self._at, self._fault.place)
        found = None
        while node := self._bisect(scene):
            found = node
            if not node.blocks or not (inner := self._descend(scene, node)):
                break
            scene = inner
        originals = {node.outputs[0]: node for node in program.body.walk()}
        return originals.get(found.outputs[0]) if found else None

    def shows_alone(self, node: Node) -> bool:
        """Whether a located node is wrong in a part. The search takes that of the last one on trust."""
        program = self._trial.program
        assert program is not None
        scene = _Scene(program, self._fault.probe.x, self._at, self._fault.place)
        return self.measured and (program.output not in node.outputs or self._is_wrong(scene, node.outputs))

    def _bisect(self, scene: _Scene) -> Node | None:
        """An outermost node that is wrong while nothing that it reads is."""
        program, flowing = scene.program, active(scene.program)
        suspects = [node for node in program.body.nodes if not flowing.isdisjoint(node.outputs)]
        results = [node for node in suspects if not set(node.outputs).isdisjoint(program.body.results)]
        # The result is known to be wrong. Of several, the search finds out which.
        culprit = results[0] if len(results) == 1 else None
        suspects = [node for node in suspects if node is not culprit]
        while suspects and self._left > 0:
            middle = suspects[len(suspects) // 2]
            behind = slices.ancestors(program, middle)
            if self._is_wrong(scene, middle.outputs):
                culprit, suspects = (
                    middle,
                    [node for node in suspects if node in behind and node is not middle],
                )
            else:
                suspects = [node for node in suspects if node not in behind]
        self.measured &= not suspects
        return culprit

    def _descend(self, scene: _Scene, node: Node) -> _Scene | None:
        """The arm, or the one trip of the loop, that is wrong by itself."""
        if is_branch(node):
            return self._opened(scene, node, 0)
        if not is_loop(node):
            return None
        inside = set(node.blocks[-1].walk())
        seen = (
            each.trip
            for each in symptoms(scene.program, scene.x)
            if each.node in inside and each.kind != EXTREME
        )
        for trip in dict.fromkeys([next(seen, 0), 0]):
            if inner := self._opened(scene, node, trip):
                return inner
        right, wrong = 0, slices.Replay(scene.program, scene.x, node).trips
        while wrong - right > 1 and self._left > 0:
            trips = min(2, wrong - 1) if right == 0 else (right + wrong) // 2
            program, loop = slices.shortened(scene.program, node, trips)
            if self._is_wrong(replace(scene, program=program), loop.outputs):
                wrong = trips
            else:
                right = trips
        return self._opened(scene, node, wrong - 1) if wrong > 1 else None

    def _opened(self, scene: _Scene, node: Node, trip: int) -> _Scene | None:
        if not (found := slices.opened(scene.program, node, trip, scene.x)):
            return None
        program, x = found
        recorded = slices.opened(scene.program, node, trip, scene.at)
        inner = _Scene(program, x, recorded[1] if recorded and recorded[1].shape == x.shape else x)
        return inner if self._is_wrong(inner, program.body.results) else None

    def _is_wrong(self, scene: _Scene, values: tuple[Value, ...]) -> bool:
        part = slices.tapped(scene.program, values, scene.x)
        outcome = None if part is None else self.run(part, scene.x, scene.at, scene.place)
        if outcome is None or not outcome.faulty:
            return False
        # An inner value may lose digits that the result never needed.
        return self._fault.lost or self._fault.broken or not outcome.lost

    def run(self, part: Program, x: np.ndarray, at: np.ndarray, place: Any = None) -> Outcome | None:
        """The same operator on a part. None if the backend cannot run it, or the compilations are spent."""
        self._left = self._left - 1 if time.monotonic() < self._deadline else -1
        if self._left < 0:
            self.measured = False
            return None
        operator = self._trial.operator
        operator = OPERATORS["gradient"] if operator.name == "per-sample" else operator
        random = np.random.default_rng(17)
        vectors = tuple(generic(random, x.shape if kind == "tangent" else ()) for kind in operator.vectors)
        trial = Trial(
            self._trial.problem,
            Translation(part, functools.partial(evaluate, part), "NumPy"),
            operator,
            vectors,
            ProgramTruth(part, x),
            relative=self._relative,
        )
        probe = Probe("part", "random", x)
        try:
            return trial.attempt(self._subject.prepare(operator.name, part, at), probe, place)
        except BackendError as error:
            if raised_at_point(error) and self._fault.failure is not None:
                return Outcome(probe, failure=error)
            self.measured = False
            if error.cause in ("crash", "timeout", "out-of-memory"):
                self._left = 0
        except CancelledError:
            raise
        except Exception:  # the verdict stands even if a part cannot be emitted
            self.measured = False
        return None
