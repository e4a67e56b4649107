"""What a report says, in plain text. The terminal, Markdown and HTML reports only lay it out."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from adbench.tables import formatting
from adbench.tables.columns import VERDICTS
from adbench.tables.result import Result

# Enough of a point to paste into `--at`. Longer ones are left to points.csv.
_LONGEST_POINT = 12
_SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z])")
_ERROR = "error/tol"
_CHECK_COLUMNS = ("backend", "verdict", _ERROR, "cause")


@dataclass(frozen=True)
class Cell:
    text: str
    tone: str = ""  # a verdict, "best" or "quiet"


@dataclass(frozen=True)
class Column:
    title: str
    cells: list[Cell]
    numeric: bool = False
    spare: int = 0  # where room is short, the column with the highest number goes first; 0 always stays
    prose: bool = False  # a last column that a terminal may cut short

    @property
    def minor(self) -> bool:
        """Whether a terminal shows it only when asked to be verbose."""
        return self.title in ("primal", "memory", "allocated")


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[Column]

    @property
    def rows(self) -> list[list[tuple[Column, Cell]]]:
        return [list(zip(self.columns, cells)) for cells in zip(*(c.cells for c in self.columns))]


@dataclass(frozen=True)
class Digest:
    """A short report on several runs."""

    tables: list[Table]
    notes: list[str]
    answer: str
    findings: list[str] = field(default_factory=list)  # what matters next after the answer


@dataclass
class Fault:
    """Rows that are not correct for one reason. `details` maps each explanation to its backends."""

    verdict: str
    cause: str
    place: str
    excerpt: str
    fix: str
    operators: list[str] = field(default_factory=list)
    backends: list[str] = field(default_factory=list)
    details: dict[str, list[str]] = field(default_factory=dict)
    points: dict[str, str] = field(default_factory=dict)

    @property
    def title(self) -> str:
        where = f" for {formatting.listing(self.operators)}" if self.operators else ""
        cause = f" ({self.cause})" if self.cause and self.cause != self.verdict else ""
        return f"{formatting.listing(self.backends)}: {self.verdict}{where}{cause}"

    @property
    def explanations(self) -> list[str]:
        """Each distinct detail, led by its backends unless it holds for all or names them itself."""
        return [
            detail
            if len(self.details) == 1 or all(name in detail for name in names)
            else f"{formatting.listing(names)}: {detail}"
            for detail, names in self.details.items()
        ]


def heading(result: Result) -> str:
    return f"{result.run['problem']}, {extent(result)}"


def extent(result: Result) -> str:
    """The problem's sizes and its number of parameters."""
    sizes = [f"{name}={value}" for name, value in result.run.get("sizes", {}).items()]
    return ", ".join([*sizes, formatting.counted(result.run["dim"], "parameter")])


def by_operator(summary: pd.DataFrame) -> dict[str, list[Any]]:
    """Each operator's rows: the correct ones first, and the faster first within a verdict."""
    groups: dict[str, list[Any]] = {}
    for row in summary.itertuples(index=False):
        groups.setdefault(row.operator, []).append(row)
    for rows in groups.values():
        rows.sort(key=lambda row: (VERDICTS.index(row.verdict), _or_last(row.rank), _or_last(row.seconds)))
    return groups


def timed(rows: list[Any]) -> list[Any]:
    return [row for row in rows if 0 < row.seconds < math.inf]


def leaders(rows: list[Any]) -> list[Any]:
    """The best ranked of the correct rows: more than one in a tie."""
    correct = [row for row in timed(rows) if row.verdict == "correct"]
    best = min((_or_last(row.rank) for row in correct), default=math.inf)
    return [row for row in correct if row.rank == best]


def tables(result: Result) -> list[Table]:
    calls = result.run["settings"].get("calls")
    found = [_table(operator, rows, calls) for operator, rows in by_operator(result.summary).items()]
    if result.run["command"] == "check":
        return [Table(each.title, [c for c in each.columns if c.title in _CHECK_COLUMNS]) for each in found]
    return found


def faults(result: Result) -> list[Fault]:
    groups = by_operator(result.summary)
    rows = [row for group in groups.values() for row in group if row.verdict != "correct"]
    found: dict[tuple[str, ...], Fault] = {}
    for row in sorted(rows, key=lambda row: (row.verdict != "wrong", row.verdict != "failed")):
        place = row.file if math.isnan(row.line) else f"{row.file}:{row.line:.0f}"
        fresh = Fault(row.verdict, row.cause, place, result.excerpts.get(place, "").strip(), row.fix)
        # A missing runtime is the same news for every operator.
        operator = row.operator if len(groups) > 1 and row.verdict != "unavailable" else ""
        fault = found.setdefault((row.verdict, row.cause, place, row.fix, operator), fresh)
        _add(fault.backends, row.backend)
        if operator:
            _add(fault.operators, operator)
        if detail := _without_repeats(row.detail, fault):
            _add(fault.details.setdefault(detail, []), row.backend)
        if row.point and row.point not in fault.points:
            fault.points[row.point] = _coordinates(result.points, row.point)
    return list(found.values())


def notes(result: Result) -> list[str]:
    return [*_limits(result), *dict.fromkeys(result.run.get("notes", ()))]


def _limits(result: Result) -> list[str]:
    """What is said of the correct rows: faults that start further out than a fit goes."""
    return remarks(result, "detail", "correct")


def remarks(result: Result, column: str, verdict: str = "") -> list[str]:
    """Each sentence of a summary column once, led by the rows that it is about unless that is all of them."""
    rows = list(result.summary.itertuples(index=False))
    several = len({row.operator for row in rows}) > 1
    about: dict[str, list[Any]] = {}
    for row in (row for row in rows if verdict in ("", row.verdict)):
        for sentence in filter(None, _SENTENCE_END.split(getattr(row, column))):
            about.setdefault(sentence, []).append(row)
    said: dict[str, list[str]] = {}
    for sentence, some in about.items():
        said.setdefault("" if 1 < len(some) == len(rows) else _who(some, several), []).append(sentence)
    return [f"{who}: " * bool(who) + " ".join(sentences) for who, sentences in said.items()]


def facts(data: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Nested data, such as the environment, as pairs like ("machine.cpu", "...")."""
    for key, value in data.items():
        if isinstance(value, Mapping):
            yield from facts(value, f"{prefix}{key}.")
        elif value is not None:
            yield (
                f"{prefix}{key}",
                ", ".join(map(str, value)) if isinstance(value, list | tuple) else str(value),
            )


def _who(rows: list[Any], with_operators: bool) -> str:
    if not with_operators:
        return formatting.listing(row.backend for row in rows)
    backends: dict[str, list[str]] = {}
    for backend in dict.fromkeys(row.backend for row in rows):
        operators = ", ".join(row.operator for row in rows if row.backend == backend)
        backends.setdefault(operators, []).append(backend)
    return ", ".join(f"{formatting.listing(names)} ({operators})" for operators, names in backends.items())


def _table(operator: str, rows: list[Any], calls: int | None) -> Table:
    first = leaders(rows)
    best = min((cost(row, calls) for row in first), default=math.nan)

    def figures(title: str, texts: list[str], spare: int = 0) -> Column:
        tones = ["" if row.verdict == "correct" else "quiet" for row in rows]
        return Column(title, list(map(Cell, texts, tones)), True, spare)

    def standing(row: Any) -> str:
        if any(row is leader for leader in first):
            return "tie" if len(first) > 1 else "fastest"
        return formatting.ratio(cost(row, calls) / best)

    columns = [
        Column(
            "backend", [Cell(row.backend, "best" if any(row is r for r in first) else "") for row in rows]
        ),
        Column("verdict", [Cell(row.verdict, row.verdict) for row in rows]),
        figures("per call", [formatting.duration(row.seconds) for row in rows]),
        figures(
            "total", [formatting.duration(cost(row, calls)) if calls is not None else "" for row in rows]
        ),
        figures("relative", [standing(row) for row in rows]),
        figures("95%", [_interval(row) if calls is None else "" for row in rows], 2),
        figures("prepare", [formatting.duration(row.prepare_seconds) for row in rows], 1),
        figures("primal", [formatting.duration(row.primal_seconds) for row in rows], 6),
        figures("memory", [formatting.size(row.peak_memory_bytes) for row in rows], 4),
        figures("allocated", [formatting.size(row.allocated_bytes) for row in rows], 8),
        figures("gc", [f"{row.gc_fraction:.0%}" if row.gc_fraction >= 0.005 else "" for row in rows], 7),
        figures(_ERROR, [formatting.error(row.error_over_tolerance) for row in rows], 3),
        Column("cause", [Cell(row.cause) for row in rows], spare=5),
    ]
    return Table(operator, [column for column in columns if any(cell.text for cell in column.cells)])


def cost(row: Any, calls: int | None) -> float:
    return row.seconds if calls is None else row.prepare_seconds + calls * row.seconds


def _interval(row: Any) -> str:
    """The half-width of the 95% interval of the row's ratio to the fastest."""
    if not row.relative_high > row.relative_low:
        return ""
    return f"±{math.ceil(round(100 * (row.relative_high / row.relative - 1), 6))}%"


def _without_repeats(detail: str, fault: Fault) -> str:
    """A detail stands alone in the tables. A report gives its source line and its fix places of their own."""
    line = fault.place.rpartition(":")[2]
    detail = detail.strip().replace(f"{fault.place} (`{fault.excerpt}`)", f"line {line}")
    if (fix := fault.fix.strip()) and detail.endswith(fix):
        detail = detail.removesuffix(fix).rstrip().removesuffix("Fix:").rstrip()
    return detail


def _coordinates(points: pd.DataFrame, point: str) -> str:
    values = points.loc[points["point"] == point, "value"].tolist()
    return ",".join(map(repr, values)) if len(values) <= _LONGEST_POINT else ""


def _add(names: list[str], name: str) -> None:
    if name not in names:
        names.append(name)


def _or_last(value: float) -> float:
    return math.inf if math.isnan(value) else value
