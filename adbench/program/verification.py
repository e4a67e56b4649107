"""Check that a program keeps the rules that interpreters and emitters rely on, whoever made it."""

from collections.abc import Iterator, Sequence

import numpy as np

from adbench.errors import TranslationError
from adbench.program.builder import numeric_inputs
from adbench.program.graph import NUMPY_TYPES, Block, Node, Program, Value
from adbench.program.holders import HOLDERS, mismatch
from adbench.program.primitives import PRIMITIVES, make_node

_DTYPES = {
    "float": {"float"},
    "number": {"float", "int"},
    "bool": {"bool"},
    "any": {"float", "int", "bool"},
}


def verify(program: Program) -> None:
    """Raise a `TranslationError` that names the first fault, if there is one."""
    for fault in _faults(program):
        raise TranslationError(
            f"adbench made a malformed program from {program.name}: {fault}. "
            "This is a fault in adbench and in no backend; please report it with the function."
        )


def _faults(program: Program) -> Iterator[str]:
    body = program.body
    if [(x.ndim, x.dtype) for x in body.parameters] != [(1, "float")]:
        yield "it should take one vector of floats"
    if len(body.results) != 1 or program.output.ndim > 1 or program.output.dtype != "float":
        yield "it should give one float, or one vector of them"
    yield from _Scopes().block(body)


class _Scopes:
    def __init__(self) -> None:
        self._visible: set[Value] = set()

    def block(self, block: Block) -> Iterator[str]:
        own = list(block.parameters)
        yield from (f"a block {fault}" for fault in self._define(block.parameters))
        for node in block.nodes:
            where = f"`{node.op}`" + (f" at {node.source}" if node.source else "")
            yield from (f"{where} {fault}" for fault in self._use(node.inputs))
            for inner in node.blocks:
                yield from self.block(inner)
            yield from (f"{where}: {fault}" for fault in _node_faults(node))
            yield from (f"{where} {fault}" for fault in self._define(node.outputs))
            own += node.outputs
        yield from (f"a block's result {fault}" for fault in self._use(block.results))
        self._visible.difference_update(own)

    def _define(self, values: Sequence[Value]) -> Iterator[str]:
        for value in values:
            if value in self._visible or value.constant is not None:
                yield "defines a value that is defined already"
            if not value.size:
                yield "defines an empty array"
            self._visible.add(value)

    def _use(self, values: Sequence[Value]) -> Iterator[str]:
        for value in values:
            if value.constant is None:
                if value not in self._visible:
                    yield "reads a value that is not defined there"
            elif (value.constant.shape, value.constant.dtype) != (value.shape, NUMPY_TYPES[value.dtype]):
                yield "reads a constant whose content has another shape or type"
            elif not value.size:
                yield "reads an empty array"


def _node_faults(node: Node) -> Iterator[str]:
    if node.op not in (HOLDERS if node.blocks else PRIMITIVES):
        yield f"there is no such operation {'with' if node.blocks else 'without'} blocks"
    elif node.blocks:
        yield from HOLDERS[node.op].faults(node)
    else:
        try:
            expected = make_node(node.op, *node.inputs, **node.params)
        except (ValueError, TypeError, IndexError) as error:
            yield f"its inputs or parameters do not fit ({error})"
        else:
            yield from mismatch("its outputs", node.outputs, expected.outputs)
            yield from _dtype_faults(node)
            yield from _range_faults(node)


def _dtype_faults(node: Node) -> Iterator[str]:
    primitive = PRIMITIVES[node.op]
    numeric = numeric_inputs(node.op, len(node.inputs))
    dtypes = {node.inputs[at].dtype for at in numeric}
    if len(dtypes) != 1 or not dtypes <= _DTYPES[primitive.takes]:
        yield f"its inputs should share one dtype that it takes, but have {' and '.join(sorted(dtypes))}"
    wanted = "bool" if node.op == "where" else "int"
    if primitive.indices and any(value.dtype != wanted for value in node.inputs[primitive.indices]):
        yield f"what it selects with should be {wanted}"


def _range_faults(node: Node) -> Iterator[str]:
    if "key" in node.params:
        sizes = [size for entry, size in zip(node.params["key"], node.inputs[0].shape) if entry is None]
    else:
        sizes = [node.params["size"]] if node.op == "scatter_add" else []
    for position, size in zip(reversed(node.inputs), reversed(sizes)):
        if position.constant is not None and np.any((position.constant < 0) | (position.constant >= size)):
            yield f"a position lies outside its axis of {size}"
