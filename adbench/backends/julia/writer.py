"""The statements of a Julia function, and how each value is spelled in them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np

from adbench.backends.julia.dialects import Dialect
from adbench.backends.julia.syntax import KEYWORDS, TYPES, Expr, call, literal, plus_one
from adbench.program.analysis import active
from adbench.program.graph import Program, Value
from adbench.program.naming import Names

NUMBER = "T"  # the type of any number that depends on x
# A longer expression gets a statement of its own. A broadcast gets more room, as that costs it an array.
_LONGEST, _LONGEST_BROADCAST = 80, 300


class Writer:
    """Holds back a temporary that is read once, and writes it where it is read.

    On a tape an array is one tracked array, or plain. Only an array that is written to is `loose`: it holds
    tracked numbers, and is packed when an operation reads the whole of it. Zygote's `Buffer` is loose too.
    """

    def __init__(self, program: Program, dialect: Dialect, reserved: Iterable[str]) -> None:
        self.dialect = dialect
        self.active = active(program)
        self.uses = Counter(program.body.reads())
        self.names = Names([*KEYWORDS, *reserved, NUMBER, "data"])
        self.lines: list[str] = []
        self.data: dict[str, np.ndarray] = {}
        self.inputs: tuple[str, ...] = ()
        self.loose: set[Value] = set()
        self.spelled: dict[Value, Expr] = {}  # values that are written out at every use
        self._fields = Names(KEYWORDS)
        self._stored: dict[tuple[Value, int], str] = {}
        self._held: dict[Value, Expr] = {}
        self._depth = 1

    def bind(self, value: Value) -> str:
        """Read an input from the data, if it is used, and give its field."""
        if not self.uses[value]:
            return ""
        field = self._fields.fresh(value.name or "c")
        self.line(f"{self.names[value]} = data.{field}")
        return field

    def line(self, text: str) -> None:
        self.lines.append("    " * self._depth + text)

    @contextmanager
    def indented(self) -> Iterator[None]:
        outer, self._held = self._held, {}
        self._depth += 1
        yield
        self._depth -= 1
        self._held = outer

    def tracked(self, *values: Value) -> bool:
        return self.dialect.records and not self.active.isdisjoint(values)

    def element(self, value: Value) -> str:
        return NUMBER if value in self.active else TYPES[value.dtype]

    def read(self, value: Value, *, loose: bool = False) -> Expr:
        if value.constant is not None:
            return self._constant(value, 0)
        found = self.spelled.get(value) or self._held.pop(value, None) or Expr(self.names[value])
        return call("pack", found) if value in self.loose and not loose else found

    def position(self, value: Value) -> Expr:
        """An index input, counting from one."""
        if value.constant is not None:
            return self._constant(value, 1)
        return plus_one(self.read(value), dotted=bool(value.shape))

    def define(self, value: Value, expression: Expr, *, nearby: bool) -> None:
        """`nearby` says that the block that makes `value` reads it, and no nested one."""
        short = len(expression.text) <= (
            _LONGEST_BROADCAST if expression.dotted and not self.dialect.records else _LONGEST
        )
        if nearby and short and self.uses[value] == 1 and value.name is None:
            self._held[value] = expression
        else:
            self.line(f"{self.names[value]} = {expression}")

    def apart(self, expression: Expr, hint: str = "v") -> Expr:
        """Evaluate `expression` here, once."""
        name = self.names.fresh(hint)
        self.line(f"{name} = {expression}")
        return Expr(name)

    def before_changing(self, name: str) -> None:
        """Write out what is held back and reads `name`, while that still has its old contents."""
        for value, expression in list(self._held.items()):
            if expression.mentions(name):
                self.line(f"{self.names[value]} = {self._held.pop(value)}")

    def _constant(self, value: Value, offset: int) -> Expr:
        assert value.constant is not None
        if not value.shape and (value.literal or offset):
            return literal(value.constant.item() + offset if offset else value.constant.item())
        if (value, offset) not in self._stored:
            field = self._stored[value, offset] = self._fields.fresh(value.name or "c")
            self.data[field] = value.constant + offset if offset else value.constant
        return Expr(f"data.{self._stored[value, offset]}")
