"""From a grid of cells to a DataFrame."""

import re
import unicodedata
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from adbench.errors import InputError
from adbench.problem.datafiles import outline, spelling, totals
from adbench.problem.datafiles.columns import Column
from adbench.problem.datafiles.grid import Grid
from adbench.problem.datafiles.reading import Loaded, Options, quoted, require_cells


def read(grid: Grid, options: Options) -> Loaded:
    found = outline.find(grid, options)
    suspects = totals.suspects(grid, found.rows)
    columns, notes = _columns(grid, found.header, np.setdiff1d(found.rows, suspects), options)
    skipped = [index for index in suspects if totals.is_summary(grid, index, columns, found.rows)]
    rows = np.setdiff1d(found.rows, skipped)
    if len(skipped) < len(suspects):
        columns, notes = _columns(grid, found.header, rows, options)
    found.notes += [
        f"Skipped {grid.place(at)}, which sums up the others: {grid.preview(at)}." for at in skipped
    ]
    frame = pd.DataFrame({name: values for (_, name), values in columns.items()})
    return Loaded(frame, found.notes + totals.doubts(grid, rows, columns) + notes)


def _columns(
    grid: Grid, header: int | None, rows: np.ndarray, options: Options
) -> tuple[totals.Columns, list[str]]:
    notes: list[str] = []
    names = _names(grid, header, rows, notes)
    require_cells(len(rows) * len(names))
    columns = {
        (at, name): Column(name, grid.column(at, rows), grid.lines[rows], grid.word, options)
        for at, name in names.items()
    }
    marks = {column.marks[0] for column in columns.values() if len(column.marks) == 1}
    values = {
        key: column.numbers(column.decimal_mark(marks, grid.separator)) if column.marks else column.others()
        for key, column in columns.items()
    }
    return values, notes + [note for column in columns.values() for note in column.notes]


def tidy_names(names: list[str]) -> list[str]:
    """Names without padding. Two that are then the same cannot be told apart."""
    names = [unicodedata.normalize("NFC", name).strip() for name in names]
    for name, count in Counter(names).items():
        if name and count > 1:
            raise InputError(f"{count} columns are named {quoted(name)}. Give each a name of its own.")
    return names


def _names(grid: Grid, header: int | None, rows: np.ndarray, notes: list[str]) -> dict[int, Any]:
    """Each column's position and name. Every row must have a cell for every name, and no more."""
    extents = grid.extents()[rows]
    if header is None:
        _require_width(
            grid, rows, extents, int(extents.max()), int(grid.widths[rows[0]]), "the first row has"
        )
        return {at: at for at in range(extents.max())}
    cells = grid.row(header)
    if cells[0] == "#" and len(cells) == extents.max() + 1:  # as numpy.savetxt writes it
        cells = cells[1:]
    cells = tidy_names([re.sub(r"^# +(?=\S)", "", cells[0]), *cells[1:]])
    if (extents == len(cells) + 1).any() and _starts_with_row_labels(grid, rows, len(cells) + 1):
        cells = ["", *cells]
    named = max(at for at, cell in enumerate(cells) if cell) + 1
    if grid.separator:
        _require_width(grid, rows, extents, named, len(cells), f"{grid.place(header)} names")
    names = {}
    for at in range(max(named, extents.max())):
        if at < len(cells) and cells[at]:
            names[at] = cells[at]
        elif spelling.matches(grid.column(at, rows), ".").any():
            names[at] = f"Unnamed: {at}"
            notes.append(f"Column {at + 1} has no name, and is called {names[at]!r}.")
    tidy_names(list(names.values()))
    return names


def _starts_with_row_labels(grid: Grid, rows: np.ndarray, width: int) -> bool:
    """R's write.table puts a label before each row, and nothing above the labels."""
    labels = grid.column(0, rows).to_pylist()
    counted = labels == [str(number + 1) for number in range(len(rows))]
    distinct_words = len(set(labels)) == len(labels) and not any(map(spelling.is_number, labels))
    # With commas between the cells, the extra one could be half of a decimal number.
    if grid.separator == "," and any(
        spelling.matches(grid.column(at, rows), r"^\d+$").all()
        and spelling.matches(grid.column(at - 1, rows), r"^-?\d+$").all()
        for at in range(1, width)
    ):
        return False
    return bool((grid.widths[rows] == width).all()) and (counted or distinct_words)


def _require_width(
    grid: Grid, rows: np.ndarray, extents: np.ndarray, least: int, most: int, but: str
) -> None:
    if not grid.separator:
        return  # a sheet's cells cannot slip into another column
    # A separator at the end of the header makes no room for one more cell, unless all rows are as wide.
    uniform = (grid.widths[rows] == most).all()
    irregular = (grid.widths[rows] < least) | (extents > (most if uniform else min(least, most)))
    if irregular.any():
        index = rows[np.argmax(irregular)]
        width = int(grid.widths[index])
        raise InputError(
            f"{grid.place(index).capitalize()} has {width} cell{'s' * (width > 1)} "
            f"({grid.preview(index)}), but {but} {min(least, most)}, so its columns are uncertain. "
            "Write a separator for each empty cell, and put quotes around a cell that holds the separator. "
            "If the separator or the header was mistaken, give --delimiter or --header-line."
        )
