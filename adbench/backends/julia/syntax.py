"""Julia expressions as text, with no more parentheses than they need."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

_KEYWORDS = (
    "abstract baremodule begin break catch ccall cglobal const continue do else elseif end export false "
    "finally for function global if import in isa let local macro module mutable outer primitive public "
    "quote return struct true try type using where while"
)
KEYWORDS = frozenset(_KEYWORDS.split())
TYPES = {"float": "Float64", "int": "Int", "bool": "Bool"}


class Rank(IntEnum):
    """How tightly an expression holds together."""

    COMPARISON = 1
    SUM = 2
    PRODUCT = 3
    SIGN = 4
    POWER = 5
    ATOM = 6


@dataclass(frozen=True)
class Expr:
    """`dotted` is a broadcast, which Julia fuses with one around it. `mapped` is the `f, a` of `f.(a)`."""

    text: str
    rank: Rank = Rank.ATOM
    dotted: bool = False
    mapped: str | None = None

    def __str__(self) -> str:
        return self.text

    def at_least(self, rank: int) -> str:
        return self.text if self.rank >= rank else f"({self.text})"

    def mentions(self, name: str) -> bool:
        return name in identifiers(self.text)


def identifiers(text: str) -> set[str]:
    """The names in `text`, without those of fields."""
    return set(re.findall(r"(?<![\w.])[A-Za-z]\w*", text))


def literal(number: Any) -> Expr:
    if isinstance(number, bool):
        return Expr(str(number).lower())
    text = repr(number) if math.isfinite(number) else repr(number).replace("inf", "Inf").replace("nan", "NaN")
    return Expr(text, Rank.SIGN if text.startswith("-") else Rank.ATOM)


def quoted(text: str) -> str:
    """A string literal in which no character of `text` can act as code."""
    return '"' + re.sub(r"[^\w ./-]", lambda found: f"\\U{ord(found[0]):08x}", text, flags=re.ASCII) + '"'


def listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def tuple_of(items: Iterable[object]) -> str:
    items = list(items)
    return f"({items[0]},)" if len(items) == 1 else f"({listed(items)})"


def named_tuple(fields: Mapping[str, str]) -> str:
    """The names may be any text."""
    if all(re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) and name not in KEYWORDS for name in fields):
        return f"(; {listed(f'{name} = {item}' for name, item in fields.items())})"
    symbols = tuple_of(f"Symbol({quoted(name)})" for name in fields)
    return f"NamedTuple{{{symbols}}}({tuple_of(fields.values())})"


def call(function: object, *arguments: object, dotted: bool = False) -> Expr:
    inside = listed(arguments)
    if not dotted:
        return Expr(f"{function}({inside})")
    mapped = f"{function}, {inside}" if len(arguments) == 1 else None
    return Expr(f"{function}.({inside})", dotted=True, mapped=mapped)


def infix(left: Expr, symbol: str, right: Expr, rank: Rank, *, dotted: bool = False) -> Expr:
    chains = rank in (Rank.SUM, Rank.PRODUCT)
    sign = f" .{symbol} " if dotted else symbol if symbol == "^" else f" {symbol} "
    return Expr(
        f"{left.at_least(rank if chains else rank + 1)}{sign}{right.at_least(rank + 1)}", rank, dotted
    )


def prefix(symbol: str, operand: Expr, *, dotted: bool = False) -> Expr:
    text = f"{'.' * dotted}{symbol}{operand.at_least(Rank.POWER)}"
    return Expr(text, Rank.SUM if dotted else Rank.SIGN, dotted)


def plus_one(position: Expr, *, dotted: bool) -> Expr:
    """A position that counts from zero, as one that counts from one."""
    found = re.fullmatch(r"(.*) ([+-]) (\d+)", position.text) if position.rank == Rank.SUM else None
    if found is None:
        return infix(position, "+", Expr("1"), Rank.SUM, dotted=dotted)
    return shifted(found[1], int(found[2] + found[3]) + 1)


def shifted(terms: str, offset: int) -> Expr:
    if not offset:
        return Expr(terms, Rank.ATOM if terms.isidentifier() else Rank.SUM)
    return Expr(f"{terms} {'+-'[offset < 0]} {abs(offset)}", Rank.SUM)
