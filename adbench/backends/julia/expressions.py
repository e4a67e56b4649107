"""A primitive's node as a Julia expression."""

from adbench.backends.julia import elementwise
from adbench.backends.julia.catalog import RULES
from adbench.backends.julia.family import Site, aligned
from adbench.backends.julia.syntax import Expr, call, listed
from adbench.backends.julia.writer import Writer
from adbench.program.graph import Node, Value
from adbench.program.primitives import PRIMITIVES


def expression_of(node: Node, out: Writer) -> Expr:
    if node.op == "fused":
        return _fused(node, out)
    if node.op == "tuple":
        return call("promote", *map(out.read, node.inputs))
    if node.op in elementwise.ELEMENTWISE:
        return _elementwise(node, out)
    slices_loose = node.op == "index" and node.inputs[0] in out.loose
    site = Site(
        node,
        operands_of(node, out),
        not out.active.isdisjoint(node.inputs),
        out.element(node.outputs[0]),
        out.dialect,
    )
    found = RULES[node.op](site)
    return call("pack", found) if slices_loose and site.shape and site.tracked else found


def operands_of(node: Node, out: Writer, start: int = 0) -> list[Expr]:
    positions = range(len(node.inputs))[PRIMITIVES[node.op].indices or slice(0)]
    loose = node.op in ("index", "put")
    return [
        out.position(value) if place in positions else out.read(value, loose=loose)
        for place, value in list(enumerate(node.inputs))[start:]
    ]


def _elementwise(node: Node, out: Writer) -> Expr:
    result = node.outputs[0]
    if node.op == "cast" and node.inputs[0].dtype == result.dtype:
        return out.read(node.inputs[0])
    operands = [_broadcast_operand(value, result, out) for value in node.inputs]
    if out.tracked(result):
        if result.shape:
            return elementwise.on_tracked_arrays(node, operands, out.apart)
        return elementwise.on_tracked_numbers(node, operands)
    if result.shape and result.dtype == "int" and "on_integers" in out.dialect.homes:
        return call("on_integers", elementwise.row_of(node).name, *operands)
    if result.shape:
        # A truth value or a whole number holds no derivative, so it is computed beside the tape.
        operands = [
            call("primal", each) if out.tracked(value) else each for each, value in zip(operands, node.inputs)
        ]
    return elementwise.plain(node, operands, dotted=bool(result.shape))


def _broadcast_operand(value: Value, result: Value, out: Writer) -> Expr:
    operand = aligned(out.read(value), value.shape, result.ndim)
    if value.size == 1 and value.ndim < result.ndim and result.size == 1 and value.shape:
        operand = call("reshape", operand, *result.shape)
    # Fused into a larger broadcast, it would be computed again for every repeat.
    return out.apart(operand) if operand.dotted and value.size < result.size else operand


def _fused(node: Node, out: Writer) -> Expr:
    arguments = [_broadcast_operand(value, node.outputs[0], out) for value in node.inputs]
    parameters = [out.names[value] for value in node.inputs]
    # ReverseDiff hands the function a dual number for every argument, data and masks included.
    inside = {
        value: Expr(name) if value in out.active else call("primal", name)
        for value, name in zip(node.inputs, parameters)
    }
    for step in node.params["steps"]:
        operands = [inside[value] if value in inside else out.read(value) for value in step.inputs]
        inside[step.outputs[0]] = elementwise.plain(step, operands)
    return call("fused", f"({listed(parameters)}) -> {inside[node.outputs[0]]}", *arguments)
