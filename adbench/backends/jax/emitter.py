"""A program as JAX source: `lax.cond`, `lax.scan` and `lax.while_loop` hold its control flow."""

from collections.abc import Sequence

from adbench.backends.jax import solvers
from adbench.backends.jax.table import EXPANSIONS, HELPERS, IMPORTS, TABLE
from adbench.backends.python.expressions import Expr, call, joined, packed
from adbench.backends.python.writer import Writer
from adbench.program.expansions.terms import expand
from adbench.program.graph import Block, Node, Program, Value


class JaxWriter(Writer):
    imports = IMPORTS
    reserved = ("jax", "jnp", "lax", "linalg", "special", "carry", "items", "scale_tangent", *solvers.NAMES)
    table = TABLE
    helpers = HELPERS | solvers.HELPERS
    forward = False  # whether the code is for forward mode

    def __init__(self, program: Program) -> None:
        super().__init__(expand(program, lambda node: EXPANSIONS.get(node.op)))

    def is_plain(self, value: Value) -> bool:
        return value.literal

    def as_array(self, operand: Expr) -> Expr:
        if not operand.plain:
            return operand
        assert operand.value is not None
        return Expr(call("jnp.asarray", operand, operand.value.dtype).text, value=operand.value)

    def expression(self, node: Node, operands: list[Expr]) -> Expr:
        # Python's own arithmetic raises where IEEE gives an infinity, and its numbers have no methods.
        if all(operand.plain for operand in operands) and node.op != "stack":
            operands[0] = self.as_array(operands[0])
        return self.table[node.op](*operands, **node.params)

    def solver(self, node: Node, function: str, inputs: list[Expr]) -> Expr:
        return solvers.write(self, node, function, inputs, self.forward)

    def write_cond(self, node: Node) -> None:
        predicate = self.operand(node.inputs[0])
        arms = [self._function(name, arm, []) for name, arm in zip(("if_true", "if_false"), node.blocks)]
        targets = [self.define(output, late=True) for output in node.outputs]
        self.line(f"{joined(targets)} = {call('lax.cond', predicate, *arms)}")

    def write_scan(self, node: Node) -> None:
        (body,), carried = node.blocks, node.params["carried"]
        inputs = [self.operand(value) for value in node.inputs]
        carry = self.define_carry(node, carried)
        items = [self.names[item] for item in body.parameters[carried:]]
        step = self.names.fresh("step")
        with self.indented(f"def {step}({_parameter('carry', carry)}, {_parameter('items', items)}):"):
            self._unpack("carry", carry)
            self._unpack("items", items)
            with self.block(body, carry=body.parameters[:carried]) as results:
                self.line(f"return {packed(results[:carried])}, {packed(results[carried:])}")
        collected = [self.define(output) for output in node.outputs[carried:]]
        over = packed(inputs[carried:]) if items else f"length={node.params['length']}"
        targets = (packed(names) if names else "_" for names in (carry, collected))
        self.line(f"{joined(targets)} = {call('lax.scan', step, packed(inputs[:carried]), over)}")

    def write_while(self, node: Node) -> None:
        test, body = node.blocks
        initial = [self.operand(value) for value in node.inputs]
        carry = self.define_carry(node, len(initial))
        functions = self._function("goes_on", test, carry), self._function("step", body, carry)
        self.line(f"{joined(carry)} = {call('lax.while_loop', *functions, packed(initial))}")

    def _function(self, hint: str, block: Block, carry: Sequence[str]) -> str:
        """Define a block as a function of the carry, if there is one, and give the name or a lambda."""
        if not carry and self.is_one_expression(block):
            with self.block(block, anonymous=block.results) as results:
                return f"lambda: {packed(results)}"
        name = self.names.fresh(hint)
        with self.indented(f"def {name}({_parameter('carry', carry) if carry else ''}):"):
            self._unpack("carry", carry)
            with self.block(block, carry=block.parameters) as results:
                self.line(f"return {joined(results)}")
        return name

    def _unpack(self, whole: str, parts: Sequence[str]) -> None:
        if len(parts) > 1:
            self.line(f"{joined(parts)} = {whole}")


def _parameter(whole: str, parts: Sequence[str]) -> str:
    return parts[0] if len(parts) == 1 else whole
