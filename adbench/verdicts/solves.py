"""Why a backend is wrong at a call to a solver."""

from adbench.program.analysis import active
from adbench.program.facts import Trait
from adbench.program.graph import Node, Program
from adbench.program.holders import holder
from adbench.program.primitives import has
from adbench.reference.functions import is_switch
from adbench.verdicts.causes import MASKED, Diagnosis, place

SWITCH, SOLVER = "moving-switch", "solver"


def explain(program: Program, node: Node, order: int, *, value_wrong: bool, broken: bool) -> Diagnosis:
    what = f"the {holder(node).noun}{place(node.source)}"
    if broken and value_wrong:
        explanation = f"The backend's method fails in {what}, and gives NaN."
        return Diagnosis(SOLVER, explanation, "Loosen its tolerances, or use another backend.", node.source)
    if broken:
        explanation = (
            f"The function of {what} has a NaN or infinite slope at a place where the solver runs it, "
            "such as a far tail in which a probability rounds to 0 or 1. It reaches the derivative."
        )
        fix = "Keep the solver away from there with finite limits, or write the function on the log scale."
        return Diagnosis(MASKED, explanation, fix, node.source)
    if not value_wrong and (switch := _moving_switch(program, node, order)):
        explanation = (
            f"The function of {what} switches{place(switch.source)}. Where it does so moves with the "
            "parameters, and differentiating a solver's steps misses that movement."
        )
        fix = "Solve up to the switch and on from it in separate calls, or smooth it with a steep expit."
        return Diagnosis(SWITCH, explanation, fix, switch.source)
    explanation = f"The steps of {what} suit its value, and leave more error than its tolerances suggest."
    return Diagnosis(SOLVER, explanation, "Tighten its tolerances, or bound its step.", node.source)


def _moving_switch(program: Program, node: Node, order: int) -> Node | None:
    """A jump is missed by the first derivative, and a kink by the second."""
    (block,) = node.blocks
    moving = active(program).intersection(block.outer_reads()) | set(block.parameters[1:])
    for inner in block.walk():
        if not moving.isdisjoint(inner.inputs):
            if is_switch(inner) and (order > 1 or has(inner, Trait.COMPARES | Trait.BY_STEP)):
                return inner
            moving.update(inner.outputs)
    return None
