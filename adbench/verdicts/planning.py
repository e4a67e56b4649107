"""A plan: the points of a check and the truth there, made while the backends start."""

import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from adbench.errors import BackendError, CancelledError
from adbench.frontends.translation import Translation
from adbench.problem.definition import Problem
from adbench.problem.operators import OPERATORS
from adbench.program.graph import Program
from adbench.reference.differences import generic
from adbench.verdicts import wording
from adbench.verdicts.candidate import Judgement, Subject
from adbench.verdicts.causes import place
from adbench.verdicts.choices import one_sided
from adbench.verdicts.judging import judge
from adbench.verdicts.probes import Probe
from adbench.verdicts.trial import Trial
from adbench.verdicts.truth import NativeTruth, Truth, truth_of


class Plan:
    """`timing_point` is where the function is finite, x0 if it can be. `notes` are for the report."""

    def __init__(self, problem: Problem, trials: dict[str, Trial], refusal: str = "") -> None:
        self._names, self._trials, self._refusal = problem.layout.names(), trials, refusal
        self._first = next(iter(trials.values()), None)
        self.timing_point: np.ndarray | None = problem.x0.copy()
        self.notes: list[str] = []
        if first := self._first:
            usable = [probe.x for probe in first.probes if not first.obstacles[probe.id]]
            self.timing_point = next(filter(first.truth.is_finite, [problem.x0.copy(), *usable]), None)
            if self.timing_point is not None and not np.array_equal(self.timing_point, problem.x0):
                self.notes.append(
                    "The function is not finite at x0, so any timing is at the first point where it is."
                )
            if first.program is not None and not first.given:
                self.notes += [
                    f"Only one arm of the branch{place(node.source)} was reached inside the support."
                    for node in one_sided(first.program, usable)[:3]
                ]
            if first.program is None:
                self.notes.append(f"With no NumPy function, the reference is {first.precision}.")

    def points_table(self) -> list[dict[str, Any]]:
        if (first := self._first) is None:
            return []
        statuses = {probe.id: wording.STATUS.get(first.status(probe), "checked") for probe in first.probes}
        return [
            {
                "point": probe.id,
                "kind": probe.kind,
                "status": statuses[probe.id],
                "component": name,
                "value": value,
            }
            for probe in first.probes
            for name, value in zip(self._names, probe.x.tolist())
        ]

    def vectors(self, operator: str) -> tuple[np.ndarray, ...]:
        """The tangents and cotangents that the operator is checked with."""
        return self._trials[operator].vectors if operator in self._trials else ()

    def judge(self, subject: Subject, operator: str) -> Judgement:
        """Raises `BackendError` if the backend gives no results. Safe to call from several threads."""
        if operator not in self._trials:
            return Judgement("unverified", cause="no-reference", detail=self._refusal)
        return judge(self._trials[operator], subject)


def plan(
    problem: Problem,
    translations: Mapping[str, Translation],
    operators: Sequence[str],
    *,
    points: Sequence[Any] | None = None,
    seed: int = 0,
    progress: Callable[[str], None] | None = None,
    cancel: threading.Event | None = None,
    oracle: Subject | None = None,
) -> Plan:
    """Choose the points, hold each program against the user's function there, and work out the reference.

    `translations` has one for each operator. It is empty for native code that could not be translated, whose
    values `oracle` gives. Raises `TranslationError`.
    """

    def tick() -> None:
        if cancel is not None and cancel.is_set():
            raise CancelledError("The run was cancelled.")

    say = progress or (lambda message: None)
    trials: dict[str, Trial] = {}
    truths: dict[bool, tuple[Truth, dict[str, str]]] = {}
    probes = None if points is None else _given(problem, points)
    try:
        for name in operators:
            operator, terms, translation = OPERATORS[name], name == "per-sample", translations.get(name)
            program = translation.program if translation else None
            if terms not in truths:
                truth = _truth(problem, program, oracle, terms)
                with truth.lock:
                    if probes is None:
                        say("Choosing the points")
                        probes = truth.probes(seed, tick)
                truths[terms] = truth, {}
            truth, obstacles = truths[terms]
            assert probes is not None
            random = np.random.default_rng([seed, 2])
            shapes = {"tangent": (problem.dim,), "cotangent": truth.output}
            vectors = {kind: generic(random, shape) for kind, shape in shapes.items()}
            trials[name] = trial = Trial(
                problem,
                translation,
                operator,
                tuple(vectors[kind] for kind in operator.vectors),
                truth,
                probes,
                obstacles,
                tick,
            )
            say(f"Working out the reference ({name})")
            for probe in probes:
                trial.warm(probe)
    except BackendError as error:
        return Plan(
            problem, trials, f"There is no NumPy function, and the native code gave no reference: {error}"
        )
    return Plan(problem, trials)


def _given(problem: Problem, points: Sequence[Any]) -> list[Probe]:
    return [
        Probe(f"given-{number}", "given", problem.layout.flatten(x, "a point"))
        for number, x in enumerate(points, 1)
    ]


def _truth(problem: Problem, program: Program | None, oracle: Subject | None, terms: bool) -> Truth:
    if program is not None:
        return truth_of(program, problem.x0.copy())
    if oracle is None:
        raise BackendError("none of it ran.")
    return NativeTruth(oracle, problem.x0.copy(), terms)
