"""Faults that only a replayed tape has."""

from collections.abc import Sequence

import numpy as np

from adbench.program.graph import Node, Source
from adbench.program.holders import holder
from adbench.verdicts.candidate import Subject
from adbench.verdicts.causes import Diagnosis, place
from adbench.verdicts.choices import Trace, choice_nodes
from adbench.verdicts.probes import Probe
from adbench.verdicts.trial import Trial

FROZEN, STALE = "frozen-branch", "stale-tape"

_NO_TAPE = "Use a backend that does not replay a compiled tape"
_TRIED = 8  # choices that are frozen in turn, to see which one matters


def _choices(trial: Trial, subject: Subject) -> list[Node]:
    """What the tape holds. Native code is taken to branch where the NumPy function does."""
    if trial.program is None:
        return []
    if subject.native:
        return [node for node in choice_nodes(trial.program) if node.blocks]
    return subject.recorded_choices(trial.program)


def _choice(node: Node | None) -> tuple[str, str]:
    """What was recorded, and how to avoid that."""
    if node is None:
        return "a branch", f"{_NO_TAPE}."
    if node.blocks:
        kind = holder(node)
        return kind.decision, f"{_NO_TAPE}, or {kind.remedy}." if kind.remedy else f"{_NO_TAPE}."
    what = "the sort order" if "sort" in node.op else f"the choice made by {node.op}"
    return what, f"{_NO_TAPE}."


def frozen(node: Node | None, fallback: Source | None = None) -> Diagnosis:
    what, fix = _choice(node)
    source = node.source if node else fallback
    explanation = (
        f"The compiled tape replays {what}{place(source)} as it was at x0, and this point goes another way. "
        "A tape that is recorded at this point does not have the fault."
    )
    return Diagnosis(FROZEN, explanation, fix, source)


def stale(node: Node | None, fallback: Source | None = None) -> Diagnosis:
    source = node.source if node else fallback
    explanation = (
        f"The compiled tape goes stale{place(source)}: the library kept something from x0, "
        "such as a pivot or "
        "a shortcut for a special matrix. A tape that is recorded at this point does not have the fault."
    )
    return Diagnosis(
        STALE, explanation, f"{_NO_TAPE}. If x0 is special (zeros, an identity), a generic x0 may do.", source
    )


def changed_choice(trial: Trial, subject: Subject, x: np.ndarray) -> Node | None:
    """The first recorded choice that goes another way at `x` and matters there."""
    if trial.program is None or not (choices := _choices(trial, subject)):
        return None
    recorded, now = (Trace(trial.program, point, choices) for point in (trial.truth.x0, x))
    changed = [node for node in now.outcomes if node in choices and now.differs(recorded, node)]
    for node in changed[:_TRIED] if len(changed) > 1 else ():
        replayed = Trace(trial.program, x, frozen={node: recorded.outcomes[node]})
        if not node.blocks or not np.allclose(replayed.result, now.result, rtol=1e-12, atol=0):
            return node
    return next(iter(changed), None)


def untried_choice(trial: Trial, subject: Subject, checked: Sequence[Probe]) -> Diagnosis | None:
    """A recorded choice that went the same way at every point where the tape was checked."""
    if trial.program is None or not (choices := _choices(trial, subject)):
        return None
    recorded = Trace(trial.program, trial.truth.x0, choices)
    untried = [node for node in choices if recorded.outcomes.get(node)]
    # A special point may lie on the threshold, where both sides agree.
    for probe in (probe for probe in checked if probe.kind != "special"):
        trace = Trace(trial.program, probe.x, choices)
        untried = [node for node in untried if not trace.differs(recorded, node)]
    if not untried:
        return None
    what, fix = _choice(untried[0])
    explanation = (
        "It is right at every checked point, "
        f"but the compiled tape replays {what}{place(untried[0].source)} as it "
        "was at x0, and no checked point inside the support goes the other way. At one that does, the tape "
        "would still follow x0."
    )
    return Diagnosis(
        FROZEN, explanation, f"{fix} To vouch for chosen points only, give them with --at.", untried[0].source
    )
