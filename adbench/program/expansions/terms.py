"""Write an expansion as a NumPy formula, and put what it records in place of a node."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from adbench.errors import UnsupportedError
from adbench.program.builder import Builder
from adbench.program.graph import Block, Node, Program, Shape, Value
from adbench.program.products import matmul
from adbench.program.prune import prune
from adbench.program.selection import take

# Takes a term for each of the node's inputs, and its parameters. Gives a term, or a tuple of them.
Expansion = Callable[..., Any]

_RENAMED = {"absolute": "abs", "psi": "digamma", "bitwise_and": "logical_and", "bitwise_or": "logical_or"}
_RENAMED |= {"invert": "logical_not"}


class Term(np.lib.mixins.NDArrayOperatorsMixin):
    """A value that takes NumPy's operators, and those of its ufuncs that are primitives."""

    def __init__(self, builder: Builder, value: Value) -> None:
        self.builder, self.value = builder, value

    @property
    def shape(self) -> Shape:
        return self.value.shape

    def _lifted(self, item: Any) -> Value:
        if isinstance(item, Term):
            return item.value
        if type(item) is float:  # a number of the formula's own, which may stand in the source
            self.builder.constants.literals.add(abs(item))
        return self.builder.lift(item)

    def _like(self, value: Value) -> "Term":
        return Term(self.builder, value)

    def apply(self, op: str, *operands: Any, **params: Any) -> "Term":
        return self._like(self.builder.apply(op, *map(self._lifted, operands), **params))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any) -> "Term":
        if ufunc is np.matmul:
            return self._like(matmul(self.builder, *map(self._lifted, operands)))
        if ufunc is np.power and type(operands[1]) is int:
            return self.apply("integer_power", operands[0], exponent=operands[1])
        return self.apply(_RENAMED.get(ufunc.__name__, ufunc.__name__), *operands)

    def constant(self, numbers: Any, name: str) -> "Term":
        value = self.builder.lift(np.asarray(numbers))
        value.name = value.name or name
        return self._like(value)

    def where(self, chosen: Any, other: Any) -> "Term":
        """`np.where(self, chosen, other)`, and no operation if the condition is known to be uniform."""
        known = self.value.constant
        if known is None or known.any() != known.all():
            return self.apply("where", self, chosen, other)
        return self._like(self._lifted(chosen if known.all() else other))

    def held(self) -> "Term":
        """For a quantity that the result does not depend on, such as the ends of a quadrature."""
        return self.apply("scale_gradient", self, 0.0)

    def reduce(self, op: str, *axes: int) -> "Term":
        return self._like(self.builder.reduce(op, self.value, [axis % len(self.shape) for axis in axes]))

    def reshape(self, *shape: int) -> "Term":
        return self._like(self.builder.reshape(self.value, shape))

    def spread(self, shape: Shape) -> "Term":
        return self._like(self.builder.broadcast_to(self.value, shape))

    def transpose(self, *axes: int) -> "Term":
        return self._like(self.builder.transpose(self.value, axes))

    def take(self, pick: range | np.ndarray) -> "Term":
        """Along the last axis."""
        positions = pick if isinstance(pick, range) else self.builder.lift(pick)
        return self._like(take(self.builder, self.value, positions, len(self.shape) - 1))

    @property
    def column(self) -> "Term":
        """With a last axis of length one, to meet the nodes of a quadrature or the terms of a series."""
        return self.reshape(*self.shape, 1) if self.shape else self


def repeat(step: Callable[..., Sequence[Term]], carry: Sequence[Term], counts: np.ndarray) -> list[Term]:
    """`carry = step(count, *carry)` for each of the counts, as one loop."""
    if not len(counts):
        return list(carry)
    builder = carry[0].builder

    def body(*values: Value) -> list[Value]:
        *state, count = (Term(builder, value) for value in values)
        return [term.value for term in step(count, *state)]

    block = builder.record([*(Value(term.shape) for term in carry), Value((), name="k")], body)
    inputs = (*(term.value for term in carry), carry[0].constant(counts.astype(float), "counts").value)
    return _loop("scan", carry, inputs, {"carried": len(carry), "length": len(counts)}, (block,))


def repeat_while(
    test: Callable[..., Term], step: Callable[..., Sequence[Term]], carry: Sequence[Term]
) -> list[Term]:
    builder, state = carry[0].builder, [Value(term.shape) for term in carry]
    terms = [Term(builder, value) for value in state]
    blocks = (
        builder.record(state, lambda *_: [test(*terms).value]),
        builder.record(state, lambda *_: [term.value for term in step(*terms)]),
    )
    return _loop("while", carry, tuple(term.value for term in carry), {}, blocks)


def _loop(
    op: str, carry: Sequence[Term], inputs: tuple[Value, ...], params: Any, blocks: tuple[Block, ...]
) -> list[Term]:
    builder, outputs = carry[0].builder, tuple(Value(term.shape) for term in carry)
    builder.add(Node(op, inputs, outputs, params, blocks, builder.source()))
    return [Term(builder, value) for value in outputs]


def expand(program: Program, expansion_of: Callable[[Node], Expansion | None]) -> Program:
    """The program with each node that has an expansion replaced by it."""
    if not any(map(expansion_of, program.body.walk())):
        return program
    builder = Builder()

    def visit(block: Block) -> Block:
        nodes: list[Node] = []
        for node in block.nodes:
            if expansion := expansion_of(node):
                nodes += _expanded(builder, node, expansion)
            else:
                nodes.append(replace(node, blocks=tuple(map(visit, node.blocks))) if node.blocks else node)
        return Block(block.parameters, nodes, block.results)

    return replace(program, body=prune(visit(program.body)))


def _expanded(builder: Builder, node: Node, expansion: Expansion) -> list[Node]:
    def results() -> list[Value]:
        with np.errstate(all="ignore"):
            found = expansion(*(Term(builder, value) for value in node.inputs), **node.params)
        return [term.value for term in (found if isinstance(found, tuple) else (found,))]

    builder.line = node.source
    try:
        block = builder.record((), results)
    except UnsupportedError as error:
        raise UnsupportedError(f"{error} `{node.op}` is used at {node.source}.") from None
    # Later nodes read the node's own outputs, so those must be what the last steps define.
    read = set(Block((), block.nodes, ()).reads())
    for result, output in zip(block.results, node.outputs, strict=True):
        maker = next((each for each in block.nodes if each.outputs == (result,)), None)
        if maker and result.shape == output.shape and result not in read:
            maker.outputs = (output,)
        else:
            block.nodes.append(
                Node("broadcast_to", (result,), (output,), {"shape": output.shape}, (), node.source)
            )
    return block.nodes
