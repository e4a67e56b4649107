"""Many runs side by side: a row for each run and operator, and a column for each backend."""

import re
from collections import Counter
from typing import Any

import pandas as pd

from adbench.reports import content
from adbench.reports.content import Cell, Column, Digest, Table
from adbench.tables import formatting
from adbench.tables.result import Result

LEGEND = "* marks the fastest correct backend of a row, or each of a tie."
# A number that stands alone, unlike that in a name such as `chunk=2`.
_FIGURE = re.compile(r"(?<!\S)\d[\d.,]*")


def table(title: str, summary: pd.DataFrame, keys: dict[str, str]) -> Table:
    """`summary` has a `run` column. `keys` maps a heading to the column that it shows for each run."""
    if summary.groupby("run")["operator"].nunique().max() > 1:
        keys = keys | {"operator": "operator"}
    groups = [rows for _, rows in summary.groupby(["run", "operator"], sort=False)]
    cells = [_cells(list(rows.itertuples(index=False))) for rows in groups]
    columns = [Column(name, [Cell(str(rows[key].iloc[0])) for rows in groups]) for name, key in keys.items()]
    columns += [
        Column(backend, [row.get(backend, Cell("")) for row in cells], numeric=True)
        for backend in dict.fromkeys(summary["backend"])
    ]
    return Table(title, columns)


def digest(results: list[Result], notes: list[str]) -> Digest:
    """The runs of several problems, with one table for each operator."""
    if not results:
        return Digest([], notes, "No problem could be run.")
    summary = pd.concat([result.summary.assign(run=result.run["id"]) for result in results])
    tables = [
        table(f"{operator}: time per call", rows, {"problem": "problem"})
        for operator, rows in summary.groupby("operator", sort=False)
    ]
    said = gathered({result.run["problem"]: warnings(result) for result in results})
    return Digest(tables, [LEGEND, *said, *notes], _answer(results))


def warnings(result: Result) -> list[str]:
    """What must not be lost when a run shrinks to one row: its faults and its notes."""
    return [f"{fault.title}." for fault in content.faults(result)] + content.notes(result)


def gathered(said: dict[str, list[str]]) -> list[str]:
    """The sentences of several runs, each once, followed by the labels of its runs.

    Of those that differ only in their figures, the first stands for the rest.
    """
    kinds: dict[str, dict[str, str]] = {}
    for label, sentences in said.items():
        for sentence in sentences:
            kinds.setdefault(_FIGURE.sub("", sentence), {}).setdefault(label, sentence)
    lines = []
    for runs in kinds.values():
        first = next(iter(runs.values()))
        same = [label for label, sentence in runs.items() if sentence == first]
        alike = "; ".join(label for label in runs if label not in same)
        if len(runs) == len(said) > 2 and alike:
            same, alike = same[:1], "every other run"
        where = "every run" if len(same) == len(said) else "; ".join(same)
        lines.append(f"{first} ({where}{f', and likewise {alike}' if alike else ''})")
    return lines


def _cells(rows: list[Any]) -> dict[str, Cell]:
    best = {row.backend for row in content.leaders(rows)}
    return {
        row.backend: Cell(f"*{formatting.duration(row.seconds)}", "best")
        if row.backend in best
        else Cell(formatting.duration(row.seconds) or row.verdict)
        if row.verdict == "correct"
        else Cell(row.verdict, row.verdict)
        for row in rows
    }


def _answer(results: list[Result]) -> str:
    groups = [rows for result in results for rows in content.by_operator(result.summary).values()]
    wins = Counter(row.backend for rows in groups for row in content.leaders(rows))
    counts = [f"{backend} in {count}" for backend, count in wins.most_common()]
    if without := sum(not content.leaders(rows) for rows in groups):
        counts.append(f"none in {without}")
    over = formatting.counted(len(groups), "row")
    return f"Fastest correct backend over {over}, ties included: {', '.join(counts)}."
