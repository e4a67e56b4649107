"""Which scalars can stay Python numbers. They hold no derivative, and cost far less than tensors."""

import math

from adbench.backends.torch.table import NUMBER_TABLE
from adbench.program.graph import Block, Node, Program, Value
from adbench.program.holders import carried, is_branch, is_solver


class Numbers:
    """`value in Numbers(program)` says whether the value is a Python number when the function runs."""

    def __init__(self, program: Program) -> None:
        self._found: set[Value] = set()
        self._lists: set[Value] = set()
        self._visit(program.body)

    def __contains__(self, value: Value) -> bool:
        return not value.shape and (value.constant is not None or value in self._found)

    def _mark(self, value: Value, is_number: bool) -> None:
        (self._found.add if is_number else self._found.discard)(value)

    def _visit(self, block: Block) -> None:
        for node in block.nodes:
            if is_branch(node):
                for arm in node.blocks:
                    self._visit(arm)
                for output, *results in zip(node.outputs, *(arm.results for arm in node.blocks)):
                    self._mark(output, all(result in self for result in results))
            elif is_solver(node):
                self._visit(node.blocks[0])
            elif node.blocks:
                self._visit_loop(node)
            elif node.op == "tolist":
                self._lists.add(node.outputs[0])
            elif node.op == "row":
                self._mark(node.outputs[0], node.inputs[0] in self._lists)
            else:
                self._mark(node.outputs[0], all(v in self for v in node.inputs) and _python_agrees(node))

    def _visit_loop(self, node: Node) -> None:
        body = node.blocks[-1]
        carry = body.parameters[: carried(node)]
        for parameter, given in zip(body.parameters, node.inputs):
            self._mark(parameter, given in self._lists or given in self)
        while True:
            for block in node.blocks:
                self._visit(block)
            lost = {p for p, result in zip(carry, body.results) if p in self and result not in self}
            if not lost:
                break
            self._found -= lost
        for output, parameter in zip(node.outputs, carry):
            self._mark(output, parameter in self)


def _python_agrees(node: Node) -> bool:
    """Whether Python gives IEEE's answer. It raises on a zero divisor, an overflowing power or int(nan)."""
    if node.op in ("divide", "remainder", "floor_divide"):
        divisor = node.inputs[1].constant
        return divisor is not None and divisor != 0 and math.isfinite(divisor)
    if node.op == "integer_power":
        return node.params["exponent"] == 2
    if node.op == "cast":
        return (node.inputs[0].dtype, node.params["dtype"]) != ("float", "int")
    return node.op in NUMBER_TABLE
