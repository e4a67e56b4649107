"""The record that grows while the user's function runs on tracers."""

import sys
import warnings
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from types import FrameType, ModuleType
from typing import Any, NoReturn, Protocol

import numpy as np

from adbench.errors import UntranslatableError
from adbench.frontends.numpy.signs import Signs
from adbench.frontends.origin import current_source, refusal
from adbench.program.builder import Builder
from adbench.program.graph import Block, Node, Source, Value

# Loops are recorded step by step before they are folded, at about a kilobyte per operation.
MAX_OPERATIONS = 4_000_000


class Slot(Protocol):
    """A piece of mutable state that a branch or a loop may change."""

    @property
    def key(self) -> Hashable: ...

    def save(self) -> Any:
        """What `restore` needs to put the present state back. Records no operation."""

    def restore(self, saved: Any) -> None: ...

    def read(self) -> Any: ...

    def write(self, item: Any) -> None: ...


@dataclass(eq=False)
class Loop:
    """A Python loop that ran: `marks` are the positions in the scope's nodes between its steps."""

    source: Source | None
    marks: list[int] = field(default_factory=list)


@dataclass(eq=False)
class Scope:
    """The whole function, one arm of a branch, or one block of a `while` on the parameters."""

    frame: FrameType | None = None
    nodes: list[Node] = field(default_factory=list)
    loops: list[Loop] = field(default_factory=list)
    journal: dict[Hashable, tuple[Slot, Any]] = field(default_factory=dict)
    list_starts: dict[int, int] = field(default_factory=dict)  # by id: a list's length on first append
    irreversible: str = ""  # a change made here that cannot be taken back
    open: bool = True

    def undo(self) -> list[tuple[Slot, Any]]:
        """Take back the changes made in this scope, and return the state that they had led to."""
        reached = [(slot, slot.save()) for slot, _ in self.journal.values()]
        for slot, saved in reversed(self.journal.values()):
            slot.restore(saved)
        self.journal = {}
        return reached


class Trace(Builder):
    def __init__(
        self,
        x: Value | None = None,
        whole_writes: frozenset[Source | None] = frozenset(),
        hooks: ModuleType | None = None,
    ) -> None:
        super().__init__()
        self.hooks = hooks  # what rewritten functions call
        self.signs = Signs(x)
        self.root = self.scope = Scope()
        self._outer: list[Scope] = []
        self.loops: dict[Block, list[Loop]] = {}
        self.running: list[Loop] = []
        # Loops in which an assignment makes a new array, because they did not fold element by element.
        self.whole_writes = whole_writes
        self.writes = 0  # to parts of arrays, inside loops
        self.notes: dict[str, None] = {}
        self.doubts: dict[str, None] = {}
        self.has_python_floats = False  # whether a parameter has become one, which float32 data would round
        self.shortened = ""  # the refusal, if NumPy turns out to have rounded a parameter so
        self.shadows: dict[int, Any] = {}  # by id: the tracers that stand for NumPy arrays written into
        # By id: an object, and what stands for it since it came to depend on the parameters.
        self.replaced: dict[int, tuple[Any, Any]] = {}
        self.data_ids: set[int] = set()
        self.failures: dict[type, Any] = {}  # when each exception would have been raised
        self.attempts = 0  # open `try` blocks
        self.strict_operations = 0  # recorded in them while NumPy was set to raise on overflow or NaN
        self.is_strict = False  # whether it was so before the function was called
        self.calling: list[Any] = []  # library functions that are running without a translation
        self.refusal: UntranslatableError | None = None  # kept, in case the user's `except` swallows it
        self._operations = 0
        self._entry: FrameType | None = None

    @contextmanager
    def active(self) -> Iterator[None]:
        """Record until the block ends, then leave the user's objects as they were."""
        token = _CURRENT.set(self)
        self._entry = sys._getframe(2)
        try:
            yield
        finally:
            for scope in (self.scope, *reversed(self._outer)):
                scope.undo()
            _CURRENT.reset(token)

    def source(self) -> Source | None:
        return current_source(self._entry)

    def latest_nodes(self) -> Iterator[Node]:
        """The nodes whose results can be read here, from the last one back."""
        for scope in (self.scope, *reversed(self._outer)):
            yield from reversed(scope.nodes)

    def meet_short_floats(self, dtype: object, may_round: bool) -> None:
        """Note where such data meets the parameters. Only a difference in values shows that it mattered."""
        instead = (
            "It rounds the parameters, and backends work in float64. Convert the data with .astype(float)."
        )
        if not self.shortened:
            message = str(refusal(f"Arithmetic in {dtype}", instead, self.source()))
            self.doubts[message], self.shortened = None, message if may_round else ""

    def enter(self, scope: Scope) -> Scope:
        self._outer.append(self.scope)
        self.scope, scope.open = scope, True
        return scope

    def require_in(self, scope: Scope) -> None:
        if scope is not self.scope:
            refuse("An exception that leaves a branch on the parameters", "Test for the case with `if`.")

    def leave(self, scope: Scope) -> None:
        self.require_in(scope)
        self.scope, scope.open = self._outer.pop(), False

    def block(self, scope: Scope, parameters: tuple[Value, ...], results: tuple[Value, ...]) -> Block:
        block = Block(parameters, scope.nodes, results)
        self.loops[block] = scope.loops
        return block

    def require_reversible(self, scope: Scope) -> None:
        if scope.irreversible:
            refuse(
                f"{scope.irreversible}, inside a branch or loop on the parameters,",
                "Do it before the branch, or use an array and an index.",
            )

    def touch(self, slot: Slot) -> None:
        """Call before a change, so that it can be taken back."""
        if slot.key not in self.scope.journal:
            self.scope.journal[slot.key] = (slot, slot.save())

    def add(self, node: Node) -> Node:
        self._operations += 1
        if self._operations > MAX_OPERATIONS:
            refuse(
                f"A function of more than {MAX_OPERATIONS:,} operations",
                "Write its longest loop with array operations.",
            )
        if self.attempts and (self.is_strict or raises_on_floating_point()):
            self.strict_operations += 1
        self.scope.nodes.append(node)
        if not node.blocks:
            self.signs.pending.append(node)
        return node


def raises_on_floating_point() -> bool:
    is_error = [action for action, *_ in warnings.filters[:1]] == ["error"]
    return is_error or "raise" in np.geterr().values()


_CURRENT: ContextVar[Trace] = ContextVar("trace")


def current() -> Trace:
    try:
        return _CURRENT.get()
    except LookupError:
        raise UntranslatableError(
            "A value that depends on the parameters was used in another thread, or after the function "
            "returned. Compute the result in one thread, and keep nothing between calls."
        ) from None


def refuse(construct: str, instead: str) -> NoReturn:
    """Stop at the user's current line. `construct` starts a sentence, and `instead` is a whole one."""
    trace = current()
    error = refusal(construct, instead, trace.source())
    trace.refusal = trace.refusal or error
    raise error


def doubt(construct: str, instead: str) -> None:
    """Like `refuse`, but only if the program turns out to differ from the function."""
    trace = current()
    trace.doubts[str(refusal(construct, instead, trace.source()))] = None


def note(sentence: str) -> None:
    """Add a sentence to the report."""
    current().notes[sentence] = None
