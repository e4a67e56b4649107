"""A program as PyTorch source, with Python's own `if`, `for` and `while`."""

from collections.abc import Sequence

from adbench.backends.python.expressions import NOT, Expr, call, joined
from adbench.backends.python.writer import Writer
from adbench.backends.torch import solvers
from adbench.backends.torch.numbers import Numbers
from adbench.backends.torch.rewrite import rewrite
from adbench.backends.torch.table import (
    DTYPES,
    EXPANSIONS,
    HELPERS,
    IMPORTS,
    NUMBER_TABLE,
    TABLE,
    TAKES_NUMBERS,
)
from adbench.program.expansions.terms import expand
from adbench.program.graph import Node, Program, Value


class TorchWriter(Writer):
    imports = IMPORTS
    reserved = (*solvers.NAMES, "torch", "F")
    table = TABLE
    helpers = HELPERS | solvers.HELPERS

    def __init__(self, program: Program) -> None:
        super().__init__(rewrite(expand(program, lambda node: EXPANSIONS.get(node.op))))
        self._numbers = Numbers(self.program)
        self._tensors: dict[object, str] = {}

    def is_plain(self, value: Value) -> bool:
        return value in self._numbers

    def as_array(self, operand: Expr) -> Expr:
        value = operand.value
        if not operand.plain or value is None:
            return operand
        made = call("torch.tensor", operand, dtype=DTYPES[value.dtype]).text
        if value.constant is None:
            return Expr(made, value=value)
        # A constant's tensor is made once, outside the function.
        key = made if value.literal else value
        if key not in self._tensors:
            if value.literal:
                hint = operand.text.replace("-", "minus_").replace("math.", "").removesuffix(".0")
                self._tensors[key] = self.names.fresh(f"TENSOR_{hint}".upper())
                self.definitions["tensors"] = (
                    f"{self.definitions.get('tensors', '')}\n{self._tensors[key]} = {made}"
                )
            else:
                self._tensors[key] = self.names.fresh(f"{operand}_tensor")
                self.data[self._tensors[key]] = value.constant
        return Expr(self._tensors[key], value=value)

    def expression(self, node: Node, operands: list[Expr]) -> Expr:
        if node.op != "row" and self.is_plain(node.outputs[0]):
            return NUMBER_TABLE[node.op](*operands, **node.params)
        return self.table[node.op](*self._as_needed(node.op, operands), **node.params)

    def _as_needed(self, op: str, operands: list[Expr]) -> list[Expr]:
        if op in ("index", "row"):
            return operands
        if op not in TAKES_NUMBERS:
            return [self.as_array(operand) for operand in operands]
        if op == "where":
            # Two numbers would give float32.
            return [self.as_array(operands[0]), *self._as_needed("add", operands[1:])]
        if op == "scale_gradient" or all(operand.plain for operand in operands):
            return [self.as_array(operands[0]), *operands[1:]]
        return operands

    def solver(self, node: Node, function: str, inputs: list[Expr]) -> Expr:
        return solvers.write(self, node, function, inputs)

    def write_cond(self, node: Node) -> None:
        predicate = self.operand(node.inputs[0])
        targets = [self.define(output, late=True) for output in node.outputs]
        for header, arm in zip((f"if {predicate}:", "else:"), node.blocks):
            with self.indented(header), self.block(arm, anonymous=arm.results) as results:
                self.assign(targets, self._like(node.outputs, results))

    def write_scan(self, node: Node) -> None:
        (body,), carried = node.blocks, node.params["carried"]
        sequences = [self.operand(value) for value in node.inputs[carried:]]
        carry = self._start_carry(node, carried)
        lists = [self.names.fresh(f"{output.name or 'v'}_steps") for output in node.outputs[carried:]]
        self.assign(lists, [Expr("[]")] * len(lists))
        items = joined(self.names[item] for item in body.parameters[carried:]) or "_"
        over = call("zip", *sequences) if sequences else call("range", node.params["length"])
        with (
            self.indented(f"for {items} in {sequences[0] if len(sequences) == 1 else over}:"),
            self.block(body, carry=body.parameters[:carried]) as results,
        ):
            for name, result in zip(lists, results[carried:]):
                self.line(f"{name}.append({result})")
            self.assign(carry, self._like(node.outputs, results[:carried]))
        for name, output, result in zip(lists, node.outputs[carried:], results[carried:]):
            whole = call("torch.tensor", name, dtype=DTYPES[output.dtype])
            self.line(f"{self.define(output)} = {whole if result.plain else call('torch.stack', name)}")

    def write_while(self, node: Node) -> None:
        test, body = node.blocks
        carry = self._start_carry(node, len(node.inputs))
        if short := self.is_one_expression(test):
            with self.block(test, anonymous=test.results) as (goes_on,):
                pass
        with self.indented(f"while {goes_on if short else True}:"):
            if not short:
                with self.block(test) as (goes_on,), self.indented(f"if not {goes_on.at_least(NOT)}:"):
                    self.line("break")
            with self.block(body, carry=body.parameters) as results:
                self.assign(carry, self._like(node.outputs, results))

    def _start_carry(self, node: Node, carried: int) -> list[str]:
        initial = [self.operand(value) for value in node.inputs[:carried]]
        carry = self.define_carry(node, carried)
        self.assign(carry, self._like(node.outputs, initial))
        return carry

    def _like(self, targets: Sequence[Value], sources: Sequence[Expr]) -> list[Expr]:
        """The sources, as tensors where their targets are."""
        return [s if self.is_plain(target) else self.as_array(s) for target, s in zip(targets, sources)]
