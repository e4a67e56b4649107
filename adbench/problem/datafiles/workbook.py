"""Reads the table of an xlsx workbook."""

import datetime
import io
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import openpyxl
from openpyxl.utils import get_column_letter

from adbench.errors import InputError
from adbench.problem.datafiles import table
from adbench.problem.datafiles.grid import STORED, Grid
from adbench.problem.datafiles.reading import (
    Loaded,
    Options,
    places,
    quoted,
    require_cells,
    require_unpacked_size,
)

_NUMERIC_CELL = rf"^{STORED}[^:]*$|^[-+−]?[\d.,]*\d$"
_LAST_ROW = 1_048_576  # of the format
# Past this many cells, a table must have something in one cell of every `_SPARSEST`.
_SMALL_SHEET, _SPARSEST = 2_000_000, 50


def read(content: bytes, options: Options) -> Loaded:
    options.refuse_all_but("xlsx", "sheet", "decimal", "header_line", "missing")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which hold no data
        try:
            name, grid, others = _choose_sheet(_open(content, results=True), options.sheet)
            loaded = table.read(grid, options)
            has_gaps = loaded.data.isna().any(axis=None)
            unsaved = _unsaved_formulas(content, name) if has_gaps else []
        except (InputError, MemoryError):
            raise
        except Exception as error:  # openpyxl passes on whatever a damaged part provokes
            raise InputError(f"The workbook is damaged ({error}). Save it again.") from None
    notes = [f"Read the sheet {quoted(name)}. Choose another with --sheet."] if others else []
    if unsaved:
        notes.append(
            f"No result is saved for the formula in {places('cell', unsaved)}. "
            "Open the workbook in a spreadsheet program and save it."
        )
    return Loaded(loaded.data, notes + loaded.notes)


def _open(content: bytes, results: bool) -> Any:
    book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=results)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some programs record a wrong size, which would cut the table short
    return book


def _choose_sheet(book: Any, wanted: str | None) -> tuple[str, Grid, bool]:
    """The sheet's name and cells, and whether other sheets with content were passed over."""
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    if wanted is not None:
        if wanted not in sheets:
            raise InputError(f"It has no sheet {quoted(wanted)}. It has: {', '.join(map(quoted, sheets))}.")
        return wanted, Grid(_rows(sheets[wanted])), False
    grids = {name: Grid(_rows(sheet)) for name, sheet in sheets.items()}
    filled = [name for name, grid in grids.items() if len(grid)]
    visible = [name for name in filled if sheets[name].sheet_state == "visible"] or filled
    tables = [name for name in visible if np.count_nonzero(grids[name].count(_NUMERIC_CELL)) > 1] or visible
    if not tables:
        raise InputError("Every sheet is empty.")
    if len(tables) > 1:
        raise InputError(f"The data may be on any of {', '.join(map(quoted, tables))}. Choose with --sheet.")
    return tables[0], grids[tables[0]], len(filled) > 1


def _rows(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    return ((number, [_text(value) for value in values]) for number, values in _filled_rows(sheet))


def _filled_rows(sheet: Any) -> list[tuple[int, tuple[Any, ...]]]:
    """Refuses a sheet that is small only because a workbook stores no empty cell, and each text once."""
    rows = []
    seen = filled = characters = widest = widest_row = 0
    for number, values in enumerate(sheet.iter_rows(min_row=1, values_only=True), start=1):
        if number > _LAST_ROW:
            raise ValueError(f"the sheet {quoted(sheet.title)} has a cell below row {_LAST_ROW:,}")
        require_cells(seen := seen + len(values))
        if not (count := len(values) - values.count(None)):
            continue
        width = next(at for at in range(len(values), 0, -1) if values[at - 1] is not None)
        rows.append((number, values[:width]))
        if width > widest:
            widest, widest_row = width, number
        filled += count
        if len(rows) * widest > max(_SMALL_SHEET, _SPARSEST * filled):
            raise InputError(
                f"The sheet {quoted(sheet.title)} is almost all empty cells, because the cell "
                f"{get_column_letter(widest)}{widest_row} lies so far to the right. Move or delete it."
            )
        characters += sum(len(value) for value in values[:width] if isinstance(value, str))
        require_unpacked_size(characters)
    return rows


def _text(value: Any) -> str:
    if isinstance(value, datetime.datetime):
        return STORED + value.isoformat()
    if isinstance(value, int | float) and not isinstance(value, bool):
        return STORED + repr(value).removesuffix(".0")
    return "" if value is None else str(value)


def _unsaved_formulas(content: bytes, name: str) -> list[str]:
    formulas, results = (_open(content, results)[name].iter_rows() for results in (False, True))
    return [
        formula.coordinate
        for rows in zip(formulas, results)
        for formula, result in zip(*rows)
        if formula.data_type == "f" and result.value is None and result.data_type == "n"
    ]
