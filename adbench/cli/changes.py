"""The difference between two runs, as tables."""

from adbench.reports.content import Cell, Column, Digest, Table
from adbench.reports.diff import Change, Diff
from adbench.tables import formatting

# Enough of a hash to see that it changed.
_HASH_LENGTH = 12


def digest(diff: Diff) -> Digest:
    tables = [
        _rows(f"{operator}: {diff.before} -> {diff.after}", [r for r in diff.rows if r.operator == operator])
        for operator in dict.fromkeys(row.operator for row in diff.rows)
    ]
    notes = [
        f"{name}: {_shown(name, old)} -> {_shown(name, new)}" for name, (old, new) in diff.environment.items()
    ]
    warnings = [f"Warning: {warning}" for warning in diff.warnings]
    return Digest(tables, (notes or ["The environment is the same."]) + warnings, diff.answer)


def _rows(title: str, rows: list[Change]) -> Table:
    columns = [
        Column("backend", [Cell(row.backend) for row in rows]),
        Column("verdict", [_verdict(row) for row in rows]),
        Column(
            "before",
            [Cell(formatting.duration(r.seconds_before) if r.seconds_before else "") for r in rows],
            True,
        ),
        Column(
            "after",
            [Cell(formatting.duration(r.seconds_after) if r.seconds_after else "") for r in rows],
            True,
        ),
        Column("change", [_time(row) for row in rows]),
        Column("cause", [Cell(row.cause) for row in rows], spare=1),
    ]
    return Table(title, [column for column in columns if any(cell.text for cell in column.cells)])


def _verdict(row: Change) -> Cell:
    if row.verdict_before == row.verdict_after:
        return Cell(row.verdict_after)
    return Cell(f"{row.verdict_before or 'not run'} -> {row.verdict_after or 'not run'}", row.verdict_after)


def _time(row: Change) -> Cell:
    if row.time in ("", "same"):
        return Cell(row.time and "not significant", "quiet")
    return Cell(row.time_in_words, "wrong" if row.regression else "correct" if row.time == "faster" else "")


def _shown(name: str, value: str | None) -> str:
    return "absent" if value is None else value[:_HASH_LENGTH] if name.endswith("_hash") else value
