"""Name the cause of a fault: measure where it arises and when it vanishes, then read the symptoms there."""

import contextlib
from dataclasses import replace

import numpy as np

from adbench.errors import BackendError
from adbench.program.graph import Node
from adbench.program.interpreter import evaluate
from adbench.program.primitives import PRIMITIVES
from adbench.verdicts import causes, ports, slices, tapes
from adbench.verdicts import symptoms as signs
from adbench.verdicts.candidate import Subject
from adbench.verdicts.causes import Diagnosis
from adbench.verdicts.choices import Trace
from adbench.verdicts.location import Locator
from adbench.verdicts.symptoms import Symptom
from adbench.verdicts.trial import Outcome, Trial


def diagnose(trial: Trial, subject: Subject, fault: Outcome) -> Diagnosis:
    nearby = trial.beside(subject, fault, 1e-3)
    return replace(_explain(trial, subject, fault, nearby), local=nearby is not None and nearby.right)


def _explain(trial: Trial, subject: Subject, fault: Outcome, nearby: Outcome | None) -> Diagnosis:
    x, x0 = fault.probe.x, trial.truth.x0
    tape_at_fault = subject.replays and not np.array_equal(x, x0) and _recording_mends(trial, subject, fault)
    if tape_at_fault and (choice := tapes.changed_choice(trial, subject, x)):
        frozen = tapes.frozen(choice)
        own = ports.source_of(trial.problem, subject) if subject.native else None
        return replace(frozen, source=own or frozen.source)
    if subject.native:
        return _of_native(trial, subject, fault, nearby, tape_at_fault)

    locator = Locator(trial, subject, fault, x0 if tape_at_fault else x)
    node, local = locator.locate(), nearby is not None and nearby.right
    found = _from_symptoms(trial, fault, nearby, node) if local or not tape_at_fault else None
    if found is None and tape_at_fault:
        found = tapes.stale(node)
    if found is None and node is not None and _only_in_tail(trial, locator, node, x):
        found = causes.tail(node, "library")
    if found is None:
        found = causes.unknown(
            node if node and locator.shows_alone(node) else None, node.source if node else None
        )
    return found


def _recording_mends(trial: Trial, subject: Subject, fault: Outcome) -> bool:
    """Whether a tape that is recorded at the point does better there than the one from x0."""
    with contextlib.suppress(BackendError):
        fresh = trial.attempt(
            subject.prepare(trial.operator.name, at=fault.probe.x), fault.probe, fault.place
        )
        if not fresh.faulty:
            return True
        # It may have a second fault here. A right value, where the old tape's was not, still tells.
        had_value = fault.finding is not None and not fault.finding.value_wrong
        return fresh.finding is not None and not fresh.finding.value_wrong and not had_value
    return False


def _relevant(trial: Trial, fault: Outcome, nearby: Outcome | None, node: Node | None) -> list[Symptom]:
    """The symptoms behind the node that come and go with the fault."""
    if trial.program is None:
        return []
    found = signs.symptoms(trial.program, fault.probe.x)
    if node is not None:
        behind = slices.ancestors(trial.program, node)
        found = [each for each in found if each.node in behind]
    if nearby is None or nearby.doubt:
        return found
    lasting = {(each.node, each.kind) for each in signs.symptoms(trial.program, nearby.probe.x)}
    following = [each for each in found if ((each.node, each.kind) in lasting) == nearby.faulty]
    # In an array, one entry's symptom can go while another's stays.
    return following or ([] if nearby.faulty else found)


def _from_symptoms(
    trial: Trial, fault: Outcome, nearby: Outcome | None, node: Node | None
) -> Diagnosis | None:
    relevant = _relevant(trial, fault, nearby, node)

    def first(*kinds: str) -> Symptom | None:
        matching = [each for each in relevant if each.kind in kinds]
        return next((each for each in matching if each.node is node), next(iter(matching), None))

    def earliest(kind: str) -> Symptom | None:
        return next((each for each in relevant if each.kind == kind), None)

    matrix = first(signs.SINGULAR, signs.REPEATED, signs.STRUCTURED)
    if matrix and (matrix.node is node or matrix.kind == signs.REPEATED):
        return causes.degenerate(matrix.node, matrix.kind)
    local = nearby is not None and nearby.right
    if fault.lost and node is not None and not (local and earliest(signs.TIE)):
        return causes.tail(node, "cancellation")
    value_wrong = fault.finding is not None and fault.finding.value_wrong
    bad, overflow, steep = earliest(signs.NOT_FINITE), earliest(signs.OVERFLOW), first(signs.STEEP)
    masked = bad is not None and (bad.bad_data is not None or _is_discarded(trial, fault.probe.x, bad.node))
    if overflow and not masked and (value_wrong or bad):
        return causes.tail(overflow.node, "overflow")
    if bad and fault.broken:
        if value_wrong and not masked:
            return causes.tail(bad.node, "cancellation")
        return causes.masked(bad.node, node, bad.bad_data)
    lasting = nearby is not None and nearby.faulty
    if steep and fault.broken and (lasting or _is_discarded(trial, fault.probe.x, steep.node)):
        return causes.masked_slope(steep.node)
    if not lasting and (corner := steep or earliest(signs.TIE)):
        return causes.kink(corner.node, node)
    return causes.degenerate(matrix.node, matrix.kind) if matrix and not lasting else None


def _is_discarded(trial: Trial, x: np.ndarray, node: Node) -> bool:
    """Whether the node feeds an arm of a `where` that is passed over at `x`."""
    program = trial.program
    assert program is not None
    selections = [
        each for each in program.body.walk() if each.op == "where" and each.outputs[0].dtype == "float"
    ]
    makers = {value: each for each in program.body.walk() for value in each.outputs}
    conditions = Trace(program, x, selections).outcomes
    return any(
        arm in makers
        and np.any(np.equal(conditions[each], dropped))
        and node in slices.ancestors(program, makers[arm])
        for each in selections
        for arm, dropped in zip(each.inputs[1:], (False, True))
    )


def _only_in_tail(trial: Trial, locator: Locator, node: Node, x: np.ndarray) -> bool:
    """Whether the operation has extreme arguments, and the backend gets it right for moderate ones."""
    assert trial.program is not None
    if not any(each.node is node and each.kind == signs.EXTREME for each in signs.symptoms(trial.program, x)):
        return False
    if not PRIMITIVES[node.op].elementwise:
        return False
    part = slices.alone(node)
    moderate = np.linspace(0.7, 0.4, len(node.inputs))
    moderate = moderate if np.isfinite(evaluate(part, moderate)) else moderate + 1
    outcome = locator.run(part, moderate, moderate)
    return outcome is not None and outcome.right


def _of_native(
    trial: Trial, subject: Subject, fault: Outcome, nearby: Outcome | None, tape_at_fault: bool
) -> Diagnosis:
    """Native code cannot be taken apart, so the evidence is how the error behaves."""
    source = ports.source_of(trial.problem, subject)
    value_wrong = fault.finding is None or fault.finding.value_wrong
    local = nearby is not None and nearby.right
    if tape_at_fault and not (local and fault.broken):
        return tapes.frozen(None, source) if value_wrong else tapes.stale(None, source)
    if ports.is_single_precision(trial, subject, fault):
        return ports.low_precision(source)
    # A port of the same formula has the formula's faults.
    shared = (
        _from_symptoms(trial, fault, nearby, None) if local or (fault.broken and not value_wrong) else None
    )
    if shared is not None:
        return replace(
            shared, explanation=f"If the native code follows the NumPy function: {shared.explanation}"
        )
    return ports.explain(trial, subject, fault, local)
