"""What a file of operations gives the emitter. `catalog` lists those files."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from adbench.backends.julia.dialects import Dialect
from adbench.backends.julia.syntax import Expr, Rank, call
from adbench.backends.julia.writer import Writer
from adbench.program.graph import Block, Node, Shape, Value


@dataclass(frozen=True)
class Site:
    """A node and its operands. Positions among them count from one already."""

    node: Node
    operands: Sequence[Expr]
    active: bool  # whether an operand carries a derivative
    element: str  # the type of the result's entries
    dialect: Dialect

    @property
    def tracked(self) -> bool:
        """Whether ReverseDiff records it."""
        return self.active and self.dialect.records

    @property
    def first(self) -> Expr:
        return self.operands[0]

    @property
    def given(self) -> Shape:
        return self.node.inputs[0].shape

    @property
    def shape(self) -> Shape:
        return self.node.outputs[0].shape

    @property
    def dims(self) -> int:
        return int(self.node.params["axis"]) + 1


class Statements(Protocol):
    """The writer of one block."""

    out: Writer

    def nested(self, block: Block) -> "Statements":
        """The writer of a block inside this one."""

    def write(self) -> None:
        """Write the block's nodes. `out.read` then gives its results."""

    def result(self, value: Value, target: Value) -> Expr:
        """`value` in the type of the variable `target`."""


Rule = Callable[[Site], Expr]
Statement = Callable[[Statements, Node], None]


@dataclass(frozen=True)
class Limit:
    """Operations that some libraries cannot differentiate, in the inputs from `start` to `stop`."""

    ops: str
    libraries: str
    reason: str
    start: int = 0
    stop: int | None = None


@dataclass(frozen=True)
class Family:
    """Operations that belong together. Lists of names are separated by spaces.

    A rule spells a node as one expression. A statement writes lines, which must assign the node's outputs.
    `imports` says where each name that they use comes from. Each of `helpers` is a Julia file that holds one
    module of the file's name, which `imports` lists as ".Name". Its text goes into the source that calls it.
    The family is unsupported on any library but `libraries`.
    """

    rules: Mapping[str, Rule] = field(default_factory=dict)
    statements: Mapping[str, Statement] = field(default_factory=dict)
    imports: Mapping[str, str] = field(default_factory=dict)
    helpers: Sequence[Path] = ()
    limits: Sequence[Limit] = ()
    libraries: str = "ForwardDiff ReverseDiff"


def function(name: str) -> Rule:
    return lambda site: call(name, *site.operands)


def reshaped(array: Expr, given: Shape, shape: Shape) -> Expr:
    """The same entries in NumPy's order, in another shape."""
    if given == shape:
        return array
    if not given:
        return call("fill", array, *shape)
    if not shape:
        return Expr(f"{array.at_least(Rank.ATOM)}[1]")
    if [size for size in given if size > 1] != [size for size in shape if size > 1]:
        return call("reshape_rows", array, *shape)
    return call("vec", array) if len(shape) == 1 else call("reshape", array, *shape)


def aligned(array: Expr, given: Shape, ndim: int) -> Expr:
    """NumPy's broadcasting lines up the last axes, and Julia's the first."""
    if all(size == 1 for size in given):
        return array
    return reshaped(array, given, (1,) * (ndim - len(given)) + given)
