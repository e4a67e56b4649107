"""Python expressions as text, with parentheses only where they are needed."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from adbench.program.graph import Value
from adbench.program.primitives import Key, fill_key

# Python's precedences, loosest first.
CHOICE, OR, AND, NOT, COMPARISON, BIT_OR, BIT_XOR, BIT_AND, SUM, PRODUCT, UNARY, POWER, ATOM = range(13)

_BINARY = {
    "or": OR,
    "and": AND,
    **dict.fromkeys(("<", "<=", ">", ">=", "==", "!="), COMPARISON),
    "|": BIT_OR,
    "^": BIT_XOR,
    "&": BIT_AND,
    **dict.fromkeys(("+", "-"), SUM),
    **dict.fromkeys(("*", "/", "//", "%", "@"), PRODUCT),
    "**": POWER,
}


@dataclass(frozen=True)
class Expr:
    """`value` is what it computes. It is `plain` if that is a Python number, not a library's array."""

    text: str
    precedence: int = ATOM
    value: Value | None = None
    plain: bool = False

    def __str__(self) -> str:
        return self.text

    def at_least(self, precedence: int) -> str:
        return self.text if self.precedence >= precedence else f"({self.text})"

    @property
    def shape(self) -> tuple[int, ...]:
        assert self.value is not None
        return self.value.shape

    @property
    def constant(self) -> Any:
        """The number, if it is a scalar that is known before the function runs."""
        known = self.value is not None and self.value.constant is not None and not self.value.shape
        return self.value.constant.item() if known else None  # type: ignore[union-attr]


# One row of an emitter's table: (*operands, **the node's params) -> the expression.
Row = Callable[..., Expr]


def literal(number: float) -> Expr:
    if isinstance(number, float) and not math.isfinite(number):
        text = "math.nan" if math.isnan(number) else "math.inf" if number > 0 else "-math.inf"
    else:
        text = repr(number)
    return Expr(text, UNARY if text.startswith("-") else ATOM)


def joined(parts: Iterable[Any]) -> str:
    return ", ".join(map(str, parts))


def packed(parts: Iterable[Any]) -> str:
    """One thing as itself, and any other number of them as a tuple."""
    parts = list(parts)
    return str(parts[0]) if len(parts) == 1 else f"({joined(parts)})"


def call(function: str, *arguments: Any, **keywords: Any) -> Expr:
    return Expr(f"{function}({joined([*arguments, *(f'{key}={value}' for key, value in keywords.items())])})")


def member(array: Expr, name: str) -> str:
    return f"{array.at_least(ATOM)}.{name}"


def function(name: str, **fixed: Any) -> Row:
    return lambda *operands, **params: call(name, *operands, **params, **fixed)


def functions(module: str, names: str) -> dict[str, Row]:
    """A row for each name. `ours:theirs` stands where the library's name is another."""
    pairs = (name.split(":") for name in names.split())
    return {pair[0]: function(f"{module}.{pair[-1]}") for pair in pairs}


def infix(symbol: str) -> Row:
    precedence = _BINARY[symbol]
    # Powers group from the right, and comparisons would chain.
    left = precedence + (precedence in (POWER, COMPARISON))
    right = UNARY if precedence == POWER else precedence + 1
    return lambda a, b: Expr(f"{a.at_least(left)} {symbol} {b.at_least(right)}", precedence)


def subscript(shape: tuple[int, ...], key: Key, indices: Iterable[Expr]) -> str:
    """What stands between the brackets."""
    entries = [
        _slice(entry, size) if isinstance(entry, slice) else str(entry)
        for entry, size in zip(fill_key(key, indices), shape)
    ]
    while len(entries) > 1 and entries[-1] == ":":
        entries.pop()
    return joined(entries)


def _slice(entry: slice, size: int) -> str:
    bounds = f"{entry.start or ''}:{entry.stop if entry.stop < size else ''}"
    return bounds if entry.step == 1 else f"{bounds}:{entry.step}"


def index(array: Expr, *indices: Expr, key: Key) -> Expr:
    return Expr(f"{array.at_least(ATOM)}[{subscript(array.shape, key, indices)}]")


def axes(array: Expr, axis: tuple[int, ...], keyword: str) -> dict[str, Any]:
    """A reduction's keyword, left out where it reduces everything."""
    return {} if len(axis) == len(array.shape) else {keyword: packed(axis)}


# Written alike for Python's numbers and for every array library.
ARITHMETIC: dict[str, Row] = {
    "add": infix("+"),
    "subtract": infix("-"),
    "multiply": infix("*"),
    "divide": infix("/"),
    "remainder": infix("%"),
    "floor_divide": infix("//"),
    "negative": lambda a: Expr(f"-{a.at_least(POWER)}", UNARY),
    "integer_power": lambda a, exponent: infix("**")(a, literal(exponent)),
    "less": infix("<"),
    "less_equal": infix("<="),
    "greater": infix(">"),
    "greater_equal": infix(">="),
    "equal": infix("=="),
    "not_equal": infix("!="),
    "logical_and": infix("&"),
    "logical_or": infix("|"),
    "logical_xor": infix("^"),
}

# Written alike for every array library.
ARRAY_SYNTAX: dict[str, Row] = {
    **ARITHMETIC,
    "logical_not": lambda a: Expr(f"~{a.at_least(POWER)}", UNARY),
    "matmul": infix("@"),
    "index": index,
    "reshape": lambda a, shape: call(member(a, "reshape"), *(shape or [()])),
}
