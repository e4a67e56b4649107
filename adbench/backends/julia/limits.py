"""What the Julia libraries cannot differentiate, and what a compiled tape does not decide afresh."""

from adbench.backends.julia.catalog import FAMILIES
from adbench.backends.julia.dialects import Dialect
from adbench.backends.julia.rewrites import suited
from adbench.errors import UnsupportedError
from adbench.program.analysis import active, varying
from adbench.program.graph import Block, Node, Program, Value
from adbench.program.holders import deciders, is_branch


def require_differentiable(program: Program, dialect: Dialect) -> None:
    tracked = active(program)
    for node in program.body.walk():
        place = f" at {node.source}" if node.source else ""
        for family in FAMILIES:
            belongs = node.op in family.rules or node.op in family.statements
            if belongs and dialect.library not in family.libraries.split():
                raise UnsupportedError(f"{node.op}{place} has no translation for {dialect.library}.")
            for limit in family.limits:
                applies = node.op in limit.ops.split() and dialect.library in limit.libraries.split()
                if applies and not tracked.isdisjoint(node.inputs[limit.start : limit.stop]):
                    raise UnsupportedError(f"{node.op}{place} cannot be differentiated: {limit.reason}.")


def recorded_choices(program: Program, dialect: Dialect) -> list[Node]:
    """The nodes of `program` that make a compiled tape another function away from where it was recorded.

    Pivoting, and the scaling inside `norm`, are recorded too, but any order gives the same function. If
    they were recorded at a special point, a replay at any generic one shows it.
    """
    emitted = suited(program, dialect)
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
