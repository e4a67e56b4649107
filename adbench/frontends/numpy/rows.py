"""Values that became rows of a folded loop's output, and the operations that fetch them where needed."""

import math

import numpy as np

from adbench.program.graph import Block, Node, Source, Value, constant
from adbench.program.primitives import make_node
from adbench.program.selection import whole_key

_FEW = 8  # a stack of so few values is left as it is


class Writer:
    """Appends primitives to a list of nodes."""

    def __init__(self, nodes: list[Node], source: Source | None) -> None:
        self.nodes, self.source = nodes, source

    def emit(self, op: str, *inputs: Value, **params: object) -> Value:
        self.nodes.append(make_node(op, *inputs, source=self.source, **params))
        return self.nodes[-1].outputs[0]

    def rows(self, array: Value, *indices: Value) -> Value:
        return self.emit("index", array, *indices, key=row_key(array, len(indices)))


def row_key(array: Value, axes: int = 1) -> tuple[slice | None, ...]:
    return (None,) * axes + whole_key(array.shape[axes:])


class Rows:
    def __init__(self) -> None:
        self._rows: dict[Value, tuple[Value, int]] = {}
        self._integers: dict[int, Value] = {}

    def integer(self, number: int) -> Value:
        if number not in self._integers:
            self._integers[number] = constant(number, literal=True)
        return self._integers[number]

    def record(self, value: Value, array: Value, row: int) -> None:
        self._rows[value] = (array, row)

    def _find(self, value: Value) -> tuple[Value, tuple[int, ...]]:
        index: tuple[int, ...] = ()
        while value in self._rows:
            value, row = self._rows[value]
            index = (row, *index)
        return value, index

    def place(self, block: Block, arrays: set[Value], final: bool = False) -> None:
        """Fetch the rows of `arrays` that the block uses. Long stacks are condensed if it is `final`."""
        fetched: dict[Value, Value] = {}

        def fetch(values: tuple[Value, ...], writer: Writer) -> tuple[Value, ...]:
            for value in values:
                if value in self._rows and value not in fetched:
                    array, index = self._find(value)
                    if array in arrays:
                        fetched[value] = writer.rows(array, *map(self.integer, index))
                        fetched[value].name = value.name
            return tuple(fetched.get(value, value) for value in values) if fetched else values

        nodes: list[Node] = []
        for node in block.nodes:
            writer = Writer(nodes, node.source)
            if node.op == "stack" and node.params["axis"] == 0:
                ours = any(value in self._rows and self._find(value)[0] in arrays for value in node.inputs)
                if ours or (final and len(node.inputs) > _FEW):
                    self._stack(node, arrays, writer)
                    continue
            node.inputs = fetch(node.inputs, writer)
            for inner in node.blocks:
                self.place(inner, arrays)
            nodes.append(node)
        block.results = fetch(block.results, Writer(nodes, nodes[-1].source if nodes else None))
        block.nodes = nodes

    def _stack(self, node: Node, arrays: set[Value], writer: Writer) -> None:
        """Take the inputs from each array in one go, so that the code does not grow with their number."""
        groups: dict[object, list[int]] = {}
        found = [self._find(value) for value in node.inputs]
        for position, (array, index) in enumerate(found):
            ours = index and array in arrays
            groups.setdefault(array if ours else array.constant is None, []).append(position)
        shape, order = node.inputs[0].shape, np.empty(len(found), int)
        parts: list[Value] = []
        for key, positions in groups.items():
            start, rows = sum(part.shape[0] for part in parts), np.arange(len(positions))
            if isinstance(key, Value):
                leading = key.shape[: key.ndim - len(shape)]
                taken = np.ravel_multi_index(np.array([found[at][1] for at in positions]).T, leading)
                table = writer.emit("reshape", key, shape=(math.prod(leading), *shape))
                parts.append(writer.rows(table, constant(taken)))
            elif key:
                distinct = {
                    value: row for row, value in enumerate(dict.fromkeys(node.inputs[at] for at in positions))
                }
                rows = np.array([distinct[node.inputs[at]] for at in positions])
                parts.append(writer.emit("stack", *distinct, axis=0))
            else:
                parts.append(constant(np.array([node.inputs[at].constant for at in positions])))
            order[positions] = start + rows
        joined = writer.emit("concatenate", *parts, axis=0) if len(parts) > 1 else parts[0]
        writer.rows(joined, constant(order))
        writer.nodes[-1].outputs = node.outputs
