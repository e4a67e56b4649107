"""Tells rows of totals and means from rows of data."""

import re
from typing import Any

import numpy as np

from adbench.errors import InputError
from adbench.problem.datafiles.grid import Grid
from adbench.problem.datafiles.reading import places
from adbench.problem.datafiles.spelling import readings

# Each column's values, by its position and name.
Columns = dict[tuple[int, Any], Any]

_TOTAL_WORDS = "(?:grand |sub-?)?totals?|sum|summe|gesamt|insgesamt|totale|totaal|somme|suma|итого|合计|合計"
_TOTAL = f"(?i)^(?:{_TOTAL_WORDS}):?$"
_TOTAL_OR_MEAN = f"(?i)^(?:{_TOTAL_WORDS}|mean|average|avg|mittelwert|moyenne):?$"


def suspects(grid: Grid, rows: np.ndarray) -> np.ndarray:
    """Labelled rows that close the table or stand alone. A label that keeps coming back is a category."""
    labelled = rows[grid.count(_TOTAL_OR_MEAN)[rows] > 0]
    if 0 < len(labelled) < len(rows) and (len(labelled) == 1 or labelled[0] == rows[-len(labelled)]):
        return labelled
    return labelled[:0]


def is_summary(grid: Grid, index: int, others: Columns, rows: np.ndarray) -> bool:
    """It is one if its label stands in a column of numbers, or if it adds up."""
    row = dict(enumerate(grid.row(index)))
    cells = [(row.get(at, ""), values) for at, values in _numeric(others).items()]
    if any(re.match(_TOTAL_OR_MEAN, cell) for cell, _ in cells):
        return True
    agree = [_sums_up(cell, values) for cell, values in cells if readings(cell)]
    if agree and 2 * sum(agree) >= len(agree):
        return True
    if agree and index == rows[-1] and any(re.match(_TOTAL, cell) for cell in row.values()):
        raise InputError(
            f"{grid.place(index).capitalize()} ({grid.preview(index)}) is labelled like a total "
            "but does not add up, so it may be data. Remove the row, or change its label."
        )
    return False


def doubts(grid: Grid, rows: np.ndarray, columns: Columns) -> list[str]:
    """Notes on the rows that were kept although they look like totals."""
    labelled = rows[grid.count(_TOTAL)[rows] > 0]
    numeric = _numeric(columns).values()
    last_is_sum = [
        np.count_nonzero(values[:-1]) > 2
        and np.isclose(values[-1], np.nansum(values[:-1]), rtol=1e-9, atol=0)
        for values in numeric
        if not np.isinf(values).any() and values[-1] != 0
    ]
    if 2 * sum(last_is_sum) > len(numeric):
        labelled = np.union1d(labelled, rows[-1:])
    if not len(labelled):
        return []
    where = places(grid.word, grid.lines[labelled])
    return [f"Kept {where} as data. Remove any that is a total: {grid.preview(labelled[0])}."]


def _numeric(columns: Columns) -> dict[int, np.ndarray]:
    return {at: values for (at, _), values in columns.items() if values.dtype.kind in "if"}


def _sums_up(cell: str, values: np.ndarray) -> bool:
    present = values[np.isfinite(values)]
    summaries = [present.sum(), present.mean()] if len(present) else []
    # Loose, since a total is often shown with fewer digits than it has.
    return any(np.isclose(reading, summaries, rtol=1e-3, atol=0).any() for reading in readings(cell))
