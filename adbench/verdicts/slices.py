"""Parts of a program as programs of their own, which any backend can run."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from adbench.program import holders
from adbench.program.analysis import active
from adbench.program.graph import Block, Node, Program, Value, constant
from adbench.program.interpreter import EndlessLoopError, Interpreter
from adbench.program.primitives import make_node
from adbench.program.prune import prune
from adbench.reference.differences import generic


def ancestors(program: Program, node: Node) -> set[Node]:
    """The node and all that it depends on, through branches and loops."""
    sources: dict[Value, Node] = {}
    for each in program.body.walk():
        sources.update(dict.fromkeys(each.outputs, each))
        sources.update((parameter, each) for block in each.blocks for parameter in block.parameters)
    found: set[Node] = set()
    pending = [node]
    while pending:
        if (each := pending.pop()) not in found:
            found.add(each)
            read = [*each.inputs, *(result for block in each.blocks for result in block.results)]
            pending += [sources[value] for value in read if value in sources]
    return found


class Replay(Interpreter):
    """A float64 run that keeps every value, and what `node` read each time that one of its blocks began."""

    def __init__(self, program: Program, x: np.ndarray, node: Node | None = None, trip: int = 0) -> None:
        super().__init__()
        self._blocks = () if node is None else node.blocks[-1:] if holders.is_loop(node) else node.blocks
        self._trip, self.trips = trip, 0
        self.entered: tuple[Block, dict[Value, Any]] | None = None
        with contextlib.suppress(EndlessLoopError, IndexError):
            self.run(program, x)

    def run_block(self, block: Block, arguments: Sequence[Any]) -> list[Any]:
        if block in self._blocks:
            if self.trips == self._trip:
                self.entered = block, {**self.values, **dict(zip(block.parameters, arguments))}
            self.trips += 1
        return super().run_block(block, arguments)


def _append(nodes: list[Node], op: str, *inputs: Value, **params: Any) -> Value:
    nodes.append(make_node(op, *inputs, **params))
    return nodes[-1].outputs[0]


def _literal(numbers: Any) -> Value:
    return constant(np.array(numbers), literal=np.ndim(numbers) == 0 and bool(np.isfinite(numbers)))


def tapped(program: Program, values: Sequence[Value], x: np.ndarray) -> Program | None:
    """The program that sums the finite entries of `values` with generic weights. None if there are none."""
    numbers, flowing = Replay(program, x).values, active(program)
    nodes, total, random = list(program.body.nodes), None, np.random.default_rng(13)
    for value in values:
        if value not in flowing or value not in numbers or not (finite := np.isfinite(numbers[value])).any():
            continue
        # Each entry weighs the same, so that an error in a tiny one shows.
        sizes = abs(np.asarray(numbers[value]))[finite]
        weights = generic(random, sizes.shape, signed=False) / np.clip(
            np.where(sizes == 0, 1.0, sizes), 1e-150, 1e150
        )
        term = _append(nodes, "reshape", value, shape=(value.size,)) if value.ndim > 1 else value
        if not finite.all():
            term = _append(nodes, "index", term, constant(np.flatnonzero(finite)), key=(None,))
        term = _append(nodes, "multiply", term, _literal(weights.reshape(term.shape)))
        term = _append(nodes, "sum", term, axis=(0,)) if term.shape else term
        total = term if total is None else _append(nodes, "add", total, term)
    return None if total is None else Program("part", prune(Block(program.body.parameters, nodes, (total,))))


def shortened(program: Program, loop: Node, trips: int) -> tuple[Program, Node]:
    """The program up to an outermost loop, which now stops after `trips`."""
    nodes = program.body.nodes[: program.body.nodes.index(loop)]
    carried, body = holders.carried(loop), loop.blocks[-1]
    sequences = [
        _append(nodes, "index", each, key=tuple(slice(0, size, 1) for size in (trips, *each.shape[1:])))
        for each in loop.inputs[carried:]
    ]
    outputs = (
        *loop.outputs[:carried],
        *(Value((trips, *each.shape), each.dtype) for each in body.results[carried:]),
    )
    params = {"carried": carried, "length": trips}
    nodes.append(Node("scan", (*loop.inputs[:carried], *sequences), outputs, params, (body,), loop.source))
    return Program("part", Block(program.body.parameters, nodes, outputs)), nodes[-1]


def _inputs(block: Block) -> Iterator[Value]:
    """What a block reads and does not define, besides constants."""
    inner = [
        value
        for node in block.walk()
        for each in (node.outputs, *(b.parameters for b in node.blocks))
        for value in each
    ]
    defined = set(inner)
    return (
        value for value in dict.fromkeys(block.reads()) if value not in defined and value.constant is None
    )


def _substituted(block: Block, stand_ins: dict[Value, Value]) -> Block:
    def each(values: tuple[Value, ...]) -> tuple[Value, ...]:
        return tuple(stand_ins.get(value, value) for value in values)

    nodes = [
        replace(
            node,
            inputs=each(node.inputs),
            blocks=tuple(_substituted(inner, stand_ins) for inner in node.blocks),
        )
        for node in block.nodes
    ]
    return Block(block.parameters, nodes, each(block.results))


def opened(program: Program, node: Node, trip: int, x: np.ndarray) -> tuple[Program, np.ndarray] | None:
    """One run of an outermost branch's arm or loop's body as a program, and the point that it ran at.

    Its x is everything that it reads and that a derivative flows through. Its nodes keep their outputs, and
    it may have several results.
    """
    if (entered := Replay(program, x, node, trip).entered) is None:
        return None
    (block, numbers), flowing = entered, active(program)
    read = list(_inputs(block))
    variables = [value for value in read if value in flowing]
    if not variables:
        return None
    point = np.concatenate([np.ravel(numbers[value]) for value in variables], dtype=float)
    if not np.isfinite(point).all():
        return None
    flat, nodes, start = Value(point.shape, name="x"), list[Node](), 0
    stand_ins = {value: _literal(numbers[value]) for value in read if value not in flowing}
    for value in variables:
        if value.shape:
            part = _append(nodes, "index", flat, key=(slice(start, start + value.size, 1),))
            stand_ins[value] = _append(nodes, "reshape", part, shape=value.shape) if value.ndim > 1 else part
        else:
            stand_ins[value] = _append(nodes, "index", flat, _literal(start), key=(None,))
        start += value.size
    body = _substituted(block, stand_ins)
    return Program("part", Block((flat,), nodes + body.nodes, body.results)), point


def alone(node: Node) -> Program:
    """An elementwise operation on its own, with one scalar of x for each input."""
    flat, nodes = Value((len(node.inputs),), name="x"), list[Node]()
    inputs = [_append(nodes, "index", flat, _literal(place), key=(None,)) for place in range(flat.size)]
    return Program("part", Block((flat,), nodes, (_append(nodes, node.op, *inputs, **node.params),)))
