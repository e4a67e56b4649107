"""From what a backend did at each point to its verdict."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from adbench.errors import BackendError
from adbench.reference.differences import KINK
from adbench.verdicts import tapes, wording
from adbench.verdicts.candidate import Judgement, Subject
from adbench.verdicts.diagnosis import diagnose
from adbench.verdicts.examination import Finding, severity
from adbench.verdicts.fidelity import OUTSIDE
from adbench.verdicts.probes import point_text
from adbench.verdicts.symptoms import INVALID, symptoms
from adbench.verdicts.trial import Outcome, Trial

_ROWS = 20_000  # of the checks table, for one backend and operator
_KEPT_NUMBERS = 2_000_000  # of its results, for the differences table


def judge(trial: Trial, subject: Subject) -> Judgement:
    evaluate = subject.prepare(trial.operator.name)
    outcomes, cut_off = list[Outcome](), None
    try:
        for probe in (probe for probe in trial.probes if not trial.obstacles[probe.id]):
            outcomes.append(_excused(trial, subject, trial.attempt(evaluate, probe)))
    except BackendError as error:
        if error.verdict != "unverified" and not any(outcome.faulty for outcome in outcomes):
            raise
        cut_off = error
    if faults := [outcome for outcome in outcomes if outcome.faulty]:
        judgement = _faulty(trial, subject, outcomes, faults)
    elif cut_off:
        right = sum(each.right for each in outcomes)
        detail = f"{cut_off} It was right at {wording.some_points(right)} until then."
        judgement = Judgement("unverified", cause=cut_off.cause, detail=detail)
    else:
        judgement = _faultless(trial, subject, outcomes)

    allowed = max(_ROWS // max(len(outcomes), 1), 100)
    checks = [row for outcome in outcomes for row in _rows(outcome, allowed, judgement.cause)]
    columns = [
        column
        for each in outcomes
        if each.finding and not each.finding.trouble
        for column in each.finding.columns
    ]
    errors = np.concatenate([np.empty(0), *(column.error[~column.undecided] for column in columns)])
    answered = [(outcome.probe.id, outcome.answer) for outcome in outcomes if outcome.answer]
    kept = max(_KEPT_NUMBERS // max(answered[0][1][1].size, 1), 1) if answered else 0
    return replace(
        judgement,
        # In the summary NaN means "not measured", so a NaN result counts as infinitely far out.
        max_error=float(np.where(np.isnan(errors), np.inf, errors).max()) if errors.size else np.nan,
        error_over_tolerance=max((column.excess for column in columns), default=np.nan),
        checked=_account(trial, subject, outcomes, allowed),
        checks=checks,
        results=dict(answered[:kept]),
    )


def _excused(trial: Trial, subject: Subject, outcome: Outcome) -> Outcome:
    """A NumPy function can skip the NaN of an invalid parameter, as pandas' sum does. A port need not."""
    if not subject.native or trial.given or trial.program is None or not outcome.faulty:
        return outcome
    if outcome.answer is None or not np.isnan(outcome.answer[0]).any():
        return outcome
    found = [each for each in symptoms(trial.program, outcome.probe.x) if each.kind == INVALID]
    return Outcome(outcome.probe, Finding([], OUTSIDE)) if found else outcome


def _faulty(
    trial: Trial, subject: Subject, outcomes: Sequence[Outcome], faults: Sequence[Outcome]
) -> Judgement:
    # A fault at an ordinary point matters most, and a clear one is the easiest to trace.
    fault = min(faults, key=lambda each: (each.probe.kind == "special", each.lost, each.failure is not None))
    found = diagnose(trial, subject, fault)
    ordinary = [each for each in outcomes if each.probe.kind in ("random", "branch")]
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


def _faultless(trial: Trial, subject: Subject, outcomes: Sequence[Outcome]) -> Judgement:
    right = [outcome.probe for outcome in outcomes if outcome.right]
    doubts = {**trial.obstacles, **{outcome.probe.id: outcome.doubt for outcome in outcomes}}
    doubts = {point: cause for point, cause in doubts.items() if cause}
    # Kinks and points outside the support have no derivative to get right. Other doubts hide one.
    open_questions = {point: cause for point, cause in doubts.items() if cause not in (KINK, OUTSIDE)}
    if trial.given:
        decided = bool(right) and not open_questions
    else:
        decided = any(probe.kind != "special" for probe in right) and len(open_questions) <= len(right)
    if not decided:
        inside = {point: cause for point, cause in doubts.items() if cause != OUTSIDE}
        point, cause = next(iter((open_questions or inside or doubts or {"": OUTSIDE}).items()))
        where = next((point_text(point, probe.x) for probe in trial.probes if probe.id == point), "any point")
        reason, fix = wording.DOUBTS[cause]
        return Judgement(
            "unverified", cause=cause, detail=f"At {where}, {reason} {fix}", point=point, fix=fix
        )
    if subject.replays and not trial.given and (untried := tapes.untried_choice(trial, subject, right)):
        detail = f"{untried.explanation} Fix: {untried.fix}"
        return Judgement(
            "unverified", cause=untried.cause, detail=detail, source=untried.source, fix=untried.fix
        )
    return Judgement("correct")


def _account(trial: Trial, subject: Subject, outcomes: Sequence[Outcome], allowed: int) -> str:
    findings = [each.finding for each in outcomes if each.finding and not each.doubt]
    skipped = Counter(filter(None, [*trial.obstacles.values(), *(outcome.doubt for outcome in outcomes)]))
    return wording.account(
        trial.operator.name,
        points=sum(not outcome.doubt for outcome in outcomes),
        by_directions=sum(finding.by_directions for finding in findings),
        precision=trial.precision,
        skipped=skipped,
        shortened=any(sum(len(column.result) for column in each.columns) > allowed for each in findings),
        blind_tape=subject.replays and subject.native,
    )


def _rows(outcome: Outcome, allowed: int, cause: str) -> Iterator[dict[str, Any]]:
    """A point's rows of the checks table: all of them, or the value and the worst."""
    point, finding = outcome.probe.id, outcome.finding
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
