"""What the Julia libraries cannot differentiate, and what a compiled tape does not decide afresh."""

from adbench.backends.julia.options import Options
from adbench.backends.julia.rewrites import suited
from adbench.errors import UnsupportedError
from adbench.program.analysis import active, varying
from adbench.program.graph import Block, Node, Program, Value
from adbench.program.holders import deciders, is_branch

# The operation, the inputs in which it has no derivative, and why.
_NO_DERIVATIVE = {
    "betainc": (slice(None), "SpecialFunctions.beta_inc takes floats only, and has no derivative rule"),
    "gammainc": (slice(1), "ForwardDiff has no rule for SpecialFunctions.gamma_inc in its shape parameter"),
}
_NO_DERIVATIVE["gammaincc"] = _NO_DERIVATIVE["gammainc"]
_NO_EIGEN = (slice(None), "ReverseDiff has no rule for eigenvalues, and LAPACK takes no tracked numbers")
_NOT_ON_TAPES = {**_NO_DERIVATIVE, "eigh": _NO_EIGEN, "eigvalsh": _NO_EIGEN}


def require_differentiable(program: Program, options: Options) -> None:
    missing, tracked = _NOT_ON_TAPES if options.records else _NO_DERIVATIVE, active(program)
    for node in program.body.walk():
        if node.op in missing and not tracked.isdisjoint(node.inputs[missing[node.op][0]]):
            place = f" at {node.source}" if node.source else ""
            raise UnsupportedError(f"{node.op}{place} cannot be differentiated: {missing[node.op][1]}.")


def recorded_choices(program: Program, options: Options) -> list[Node]:
    """The nodes of `program` that make a compiled tape another function away from where it was recorded.

    Pivoting, and the scaling inside `norm`, are recorded too, but any order gives the same function. If
    they were recorded at a special point, a replay at any generic one shows it.
    """
    emitted = suited(program, options)
    tracked, changing, used = active(emitted), varying(emitted), _used_beyond_control(emitted.body)
    frozen: set[Value] = set()
    for node in emitted.body.walk():
        if node.blocks:
            freezes = not changing.isdisjoint(deciders(node))
        elif tracked.isdisjoint(node.inputs):
            freezes = False
        else:
            # A truth value or a position is plain on a tape, and so is the sign of a determinant.
            plain = node.outputs[0].dtype != "float" or node.op == "slogdet"
            freezes = node.op == "sort" or (plain and node.outputs[0] in used)
        if freezes:
            frozen.update(node.outputs)
    return [node for node in program.body.walk() if not frozen.isdisjoint(node.outputs)]


def _used_beyond_control(body: Block) -> set[Value]:
    """The values that do more than decide a branch or a loop, which stands for them as the choice."""
    used, nodes = set(body.results), list(body.walk())[::-1]
    while True:
        before = len(used)
        for node in nodes:
            if is_branch(node):
                for arm in node.blocks:
                    used.update(result for result, output in zip(arm.results, node.outputs) if output in used)
            elif node.blocks:
                used.update(node.inputs, node.blocks[-1].results)
            elif not used.isdisjoint(node.outputs):
                used.update(node.inputs)
        if len(used) == before:
            return used
