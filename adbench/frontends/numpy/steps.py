"""One recorded step of a loop, seen as a pattern of operations with holes for what it reads."""

from collections.abc import Iterator
from typing import Any

from adbench.program.graph import Block, Node, Value


class Step:
    """Steps with equal `signature` differ only in `reads`: each use of a value from outside the step."""

    def __init__(self, nodes: list[Node]) -> None:
        self.nodes = nodes
        self.results = [output for node in nodes for output in node.outputs]
        self.reads: list[Value] = []
        parts: list[Any] = []
        self._describe(Block((), nodes, ()), {}, parts)
        self.signature = tuple(parts)

    def _describe(self, block: Block, own: dict[Value, int], parts: list[Any]) -> None:
        def use(values: tuple[Value, ...]) -> None:
            for value in values:
                if value in own:
                    parts.append(own[value])
                else:
                    parts.append((value.shape, value.dtype))
                    self.reads.append(value)

        for parameter in block.parameters:
            own.setdefault(parameter, len(own))
        for node in block.nodes:
            parts.append((node.op, node.source, repr(node.params) if node.params else None))
            use(node.inputs)
            for inner in node.blocks:
                self._describe(inner, own, parts)
                parts.append(None)
            for output in node.outputs:
                own[output] = len(own)
        use(block.results)

    def rebuilt(self, reads: list[Value]) -> tuple[list[Node], list[Value]]:
        """A copy of its nodes and of their results, reading other values."""
        copies: dict[Value, Value] = {}
        block = _copy(Block((), self.nodes, ()), copies, iter(reads))
        return block.nodes, [copies[result] for result in self.results]


def _copy(block: Block, copies: dict[Value, Value], reads: Iterator[Value]) -> Block:
    def define(values: tuple[Value, ...]) -> tuple[Value, ...]:
        return tuple(
            copies.setdefault(value, Value(value.shape, value.dtype, value.name)) for value in values
        )

    def use(values: tuple[Value, ...]) -> tuple[Value, ...]:
        return tuple(copies[value] if value in copies else next(reads) for value in values)

    parameters, nodes = define(block.parameters), []
    for node in block.nodes:
        inputs = use(node.inputs)
        blocks = tuple(_copy(inner, copies, reads) for inner in node.blocks)
        nodes.append(Node(node.op, inputs, define(node.outputs), node.params, blocks, node.source))
    return Block(parameters, nodes, use(block.results))
