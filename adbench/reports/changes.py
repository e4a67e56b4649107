"""The difference between two runs, as tables and as a page."""

import dataclasses

from adbench.reports import content
from adbench.reports.content import Cell, Column, Digest, Table
from adbench.reports.diff import Change, Diff
from adbench.tables import formatting
from adbench.tables.result import Result

# Enough of a hash to see that it changed.
_HASH_LENGTH = 12


def digest(diff: Diff) -> Digest:
    tables = [
        _rows(f"{operator}: {diff.before} -> {diff.after}", rows)
        for operator, rows in _operators(diff).items()
    ]
    notes = [
        f"{name}: {_shown(name, old)} -> {_shown(name, new)}" for name, (old, new) in diff.environment.items()
    ]
    warnings = [f"Warning: {warning}" for warning in diff.warnings]
    return Digest(tables, (notes or ["The environment is the same."]) + warnings, diff.answer)


def page(diff: Diff, before: Result, after: Result) -> str:
    # Imported here, since a terminal has no need of the plotting library.
    from adbench.reports import html, plots

    svgs = {}
    for operator, rows in _operators(diff).items():
        if times := {
            row.backend: (row.seconds_before or 0, row.seconds_after or 0) for row in rows if row.time
        }:
            svgs[f"The {operator}: a ring is before, and a dot after."] = plots.before_and_after(times)
    shown = dataclasses.replace(
        digest(diff),
        tables=[_rows(operator, rows) for operator, rows in _operators(diff).items()],
        findings=[
            f"{when}: {content.heading(result)}, run {result.run['id']}. {result.answer}"
            for when, result in (("Before", before), ("After", after))
        ],
    )
    title = " and ".join(dict.fromkeys(result.run["problem"] for result in (before, after)))
    mood = "wrong" if diff.exit_status else "mixed" if diff.function else "correct"
    return html.render_digest(shown, "diff", title, mood, svgs)


def _operators(diff: Diff) -> dict[str, list[Change]]:
    return {each.operator: [row for row in diff.rows if row.operator == each.operator] for each in diff.rows}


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
