"""The graph's records.

A program is in single-assignment form, and nothing in it mutates. `primitives` defines the operations on
arrays, and `holders` those that hold blocks.
"""

import linecache
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

DType = Literal["float", "int", "bool"]
Shape = tuple[int, ...]

NUMPY_TYPES: dict[str, type] = {"float": np.float64, "int": np.int64, "bool": np.bool_}


@dataclass(frozen=True, slots=True)
class Source:
    """A line of the user's code. `call` names the library function that it called, if any."""

    file: str
    line: int
    call: str = field(default="", compare=False)

    @property
    def text(self) -> str:
        return linecache.getline(self.file, self.line).strip()

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(eq=False, slots=True)
class Value:
    """An array or, with shape (), a scalar. Values are compared by identity.

    `name` is the user's name for it, if any: it is neither unique nor always a valid identifier.
    A `constant` belongs to no node. It is written into generated source only if it is `literal`: a
    scalar that stands in the user's code, or a trivial one. Every other constant travels as data.
    """

    shape: Shape
    dtype: DType = "float"
    name: str | None = None
    constant: np.ndarray | None = None
    literal: bool = False

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)


@dataclass(eq=False, slots=True)
class Node:
    """One operation: a name in `primitives.PRIMITIVES`, or in `holders.HOLDERS`."""

    op: str
    inputs: tuple[Value, ...]
    outputs: tuple[Value, ...]
    params: dict[str, Any] = field(default_factory=dict)
    blocks: tuple["Block", ...] = ()
    source: Source | None = None


@dataclass(eq=False, slots=True)
class Block:
    parameters: tuple[Value, ...]
    nodes: list[Node]
    results: tuple[Value, ...]

    def walk(self) -> Iterator[Node]:
        """Every node, nested ones included, in source order."""
        for node in self.nodes:
            yield node
            for block in node.blocks:
                yield from block.walk()

    def reads(self) -> Iterator[Value]:
        """Every use of a value in this block or below it."""
        for node in self.nodes:
            yield from node.inputs
            for block in node.blocks:
                yield from block.reads()
        yield from self.results

    def outer_reads(self) -> list[Value]:
        """What it reads and does not define, constants included, in order of first use."""
        own = set(self.parameters)
        for node in self.walk():
            own.update(node.outputs, *(block.parameters for block in node.blocks))
        return [value for value in dict.fromkeys(self.reads()) if value not in own]


@dataclass(eq=False, slots=True)
class Program:
    """A function from a flat float vector to a float scalar or a flat float vector.

    `output_shape` is the result's shape as the user's function returned it. `notes` are sentences for
    the report, such as that a loop was unrolled.
    """

    name: str
    body: Block
    output_shape: Shape = ()
    notes: tuple[str, ...] = ()

    @property
    def x(self) -> Value:
        return self.body.parameters[0]

    @property
    def inputs(self) -> tuple[Value, ...]:
        """Data whose content is not known. Only a program that is exported has any."""
        return self.body.parameters[1:]

    @property
    def output(self) -> Value:
        return self.body.results[0]

    def data(self) -> list[Value]:
        """The constants that travel as data, in order of first use."""
        used = dict.fromkeys(self.body.reads())
        return [value for value in used if value.constant is not None and not value.literal]


def dtype_of(array: np.ndarray) -> DType:
    return "bool" if array.dtype.kind == "b" else "int" if array.dtype.kind in "iu" else "float"


def constant(data: Any, name: str | None = None, *, literal: bool = False) -> Value:
    """Wrap numbers as a value. An array is not copied if it has the right type already."""
    array = np.asarray(data)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"A program holds real numbers only, not numbers of type {array.dtype}.")
    dtype = dtype_of(array)
    return Value(array.shape, dtype, name, array.astype(NUMPY_TYPES[dtype], copy=False), literal)
