"""Sums over arrays as loops over their rows, so that the arrays in between are never made.

`sum(log1pexp.(X * b))` becomes a loop that adds one term for each row of X. The order of the additions is
all that changes. What is left of each row is a small array, which `scalars` then takes apart.
"""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from adbench.backends.julia.dialects import Dialect
from adbench.backends.julia.scalars import SMALL, is_small
from adbench.program.analysis import active
from adbench.program.graph import Block, Node, Program, Value, constant
from adbench.program.holders import holder
from adbench.program.primitives import PRIMITIVES, make_node
from adbench.program.prune import prune

_WIDEST_ROW = 8
_LONGEST_MAP = 40  # in nodes
_REDUCTIONS = {"sum", "prod", "max", "min", "any", "all"}


def fuse_rows(program: Program, dialect: Dialect) -> Program:
    return replace(program, body=prune(_Fusion(program, dialect).block(program.body, repeated=False)))


class _Fusion:
    def __init__(self, program: Program, dialect: Dialect) -> None:
        self._active, self._uses = active(program), Counter(program.body.reads())
        self._maps = dialect.wraps_numbers
        # Mooncake's rule for logsumexp takes whole arrays.
        self._reductions = _REDUCTIONS | {"logsumexp"} if dialect.wraps_numbers else _REDUCTIONS

    def block(self, block: Block, repeated: bool) -> Block:
        nodes = [self._within(node, repeated) if node.blocks else node for node in block.nodes]
        loops: dict[Node, Node] = {}
        for totals in self._independent_totals(nodes, shortest=SMALL + 1 if repeated else 2):
            region = self._region(nodes, totals)
            if len(region) == 1 and len(region[0].inputs) == 1 and (self._maps or _is_slice(region[0])):
                continue  # `sum(f, a)` or `sum(a[2:4])` says it better
            made = {value for node in region for value in node.outputs}
            if totals := [total for total in totals if not made.isdisjoint(total.inputs)]:
                loops.update(dict.fromkeys(totals, _Loop(totals[0].inputs[0].shape[0]).of(region, totals)))
        if loops:
            # Each loop stands where its last total did.
            nodes = _in_order([*dict.fromkeys(loops.get(node, node) for node in reversed(nodes))][::-1])
        return Block(block.parameters, nodes, block.results)

    def _within(self, node: Node, repeated: bool) -> Node:
        repeated = repeated or holder(node).repeats
        return replace(node, blocks=tuple(self.block(inner, repeated) for inner in node.blocks))

    def _independent_totals(self, nodes: Sequence[Node], shortest: int) -> list[list[Node]]:
        """Sums and dot products, grouped by their length and by how many others come before them."""
        depths: dict[Value, int] = {}
        groups = defaultdict(list)
        for node in nodes:
            depth = max((depths.get(value, 0) for value in _reads(node)), default=0)
            is_total = node.op in ("sum", "matmul") and not node.outputs[0].shape
            if is_total and node.outputs[0] in self._active:
                length, *rest = node.inputs[0].shape
                if length >= shortest and math.prod(rest) <= _WIDEST_ROW:
                    groups[length, depth].append(node)
                    depth += 1
            depths.update(dict.fromkeys(node.outputs, depth))
        return list(groups.values())

    def _region(self, nodes: Sequence[Node], totals: Sequence[Node]) -> list[Node]:
        """The nodes that work row by row, for these totals alone. A slice costs nothing to take twice."""
        by_row = Counter(value for total in totals for value in total.inputs)
        region = []
        for node in reversed(nodes):
            if not any(by_row[value] for value in node.outputs) or not self._works_by_row(node):
                continue
            if _is_slice(node) or all(by_row[value] == self._uses[value] for value in node.outputs):
                region.append(node)
                by_row.update(value for value, taken in zip(node.inputs, _taken_by_row(node)) if taken)
        return region[::-1]

    def _works_by_row(self, node: Node) -> bool:
        if node.blocks:
            steps = node.blocks[0].nodes
            is_map = node.op == "scan" and not node.params["carried"] and len(steps) <= _LONGEST_MAP
            arrays = [value for step in steps for value in step.outputs] + list(node.blocks[0].parameters)
            return is_map and not any(step.blocks for step in steps) and all(map(is_small, arrays))
        first, result = node.inputs[0], node.outputs[0]
        if math.prod(result.shape[1:]) > _WIDEST_ROW:
            return False
        if node.op == "index":
            gathers = any(position.shape for position in node.inputs[1:])
            return gathers == (node.params["key"][0] is None)
        if node.op == "matmul":
            return first.ndim == 2 and is_small(node.inputs[1])
        if node.op == "reshape":
            return first.shape[:1] == result.shape[:1]
        if node.op in ("stack", "concatenate"):
            return node.params["axis"] > 0
        if node.op in self._reductions:
            return 0 not in node.params["axis"] and math.prod(first.shape[1:]) <= _WIDEST_ROW
        return PRIMITIVES[node.op].elementwise


def _is_slice(node: Node) -> bool:
    return (
        node.op == "index" and len(node.inputs) == 1 and node.inputs[0].shape[0] != node.outputs[0].shape[0]
    )


def _taken_by_row(node: Node) -> list[bool]:
    """For each input, whether a row of the result needs only the same row of it."""
    result = node.outputs[0]
    if node.op == "index":
        length, *row = node.inputs[0].shape
        whole_axis = node.params["key"][0] is not None and length == result.shape[0]
        return [
            whole_axis and math.prod(row) <= SMALL,
            *(bool(position.shape) for position in node.inputs[1:]),
        ]
    if node.op == "matmul":
        return [True, False]
    if not node.blocks and PRIMITIVES[node.op].elementwise:
        return [value.ndim == result.ndim and value.shape[0] == result.shape[0] for value in node.inputs]
    return [True] * len(node.inputs)


class _Loop:
    def __init__(self, length: int) -> None:
        self._length = length
        self._items: dict[Value, Value] = {}  # by their sequences
        self._rows: dict[Value, Value] = {}
        self._nodes: list[Node] = []

    def of(self, region: Sequence[Node], totals: Sequence[Node]) -> Node:
        for node in region:
            self._one_row(node)
        before = [Value((), name=total.outputs[0].name or "total") for total in totals]
        after = [self._add("add", [sum_, self._term(total)], total) for sum_, total in zip(before, totals)]
        return Node(
            "scan",
            (*(constant(0.0, literal=True) for _ in totals), *self._items),
            tuple(total.outputs[0] for total in totals),
            {"carried": len(totals), "length": self._length, "adds_up": True},
            (Block((*before, *self._items.values()), self._nodes, tuple(after)),),
            totals[0].source,
        )

    def _add(self, op: str, inputs: Sequence[Value], origin: Node, **params: object) -> Value:
        self._nodes.append(make_node(op, *inputs, source=origin.source, **params))
        return self._nodes[-1].outputs[0]

    def _row(self, array: Value) -> Value:
        if array not in self._rows:
            self._rows[array] = self._items[array] = Value(array.shape[1:], array.dtype)
        return self._rows[array]

    def _term(self, total: Node) -> Value:
        rows = [self._row(value) for value in total.inputs]
        if total.op == "matmul":
            return self._add("multiply", rows, total)
        return self._add("sum", rows, total, axis=tuple(range(rows[0].ndim))) if rows[0].shape else rows[0]

    def _one_row(self, node: Node) -> None:
        taken = _taken_by_row(node)
        inputs = [self._row(value) if by_row else value for value, by_row in zip(node.inputs, taken)]
        if node.blocks:
            (body,) = node.blocks
            for row, item in zip(inputs, body.parameters):
                self._nodes.append(Node("cast", (row,), (item,), {"dtype": item.dtype}))
            self._nodes += body.nodes
            self._rows.update(zip(node.outputs, body.results))
            return
        result, params = node.outputs[0], dict(node.params)
        if node.op == "index" and (span := params["key"][0]) is not None:
            params["key"] = params["key"][1:] if taken[0] else (None, *params["key"][1:])
            if not taken[0]:
                inputs.insert(1, self._row(constant(np.arange(span.start, span.stop, span.step))))
        elif node.op == "reshape":
            params["shape"] = result.shape[1:]
        elif "axis" in params:
            axis = params["axis"]
            params["axis"] = tuple(each - 1 for each in axis) if isinstance(axis, tuple) else axis - 1
        elif PRIMITIVES[node.op].elementwise:
            inputs = [
                self._add("reshape", [value], node, shape=value.shape[1:])
                if value.ndim == result.ndim
                else value
                for value in inputs
            ]
        self._rows[result] = self._add(node.op, inputs, node, **params)
        self._rows[result].name = result.name


def _reads(node: Node) -> list[Value]:
    return [*node.inputs, *(value for block in node.blocks for value in block.reads())]


def _in_order(nodes: Sequence[Node]) -> list[Node]:
    """In the order given, except that a node waits for what it reads."""
    makers = {value: place for place, node in enumerate(nodes) for value in node.outputs}
    awaited = [{makers[value] for value in _reads(node) if value in makers} for node in nodes]
    readers = defaultdict(list)
    for place, needed in enumerate(awaited):
        for maker in needed:
            readers[maker].append(place)
    ready, done = [place for place, needed in enumerate(awaited) if not needed], []
    while ready:
        done.append(heapq.heappop(ready))
        for reader in readers[done[-1]]:
            awaited[reader].remove(done[-1])
            if not awaited[reader]:
                heapq.heappush(ready, reader)
    return [nodes[place] for place in done]
