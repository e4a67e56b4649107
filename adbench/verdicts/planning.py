"""A plan: the points of a check and the truth there, made while the backends start."""

import contextlib
import itertools
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from adbench.errors import BackendError, CancelledError
from adbench.frontends.translation import Translation
from adbench.problem.definition import Problem
from adbench.problem.operators import OPERATORS
from adbench.program.graph import Program
from adbench.reference import clock
from adbench.reference.differences import generic
from adbench.verdicts import wording
from adbench.verdicts.candidate import Judgement, Subject
from adbench.verdicts.causes import place
from adbench.verdicts.choices import one_sided
from adbench.verdicts.judging import Limit, judge
from adbench.verdicts.probes import Probe
from adbench.verdicts.survey import Survey
from adbench.verdicts.tolerance import RELATIVE
from adbench.verdicts.trial import Trial
from adbench.verdicts.truth import NativeTruth, Truth, truth_of
from adbench.workers import deadline


class Plan:
    """`timing_point` is where the function is finite, x0 if it can be. `notes` are for the report."""

    def __init__(self, problem: Problem, limit: Limit, say: Callable[[str], None]) -> None:
        self._problem, self._limit, self._say = problem, limit, say
        self._trials: dict[str, Trial] = {}
        self._statuses: dict[str, str] = {}
        self._refusal = Judgement("unverified")
        self.timing_point: np.ndarray | None = problem.x0.copy()
        self.notes: list[str] = []

    def points_table(self) -> list[dict[str, Any]]:
        trials = self._trials.values()
        probes = {probe.id: probe for trial in trials for probe in trial.probes}
        probes |= sorted({name: each for trial in trials for name, each in trial.added.items()}.items())
        return [
            {
                "point": probe.id,
                "kind": probe.kind,
                "status": wording.STATUS.get(self._statuses.get(probe.id, ""), "checked"),
                "component": name,
                "value": value,
            }
            for probe in probes.values()
            for name, value in zip(self._problem.layout.names(), probe.x.tolist())
        ]

    def vectors(self, operator: str) -> tuple[np.ndarray, ...]:
        """The tangents and cotangents that the operator is checked with."""
        return self._trials[operator].vectors if operator in self._trials else ()

    def judge(self, subject: Subject, operator: str) -> Judgement:
        """Raises `BackendError` if the backend gives no results. Safe to call from several threads."""
        return (
            judge(self._trials[operator], subject, self._limit) if operator in self._trials else self._refusal
        )

    def _make(
        self,
        translations: Mapping[str, Translation],
        operators: Sequence[str],
        survey: Survey | None,
        seed: int,
        oracle: Subject | None,
    ) -> None:
        problem, truths = self._problem, dict[bool, tuple[Truth, dict[str, str]]]()
        for name in operators:
            operator, terms, translation = OPERATORS[name], name == "per-sample", translations.get(name)
            if terms not in truths:
                truths[terms] = (
                    _truth(problem, translation.program if translation else None, oracle, terms),
                    {},
                )
            truth, obstacles = truths[terms]
            survey = survey or self._surveyed(truth, seed)
            random = np.random.default_rng([seed, 2])
            shapes = {"tangent": (problem.dim,), "cotangent": truth.output}
            drawn = {kind: generic(random, shape) for kind, shape in shapes.items()}
            vectors = tuple(drawn[kind] for kind in operator.vectors)
            self._trials[name] = Trial(
                problem, translation, operator, vectors, truth, survey, obstacles, RELATIVE
            )
            self._warm(self._trials[name])

    def _surveyed(self, truth: Truth, seed: int) -> Survey:
        self._say("Choosing the points, by following a fit from x0")
        try:
            with truth.lock, self._limit():
                return truth.survey(self._problem, seed)
        except clock.OutOfTimeError:
            return Survey([Probe("x0", "start", truth.x0)], complete=False)

    def _warm(self, trial: Trial) -> None:
        done = 0
        try:
            with self._limit():
                for probe in trial.probes:
                    self._say(
                        f"Working out the reference ({trial.operator.name}), point {done + 1} of "
                        f"{len(trial.probes)}"
                    )
                    self._statuses.setdefault(probe.id, trial.warm(probe))
                    done += 1
        except clock.OutOfTimeError:
            for probe in trial.probes[done:]:
                trial.obstacles[probe.id] = clock.BUDGET
                self._statuses.setdefault(probe.id, clock.BUDGET)

    def _conclude(self, first: Trial) -> None:
        x0 = self._problem.x0.copy()
        usable = [probe.x for probe in first.probes if not first.obstacles[probe.id]]
        self.timing_point = next(filter(first.truth.is_finite, itertools.chain([x0], usable)), None)
        if self.timing_point is not None and not np.array_equal(self.timing_point, x0):
            self.notes.append(
                "The function is not finite at x0, so any timing is at the first point where it is."
            )
        if first.program is None:
            self.notes.append(f"With no translation, the reference is {first.precision}.")
        elif not first.given and first.survey.complete:
            self.notes += [
                f"Only one arm of the branch{place(node.source)} was reached inside the support."
                for node in one_sided(first.program, usable)[:3]
            ]


def plan(
    problem: Problem,
    translations: Mapping[str, Translation],
    operators: Sequence[str],
    *,
    points: Sequence[Any] | None = None,
    seed: int = 0,
    timeout: float = deadline.DEFAULT_SECONDS,
    progress: Callable[[str], None] | None = None,
    cancel: threading.Event | None = None,
    oracle: Subject | None = None,
) -> Plan:
    """Choose the points, hold each program against the user's function there, and work out the reference.

    `translations` has one for each operator. It is empty for native code that could not be translated, whose
    values `oracle` gives. Each step of the plan, and each judgement, may take `timeout` seconds. Raises
    `TranslationError`.
    """

    def tick() -> None:
        if cancel is not None and cancel.is_set():
            raise CancelledError("The run was cancelled.")

    @contextlib.contextmanager
    def limit() -> Iterator[None]:
        """For the reference, and for the user's code, which a backend's thread may have to run."""
        with clock.limited(timeout, tick), deadline.allowing(timeout):
            yield

    made = Plan(problem, limit, progress or (lambda message: None))
    try:
        made._make(
            translations, operators, None if points is None else Survey(_given(problem, points)), seed, oracle
        )
        if first := next(iter(made._trials.values()), None):
            made._conclude(first)
    except BackendError as error:
        detail = f"There is no translation, and the native code gave no reference: {error}"
        made._trials, made._refusal = {}, Judgement("unverified", cause="no-reference", detail=detail)
    return made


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
