"""From what a backend did at each point to its verdict."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any

import numpy as np

from adbench.errors import BackendError
from adbench.reference import clock
from adbench.reference.differences import KINK
from adbench.verdicts import causes, limits, tapes, wording
from adbench.verdicts.candidate import Evaluate, Judgement, Subject
from adbench.verdicts.causes import Diagnosis
from adbench.verdicts.conventions import sign_dependence
from adbench.verdicts.diagnosis import diagnose, is_cut, surmise
from adbench.verdicts.examination import Finding, severity
from adbench.verdicts.fidelity import MISTRANSLATED, OUTSIDE
from adbench.verdicts.probes import point_text
from adbench.verdicts.symptoms import INVALID, symptoms
from adbench.verdicts.trial import Outcome, Trial

Limit = Callable[[], AbstractContextManager[None]]  # gives one step its time

_ROWS = 20_000  # of the checks table, for one backend and operator
_KEPT_NUMBERS = 2_000_000  # of its results, for the differences table
_SUSPECTS = {
    True: 3,
    False: 1,
}  # screened points that go on to the reference, within a fit's reach and beyond


def judge(trial: Trial, subject: Subject, limit: Limit) -> Judgement:
    evaluate = subject.prepare(trial.operator.name)
    outcomes, cut_off = list[Outcome](), None
    try:
        with limit():
            _gather(trial, subject, evaluate, outcomes)
    except BackendError as error:
        if error.verdict != "unverified" and not any(each.faulty and each.probe.reached for each in outcomes):
            raise
        cut_off = error
    counted = [outcome for outcome in outcomes if outcome.probe.reached]
    faults = [outcome for outcome in counted if outcome.faulty]
    if not (faults or cut_off):
        # Running out of digits far away is a limit. A cut is a mistake in the code, wherever it shows.
        with contextlib.suppress(clock.OutOfTimeError), limit():
            faults = [each for each in outcomes if each.faulty and is_cut(trial, subject, each)]
        counted += faults
    if faults:
        judgement = _faulty(trial, subject, counted, faults, limit)
    elif cut_off:
        right = sum(each.right for each in outcomes)
        detail = f"{cut_off} It was right at {wording.some_points(right)} until then."
        judgement = Judgement("unverified", cause=cut_off.cause, detail=detail)
    else:
        judgement = _faultless(trial, subject, outcomes)
        if beyond := [outcome for outcome in outcomes if outcome.faulty]:
            judgement = _with_limit(judgement, trial, subject, beyond[-1], limit)

    allowed = max(_ROWS // max(len(outcomes), 1), 100)
    checks = [row for outcome in outcomes for row in _rows(outcome, allowed, judgement.cause)]
    findings = [each.finding for each in counted if each.finding and not each.finding.trouble]
    columns = [column for finding in findings for column in finding.columns]
    errors = np.concatenate([np.empty(0), *(column.error[~column.undecided] for column in columns)])
    # Backends are compared with each other at the points that all of them are given.
    answered = [
        (each.probe.id, each.answer) for each in counted if each.answer and each.probe in trial.probes
    ]
    kept = max(_KEPT_NUMBERS // max(answered[0][1][1].size, 1), 1) if answered else 0
    return replace(
        judgement,
        # In the summary NaN means "not measured", so a NaN result counts as infinitely far out.
        max_error=float(np.where(np.isnan(errors), np.inf, errors).max()) if errors.size else np.nan,
        error_over_tolerance=max((column.excess for column in columns), default=np.nan),
        checked=_account(trial, subject, outcomes, allowed, screened=not (faults or cut_off)),
        checks=checks,
        results=dict(answered[:kept]),
    )


def _gather(trial: Trial, subject: Subject, evaluate: Evaluate, outcomes: list[Outcome]) -> None:
    """Add to `outcomes`, which so outlast an error. Beyond a fit's reach, the last fault is the nearest."""

    def is_faulty(reached: bool) -> bool:
        return any(each.faulty and each.probe.reached == reached for each in outcomes)

    for reached in (True, False):
        for probe in trial.probes:
            if probe.reached == reached and not trial.obstacles[probe.id]:
                outcomes.append(_excused(trial, subject, trial.attempt(evaluate, probe)))
                # Among many components, each fault takes a search to locate.
                if (
                    sum(
                        bool(each.faulty and each.finding and each.finding.by_directions) for each in outcomes
                    )
                    > 1
                ):
                    break
        if not is_faulty(reached):
            scouts = [probe for probe in trial.survey.scouts if probe.reached == reached]
            suspects = [(-found, probe) for probe in scouts if (found := trial.suspicion(evaluate, probe))]
            for _, probe in sorted(suspects, key=lambda each: each[0])[: _SUSPECTS[reached]]:
                if not is_faulty(reached) and (outcome := trial.visit(evaluate, probe)):
                    outcomes.append(_excused(trial, subject, outcome))
        if is_faulty(True):
            return
    name = f"onset-{subject.backend}" + f"-{trial.operator.name}" * (trial.operator.name != "gradient")
    faults = sorted((each for each in outcomes if each.faulty), key=lambda each: each.probe.kind != "branch")
    for number, fault in enumerate([each for each in faults if each.probe.kind != "special"][:2]):
        start = limits.onset(trial, evaluate, fault, name + "-2" * number)
        outcomes[:] = [*(each for each in outcomes if each is not start), _excused(trial, subject, start)]
        if is_faulty(True) or fault.probe.kind != "branch":
            return


def _with_limit(
    judgement: Judgement, trial: Trial, subject: Subject, fault: Outcome, limit: Limit
) -> Judgement:
    """Say where a backend that no fit finds wrong starts to be so."""
    found = None
    with contextlib.suppress(clock.OutOfTimeError), limit():
        found = surmise(trial, subject, fault)
    sentences = [
        judgement.detail,
        wording.limit(limits.how_far(trial, fault.probe.x), isolated=fault.probe.kind == "special"),
        wording.evidence(trial.operator.name, fault),
        found.explanation if found else "",
    ]
    return replace(judgement, detail=" ".join(filter(None, sentences)))


def _excused(trial: Trial, subject: Subject, outcome: Outcome) -> Outcome:
    """A NumPy function can skip the NaN of an invalid parameter, as pandas' sum does. A port need not."""
    if not subject.native or trial.given or trial.program is None or not outcome.faulty:
        return outcome
    if outcome.answer is None or not np.isnan(outcome.answer[0]).any():
        return outcome
    found = [each for each in symptoms(trial.program, outcome.probe.x) if each.kind == INVALID]
    return Outcome(outcome.probe, Finding([], OUTSIDE)) if found else outcome


def _faulty(
    trial: Trial, subject: Subject, outcomes: Sequence[Outcome], faults: Sequence[Outcome], limit: Limit
) -> Judgement:
    # A fault at an ordinary point matters most, and a clear one is the easiest to trace.
    fault = min(faults, key=lambda each: (each.probe.kind == "special", each.lost, each.failure is not None))
    try:
        with limit():
            found = diagnose(trial, subject, fault)
    except clock.OutOfTimeError:
        found = causes.unknown(None, None)
    if found.cause == MISTRANSLATED:
        return _undecided(found, wording.evidence(trial.operator.name, fault), fault.probe.id)
    # The other side of a test for one value is no ordinary point.
    kinds = ("random", "fit") if found.cause == causes.KINK else ("random", "fit", "branch")
    ordinary = [each for each in outcomes if each.probe.kind in kinds]
    isolated = (
        any(each.right for each in ordinary) and not any(each.faulty for each in ordinary) and found.local
    )
    returned = any(outcome.answer for outcome in outcomes) or found.cause in (tapes.FROZEN, tapes.STALE)
    sentences = [
        wording.evidence(trial.operator.name, fault),
        found.explanation,
        wording.extent(
            [each.probe.id for each in faults], sum(not each.doubt for each in outcomes), isolated
        ),
        f"Fix: {found.fix}",
    ]
    return Judgement(
        "wrong" if returned else "failed",
        cause=found.cause,
        detail=" ".join(filter(None, sentences)),
        source=found.source,
        point=fault.probe.id,
        fix=found.fix,
        isolated=isolated,
    )


def _undecided(found: Diagnosis, evidence: str = "", point: str = "") -> Judgement:
    detail = f"{evidence} {found.explanation} Fix: {found.fix}".lstrip()
    return Judgement(
        "unverified", cause=found.cause, detail=detail, source=found.source, point=point, fix=found.fix
    )


def _faultless(trial: Trial, subject: Subject, outcomes: Sequence[Outcome]) -> Judgement:
    probes = {
        probe.id: probe for probe in (*trial.probes, *(each.probe for each in outcomes)) if probe.reached
    }
    right = [outcome.probe for outcome in outcomes if outcome.right and outcome.probe.reached]
    doubts = {**trial.obstacles, **{outcome.probe.id: outcome.doubt for outcome in outcomes}}
    doubts = {point: cause for point, cause in doubts.items() if cause and point in probes}
    # Kinks and points outside the support have no derivative to get right. Other doubts hide one.
    open_questions = {point: cause for point, cause in doubts.items() if cause not in (KINK, OUTSIDE)}
    # No number of right points makes up for these.
    grave = {point: cause for point, cause in doubts.items() if cause in (clock.BUDGET, MISTRANSLATED)}
    if not trial.survey.complete:
        grave[""] = clock.BUDGET
    for outcome in outcomes:
        if outcome.doubt and outcome.probe.reached and (found := trial.gap(outcome.probe)):
            return _undecided(causes.gap(found), point=outcome.probe.id)
    if trial.given:
        decided = bool(right) and not open_questions
    else:
        # Screening picks out the hard points, so those do not weigh against the rest.
        planned = sum(probes[point] in trial.probes for point in open_questions)
        decided = any(probe.kind != "special" for probe in right) and planned <= len(right)
    if grave or not decided:
        inside = {point: cause for point, cause in doubts.items() if cause != OUTSIDE}
        point, cause = next(iter((grave or open_questions or inside or doubts or {"": OUTSIDE}).items()))
        where = (
            point_text(point, probes[point].x) if point else "the points of a fit" if grave else "any point"
        )
        reason, fix = wording.DOUBTS[cause]
        return Judgement(
            "unverified", cause=cause, detail=f"At {where}, {reason} {fix}", point=point, fix=fix
        )
    if trial.given:
        return Judgement("correct")
    # What is still faulty lies beyond a fit's reach, and shows how far away that choice changes.
    every = [outcome.probe for outcome in outcomes if not outcome.doubt]
    if subject.replays and (untried := tapes.untried_choice(trial, subject, every)):
        return _undecided(untried)
    if arbitrary := sign_dependence(trial.program, right[-1].x):
        return _undecided(arbitrary, "It agrees at the checked points.")
    return Judgement("correct")


def _account(
    trial: Trial, subject: Subject, outcomes: Sequence[Outcome], allowed: int, screened: bool
) -> str:
    findings = [each.finding for each in outcomes if each.finding and not each.doubt]
    skipped = Counter(filter(None, [*trial.obstacles.values(), *(outcome.doubt for outcome in outcomes)]))
    return wording.account(
        trial.operator.name,
        points=sum(not outcome.doubt for outcome in outcomes),
        by_directions=sum(finding.by_directions for finding in findings),
        precision=trial.precision,
        fits=trial.survey.fits,
        screened=len(trial.survey.scouts) * screened,
        skipped=skipped,
        shortened=any(sum(len(column.result) for column in each.columns) > allowed for each in findings),
        blind_tape=subject.replays and subject.native,
    )


def _rows(outcome: Outcome, allowed: int, cause: str) -> Iterator[dict[str, Any]]:
    """A point's rows of the checks table: all of them, or the value and the worst."""
    point, finding = outcome.probe.id, outcome.finding
    cause = cause if outcome.probe.reached else limits.BEYOND_REACH
    if finding is None or not finding.columns:
        verdict, why = ("failed", cause) if finding is None else ("unverified", finding.trouble)
        yield {"point": point, "component": "value", "verdict": verdict, "cause": why}
        return
    scores = [severity(column) for column in finding.columns]
    scores[0][0] = np.inf
    owners = np.repeat(np.arange(len(scores)), [len(each) for each in scores])
    starts = np.cumsum([0, *map(len, scores)])
    for entry in np.sort(np.argsort(-np.concatenate(scores), kind="stable")[:allowed]):
        column, row = finding.columns[owners[entry]], int(entry - starts[owners[entry]])
        wrong = bool(column.wrong[row]) and not finding.trouble
        why = cause if wrong else finding.trouble or str(column.causes[row])
        result, reference = float(column.result[row]), float(column.reference[row])
        yield {
            "point": point,
            "component": column.name(row),
            "result": result,
            "reference": reference,
            "error": abs(result - reference),
            "tolerance": float(column.tolerance[row]),
            "verdict": "wrong" if wrong else "unverified" if why else "correct",
            "cause": why,
        }
