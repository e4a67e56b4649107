"""Changes to a program that suit it to a Julia backend. Each keeps its values and derivatives."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace

from adbench.backends.julia.dialects import Dialect
from adbench.backends.julia.elementwise import ELEMENTWISE, row_of
from adbench.backends.julia.numerics import expanded
from adbench.backends.julia.rows import fuse_rows
from adbench.backends.julia.scalars import is_small, scalarised
from adbench.program.analysis import active
from adbench.program.graph import Block, Node, Program, Value, constant
from adbench.program.primitives import PRIMITIVES, make_node
from adbench.program.prune import prune

# What these do to whole numbers and truth values, they do to the same values as floats.
_COUNTING = {"add", "subtract", "multiply", "negative", "abs", "maximum", "minimum", "sum", "cumsum", "where"}
_MOVING = {"reshape", "broadcast_to", "transpose", "concatenate", "stack", "diagonal", "index"}
_LOGIC = {"logical_and": "multiply", "logical_or": "maximum", "all": "min", "any": "max"}
# Each further step may bring one more argument, and so one more partial for every entry.
_MOST_FUSED_STEPS = 32


def suited(program: Program, dialect: Dialect) -> Program:
    program = expanded(program, dialect)
    program = _rewritten(_rewritten(program, _split_clips), _skip_slices)
    if dialect.loops:
        program = scalarised(fuse_rows(program, dialect))
    if dialect.loops and dialect.wraps_numbers:
        uses = Counter(program.body.reads())
        program = _rewritten(program, lambda nodes: _use_tuples(nodes, uses))
    if dialect.replays:
        program = _rewritten(program, _Indicators(program).rewrite)
    if dialect.records:
        tracked, uses = active(program), Counter(program.body.reads())
        program = _rewritten(program, lambda nodes: _fuse_selections(nodes, tracked, uses))
    return program


def _rewritten(program: Program, change: Callable[[Iterator[Node]], list[Node]]) -> Program:
    def visit(block: Block) -> Block:
        # Lazy, so that `change` has seen the earlier nodes of a block before it sees a nested one.
        nodes = (
            replace(node, blocks=tuple(map(visit, node.blocks))) if node.blocks else node
            for node in block.nodes
        )
        return Block(block.parameters, change(nodes), block.results)

    return replace(program, body=prune(visit(program.body)))


def _split_clips(nodes: Iterator[Node]) -> list[Node]:
    """Julia's `clamp` branches, and has another answer than NumPy where the bounds cross."""
    done = []
    for node in nodes:
        if node.op == "clip":
            done.append(make_node("maximum", *node.inputs[:2], source=node.source))
            node = replace(node, op="minimum", inputs=(done[-1].outputs[0], node.inputs[2]))
        done.append(node)
    return done


def _skip_slices(nodes: Iterator[Node]) -> list[Node]:
    """Read `x[2:6][1]` as `x[3]` and `x[2:6][:2]` as `x[2:4]`, since a slice is a copy in Julia."""
    done = []
    slices: dict[Value, Node] = {}
    for node in nodes:
        if node.op == "index" and node.inputs[0].ndim == 1:
            maker, at, (span,) = slices.get(node.inputs[0]), node.inputs[-1], node.params["key"]
            if maker is not None:
                (first,) = maker.params["key"]
                taken = range(first.start, first.stop, first.step)
                if span is not None:
                    key = (slice(taken[span][0], taken[span][-1] + 1, taken[span].step),)
                    node = replace(node, inputs=maker.inputs, params={"key": key})
                elif at.constant is not None and not at.shape:
                    node = replace(
                        node, inputs=(*maker.inputs, constant(taken[int(at.constant)], literal=True))
                    )
            if span is not None:
                slices[node.outputs[0]] = node
        done.append(node)
    return done


def _use_tuples(nodes: Iterator[Node], uses: Counter[Value]) -> list[Node]:
    """Numbers that are stacked only for `logsumexp` need no array."""
    block = list(nodes)
    reduced = {node.inputs[0] for node in block if node.op == "logsumexp" and uses[node.inputs[0]] == 1}
    return [
        replace(node, op="tuple")
        if node.op == "stack"
        and node.outputs[0] in reduced
        and node.outputs[0].shape == (len(node.inputs),)
        and is_small(node.outputs[0])
        else node
        for node in block
    ]


class _Indicators:
    """Gives each comparison in x a twin that is 1.0 or 0.0, and lets `where` and casts read the twin.

    A compiled tape keeps a Bool as it was recorded, but computes the twin afresh. Unused twins are pruned.
    """

    def __init__(self, program: Program) -> None:
        self._tracked = active(program)
        self._twins: dict[Value, Value] = {}

    def rewrite(self, nodes: Iterator[Node]) -> list[Node]:
        done: list[Node] = []
        for node in nodes:
            if node.blocks or len(node.outputs) > 1:
                done.append(node)
            elif node.outputs[0].dtype != "float":
                if (twin := self._twin(node, done)) is not None:
                    self._twins[node.outputs[0]] = twin
                done.append(node)
            elif node.op in ("where", "cast") and node.inputs[0] in self._twins:
                done.append(self._reading_twin(node))
                self._tracked.add(node.outputs[0])
            else:
                done.append(node)
                if not self._tracked.isdisjoint(node.inputs):
                    self._tracked.add(node.outputs[0])
        return done

    def _reading_twin(self, node: Node) -> Node:
        op = "choose" if node.op == "where" and not node.outputs[0].shape else node.op
        return replace(node, op=op, inputs=(self._twins[node.inputs[0]], *node.inputs[1:]))

    def _twin(self, node: Node, done: list[Node]) -> Value | None:
        def add(op: str, *inputs: Value, **params: object) -> Value:
            done.append(Node(op, inputs, (Value(node.outputs[0].shape),), params, (), node.source))
            return done[-1].outputs[0]

        def number(value: Value) -> Value:
            if value in self._twins or value.dtype == "float":
                return self._twins.get(value, value)
            if value.constant is not None:
                return constant(value.constant.astype(float), value.name, literal=value.literal)
            done.append(make_node("cast", value, dtype="float", source=node.source))
            return done[-1].outputs[0]

        if not any(value in self._twins or value in self._tracked for value in node.inputs):
            return None
        if PRIMITIVES[node.op].gives == "bool":
            return add("indicator", *map(number, node.inputs), test=row_of(node).name)
        if node.op == "cast" and node.inputs[0].dtype == "bool":
            return self._twins[node.inputs[0]]
        if node.op == "cast" and node.outputs[0].dtype == "bool":
            return add("indicator", number(node.inputs[0]), constant(0.0, literal=True), test="!=")
        if node.op == "logical_not":
            return add("subtract", constant(1.0, literal=True), number(node.inputs[0]))
        if node.op == "logical_xor":
            return add("indicator", *map(number, node.inputs), test="!=")
        if node.op == "index":
            return add("index", number(node.inputs[0]), *node.inputs[1:], **node.params)
        if node.op == "where" and not node.outputs[0].shape:
            return add("choose", *map(number, node.inputs))
        if node.op in _COUNTING or node.op in _MOVING or node.op in _LOGIC:
            return add(_LOGIC.get(node.op, node.op), *map(number, node.inputs), **node.params)
        return None


def _fuse_selections(nodes: Iterator[Node], tracked: set[Value], uses: Counter[Value]) -> list[Node]:
    """Make each tracked `where` of arrays one node, "fused", with the operations that only it reads.

    That is the broadcast `ifelse.(...)` of a hand-written port, whose discarded arm never reaches the tape.
    """
    block = list(nodes)
    makers = {node.outputs[0]: node for node in block if node.op in ELEMENTWISE}
    done: list[Node] = []
    absorbed: set[Node] = set()
    for node in reversed(block):
        if node in absorbed:
            continue
        if node.op == "where" and node.outputs[0].shape and node.outputs[0] in tracked:
            steps = [node]
            leaves: dict[Value, None] = {}
            for step in steps:
                for value in step.inputs:
                    joins = value in tracked and uses[value] == 1 and value.shape == node.outputs[0].shape
                    if joins and value in makers and len(steps) < _MOST_FUSED_STEPS:
                        steps.append(makers[value])
                    elif not value.literal:
                        leaves[value] = None
            absorbed.update(steps)
            node = Node("fused", tuple(leaves), node.outputs, {"steps": steps[::-1]}, (), node.source)
        done.append(node)
    return done[::-1]
