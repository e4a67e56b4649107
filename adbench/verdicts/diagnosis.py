"""Name the cause of a fault: measure where it arises and when it vanishes, then read the symptoms there."""

import contextlib
from dataclasses import replace

import numpy as np

from adbench.errors import BackendError
from adbench.frontends.native.lowering import CUT, FLOAT32
from adbench.program.facts import Kind, Trait
from adbench.program.graph import Node, Program, Source
from adbench.program.holders import is_solver
from adbench.program.interpreter import evaluate
from adbench.program.primitives import PRIMITIVES
from adbench.reference.programs import ProgramNeighbourhood
from adbench.verdicts import causes, cuts, ports, remedies, removable, slices, solves, tapes
from adbench.verdicts import symptoms as signs
from adbench.verdicts.candidate import Subject
from adbench.verdicts.causes import Diagnosis
from adbench.verdicts.choices import Trace
from adbench.verdicts.conventions import sign_dependence
from adbench.verdicts.location import Locator
from adbench.verdicts.symptoms import Symptom
from adbench.verdicts.trial import Outcome, Trial

_SUSPECTS = 8  # operations that cancel, whose rounding is measured one by one


def diagnose(trial: Trial, subject: Subject, fault: Outcome) -> Diagnosis:
    nearby = trial.beside(subject, fault, 1e-3)
    return replace(_explain(trial, subject, fault, nearby), local=nearby is not None and nearby.right)


def surmise(trial: Trial, subject: Subject, fault: Outcome) -> Diagnosis | None:
    """The likely cause, from the program alone: no part of it is compiled."""
    if subject.replays and (choice := tapes.changed_choice(trial, subject, fault.probe.x)):
        return tapes.frozen(choice)
    return None if subject.native else _from_symptoms(trial, fault, None, None)


def is_cut(trial: Trial, subject: Subject, fault: Outcome) -> bool:
    """Whether a `stop_gradient` or `detach` of native code's causes the fault."""
    if fault.broken or fault.lost:
        return False
    own = ports.own_trial(trial, subject)[0] if subject.native else trial
    return own is not None and not ports.declares_scaling(trial) and cuts.harmful(own, fault) is not None


def _explain(trial: Trial, subject: Subject, fault: Outcome, nearby: Outcome | None) -> Diagnosis:
    x, x0 = fault.probe.x, trial.truth.x0
    tape_at_fault = subject.replays and not np.array_equal(x, x0) and _recording_mends(trial, subject, fault)
    if tape_at_fault and (choice := tapes.changed_choice(trial, subject, x)):
        frozen = tapes.frozen(choice)
        own = ports.source_of(trial.problem, subject) if subject.native else None
        return replace(frozen, source=own or frozen.source)
    value_wrong = fault.finding is not None and fault.finding.value_wrong
    if value_wrong and not fault.broken and (arbitrary := sign_dependence(trial.program, x)):
        return arbitrary
    hand_written = subject.native and subject.runtime.name not in trial.problem.native
    if not (value_wrong or fault.broken or hand_written) and (gap := trial.gap(fault.probe)):
        return causes.gap(gap)
    if not (fault.broken or fault.lost) and _unfusing_mends(trial, subject, fault):
        ties = [each.node for each in _relevant(trial, fault, None, None) if each.kind == signs.TIE]
        return causes.fusion(next(iter(ties), None), ports.source_of(trial.problem, subject))
    if subject.native:
        return _of_native(trial, subject, fault, nearby, tape_at_fault)

    if cut := cuts.harmful(trial, fault):
        return cut
    locator = Locator(trial, subject, fault, x0 if tape_at_fault else x)
    node, local = locator.locate(), nearby is not None and nearby.right
    if node is not None and trial.program is not None and is_solver(node):
        order = trial.operator.order
        return solves.explain(trial.program, node, order, value_wrong=value_wrong, broken=fault.broken)
    found = _from_symptoms(trial, fault, nearby, node) if local or not tape_at_fault else None
    if found is None and fault.broken and not (value_wrong or tape_at_fault):
        # The search stops at the first inaccuracy, which need not be where the NaN comes from.
        found = _from_symptoms(trial, fault, nearby, None)
    if found is None and tape_at_fault:
        found = tapes.stale(node)
    if found is None and node is not None and _only_in_tail(trial, locator, node, x):
        found = causes.inaccurate(node)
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


def _unfusing_mends(trial: Trial, subject: Subject, fault: Outcome) -> bool:
    with contextlib.suppress(BackendError):
        if unfused := subject.unfused(trial.operator.name):
            return trial.attempt(unfused, fault.probe).right
    return False


def _relevant(trial: Trial, fault: Outcome, nearby: Outcome | None, node: Node | None) -> list[Symptom]:
    """The symptoms behind the node that come and go with the fault."""
    if trial.program is None:
        return []
    found = signs.symptoms(trial.program, fault.probe.x)
    if node is not None:
        behind = slices.ancestors(trial.program, node)
        found = [each for each in found if each.node in behind]
    # A NaN beside a mere loss of digits has a cause of its own.
    if nearby is None or nearby.doubt or (fault.broken and nearby.faulty and not nearby.broken):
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

    program, x = trial.program, fault.probe.x
    if program is None:
        return None
    if (lopsided := first(signs.ASYMMETRIC)) and node in (lopsided.node, None):
        return causes.one_triangle(lopsided.node)
    matrix = first(signs.SINGULAR, signs.REPEATED, signs.STRUCTURED)
    if matrix and (matrix.node is node or matrix.kind == signs.REPEATED):
        return causes.degenerate(matrix.node, matrix.kind)
    local = nearby is not None and nearby.right
    if (local or fault.lost) and not fault.broken and (quotient := removable.vanishing(program, x)):
        return _unless_ours(trial, fault, quotient, causes.removable(quotient))
    if fault.lost and not (local and earliest(signs.TIE)) and (losses := _losses(trial, fault, node)):
        return _unless_ours(trial, fault, losses[0][0], causes.cancellation(losses))
    value_wrong = fault.finding is not None and fault.finding.value_wrong
    bad, overflow, steep = earliest(signs.NOT_FINITE), earliest(signs.OVERFLOW), first(signs.STEEP)
    absorber = _absorber(program, x, bad.node) if bad and not value_wrong else None
    discards = absorber is not None and PRIMITIVES[absorber.op].kind in (Kind.MOVE, Kind.SELECT)
    masked = bad is not None and (bad.bad_data is not None or discards or _is_discarded(trial, x, bad.node))
    if overflow and not masked and (value_wrong or bad):
        return _unless_ours(trial, fault, overflow.node, causes.overflow(overflow.node))
    if bad and fault.broken:
        if value_wrong and not masked:
            return causes.cancellation(_losses(trial, fault, bad.node))
        if node is not None and PRIMITIVES[node.op].traits & (Trait.SHIFTED | Trait.SATURATES):
            absorber = node
        if bad.bad_data and not (absorber and absorber.op.startswith(("log", "softmax"))):
            return causes.masked(bad.node, node, remedies.for_bad_data(*bad.bad_data))
        return causes.masked(bad.node, node, remedies.for_discarded(absorber))
    lasting = nearby is not None and nearby.faulty
    if steep and fault.broken and (lasting or _is_discarded(trial, fault.probe.x, steep.node)):
        return causes.masked_slope(steep.node)
    if not lasting and (corner := steep or earliest(signs.TIE)):
        return _unless_ours(trial, fault, corner.node, causes.kink(corner.node, node))
    return causes.degenerate(matrix.node, matrix.kind) if matrix and not lasting else None


def _unless_ours(trial: Trial, fault: Outcome, node: Node, found: Diagnosis) -> Diagnosis:
    """The user did not write a formula that stands in for a library function, which may do better."""
    if trial.translation is None or trial.program is None or not (node.source and node.source.call):
        return found
    steps = [each for each in trial.program.body.walk() if each.source and each.source == node.source]
    if sum(each.source is not None and each.source.call == node.source.call for each in steps) < 4:
        return found
    with trial.truth.lock:
        theirs, truth = trial.translation.true_value(fault.probe.x), trial.truth.near(fault.probe.x).value
    is_accurate = theirs is not None and np.allclose(np.ravel(theirs), truth, rtol=1e-12, atol=1e-13)
    return causes.ours(node) if is_accurate else found


def _losses(trial: Trial, fault: Outcome, located: Node | None) -> list[tuple[Node, str]]:
    """On each line, an operation that cancels enough digits to cause the fault by itself, and its remedy."""
    program, found = trial.program, dict[Source | None, Node]()
    assert program is not None
    makers = {value: node for node in program.body.walk() for value in node.outputs}

    def behind(node: Node, steps: int) -> set[Node]:
        before = {makers[value] for value in node.inputs if value in makers} if steps else set()
        moves = {each for each in before if PRIMITIVES[each.op].kind is Kind.MOVE}
        return before.union(*(behind(each, steps - (each not in moves)) for each in before))

    suspects = [each.node for each in signs.symptoms(program, fault.probe.x) if each.kind == signs.CANCELS]
    with trial.truth.lock:
        near = trial.truth.near(fault.probe.x)
        if isinstance(near, ProgramNeighbourhood) and fault.finding is not None:
            column, row = fault.finding.worst()
            directions = tuple(np.eye(1, near.x.size, axis)[0] for axis in column.place or ())
            twins = dict(
                zip(program.body.walk(), near.reference.program.body.walk())
            )  # it may be a cached one
            for node in suspects[:_SUSPECTS]:
                moved = near.rounding_of(frozenset(twins[each] for each in behind(node, 2)), directions).max()
                if node.source not in found and (fault.broken or 4 * moved > column.tolerance[row]):
                    found[node.source] = node
    nodes = list(found.values()) or ([located] if located else [])
    return [
        (node, remedies.without_cancelling(node, [each.op for each in behind(node, 3)])) for node in nodes
    ]


def _absorber(program: Program, x: np.ndarray, origin: Node) -> Node | None:
    """The operation at which the NaN or infinity from `origin` drops out of the value."""
    absorbing = (each.node for each in signs.symptoms(program, x) if each.kind == signs.ABSORBS)
    return next((node for node in absorbing if origin in slices.ancestors(program, node)), None)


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
    """Native code is taken apart through its own translation. Without one, only the error tells."""
    source = ports.source_of(trial.problem, subject)
    value_wrong = fault.finding is None or fault.finding.value_wrong
    local = nearby is not None and nearby.right
    if tape_at_fault and not (local and fault.broken):
        return tapes.frozen(None, source) if value_wrong else tapes.stale(None, source)
    own, refusal = ports.own_trial(trial, subject)
    if own and not value_wrong and (found := ports.own_fault(trial, own, fault)):
        return found
    if refusal and refusal.shows == CUT and not (value_wrong or fault.broken):
        return cuts.cut_at(refusal.source)
    # Code that rounds to float32 has no translation, so it cannot be its own reference.
    if own is not trial and ports.is_single_precision(trial, subject, fault):
        return ports.low_precision(refusal.source if refusal and refusal.shows == FLOAT32 else source)
    if own and (not value_wrong or own is trial) and (found := _in_translation(own, subject, fault, nearby)):
        return found
    # A port of the same formula has the formula's faults.
    shared = (
        _from_symptoms(trial, fault, nearby, None) if local or (fault.broken and not value_wrong) else None
    )
    if shared is not None:
        return replace(
            shared, explanation=f"If the native code follows the NumPy function: {shared.explanation}"
        )
    return ports.explain(trial, subject, fault, local, is_translated=own is not None)


def _in_translation(own: Trial, subject: Subject, fault: Outcome, nearby: Outcome | None) -> Diagnosis | None:
    """Where the library has the same fault with the translation, its parts show the line."""
    assert own.program is not None
    x = fault.probe.x
    locator = Locator(own, subject, fault, x)
    node = locator.locate()
    node = node if node and locator.shows_alone(node) else None
    if found := _from_symptoms(own, fault, nearby, node):
        return found
    if node is None:
        return None
    return (
        causes.inaccurate(node) if _only_in_tail(own, locator, node, x) else causes.unknown(node, node.source)
    )
