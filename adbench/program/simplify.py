"""Tidy a program without changing any number that it computes, or the order of its arithmetic."""

from dataclasses import replace
from typing import Any

import numpy as np

from adbench.program.graph import Block, Node, Value, constant
from adbench.program.holders import Scan, holder
from adbench.program.primitives import PRIMITIVES, make_node
from adbench.program.prune import prune


def simplify(block: Block) -> Block:
    """Drop what does nothing, compute a repeated operation once, and lift what a scan never changes."""
    return prune(_Simplifier().block(prune(block), {}))


class _Simplifier:
    def __init__(self) -> None:
        self._same: dict[Value, Value] = {}
        self._made_by: dict[Value, Node] = {}

    def _use(self, values: tuple[Value, ...]) -> tuple[Value, ...]:
        return tuple(self._same.get(value, value) for value in values)

    def _alias(self, value: Value, other: Value) -> None:
        self._same[value] = other
        if not other.literal:
            other.name = other.name or value.name

    def block(self, block: Block, known: dict[Any, Node]) -> Block:
        nodes: list[Node] = []
        for node in block.nodes:
            node = replace(node, inputs=self._use(node.inputs))
            if not node.blocks:
                self._primitive(node, known, nodes)
                continue
            if isinstance(holder(node), Scan):
                node = self._lift(node, known, nodes)
            node.blocks = tuple(self.block(inner, dict(known)) for inner in node.blocks)
            nodes.append(node)
        return Block(block.parameters, nodes, self._use(block.results))

    def _lift(self, scan: Node, known: dict[Any, Node], nodes: list[Node]) -> Node:
        (body,) = scan.blocks
        changing, kept = set(body.parameters), []
        for node in body.nodes:
            if node.blocks or not changing.isdisjoint(node.inputs):
                changing.update(node.outputs)
                kept.append(node)
            else:
                self._primitive(replace(node, inputs=self._use(node.inputs)), known, nodes)
        return replace(scan, blocks=(Block(body.parameters, kept, body.results),))

    def _primitive(self, node: Node, known: dict[Any, Node], nodes: list[Node]) -> None:
        if node.op == "stack":
            node = self._stack_as_index(node)
        if node.op == "index":
            node = _vector_as_slice(node)
        elif node.op == "reshape" and (inner := self._made_by.get(node.inputs[0])) and inner.op == "reshape":
            node = replace(node, inputs=inner.inputs)
        elif node.op == "transpose" and (inner := self._made_by.get(node.inputs[0])) and inner.op == node.op:
            axes = tuple(inner.params["axes"][axis] for axis in node.params["axes"])
            node = replace(node, inputs=inner.inputs, params={"axes": axes})
        elif (
            node.op == "diagonal" and (inner := self._made_by.get(node.inputs[0])) and _keeps_diagonal(inner)
        ):
            node = replace(node, inputs=inner.inputs[1:2])
        first, output = node.inputs[0], node.outputs[0]
        if all(value.constant is not None for value in node.inputs) and len(node.outputs) == 1:
            result = PRIMITIVES[node.op].numpy(*[value.constant for value in node.inputs], **node.params)
            self._same[output] = constant(np.array(result), output.name)
        elif _does_nothing(node):
            self._alias(output, first)
        elif (twin := known.setdefault((node.op, node.inputs, repr(node.params)), node)) is not node:
            for value, other in zip(node.outputs, twin.outputs):
                self._alias(value, other)
        else:
            self._made_by[output] = node
            nodes.append(node)

    def _stack_as_index(self, node: Node) -> Node:
        """A long stack of rows of one array is one selection from it."""
        parts = [self._made_by.get(value) for value in node.inputs]
        first = parts[0]
        if node.params["axis"] or len(parts) < 3 or first is None or first.op != "index":
            return node
        rows = []
        for part in parts:
            alike = part and (part.op, part.inputs[0], part.params) == (
                "index",
                first.inputs[0],
                first.params,
            )
            if not (part and alike and len(part.inputs) == 2 and part.params["key"][0] is None):
                return node
            if part.inputs[1].constant is None or part.inputs[1].shape:
                return node
            rows.append(part.inputs[1].constant)
        taken = make_node(
            "index", first.inputs[0], constant(np.array(rows)), source=node.source, **first.params
        )
        return replace(taken, outputs=node.outputs)


def _keeps_diagonal(node: Node) -> bool:
    """Whether it is a `where` that has the diagonal of its first arm, as the result of `cho_factor` is."""
    if node.op != "where" or (mask := node.inputs[0].constant) is None:
        return False
    return mask.shape == node.inputs[1].shape == node.outputs[0].shape and bool(mask.diagonal().all())


def _does_nothing(node: Node) -> bool:
    if node.op == "transpose":
        return list(node.params["axes"]) == sorted(node.params["axes"])
    return node.op in ("reshape", "index") and [value.shape for value in node.inputs] == [
        node.outputs[0].shape
    ]


def _vector_as_slice(node: Node) -> Node:
    positions = node.inputs[-1].constant
    if len(node.inputs) != 2 or positions is None or positions.ndim != 1:
        return node
    step = int(positions[1] - positions[0]) if len(positions) > 1 else 1
    if step < 1 or (np.diff(positions) != step).any():
        return node
    span = slice(int(positions[0]), int(positions[-1]) + 1, step)
    key = tuple(span if entry is None else entry for entry in node.params["key"])
    return replace(node, inputs=node.inputs[:1], params={"key": key})
