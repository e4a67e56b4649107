"""Results as strict JSON: non-finite numbers are strings, and null means not measured."""

import json
import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from adbench.tables.columns import OPTIONAL
from adbench.tables.result import Result

# Tables that hold the summary's columns, where NaN means not measured.
_SUMMARIES = ("summary", "sweep")
# Counts that are kept as floats only because they may be missing.
_WHOLE = ("rank", "line", "peak_memory_bytes", "allocated_bytes")


def document(result: Result) -> dict[str, Any]:
    """What `--json` prints."""
    return {
        "run": plain(result.run),
        "summary": records("summary", result.summary),
        "checks": records("checks", result.checks),
    }


def records(name: str, frame: pd.DataFrame) -> list[dict[str, Any]]:
    """The rows of the table `name`."""
    cells = columns(name, frame)
    return [dict(zip(cells, row)) for row in zip(*cells.values())]


def columns(name: str, frame: pd.DataFrame, text: Callable[[str], str] = str) -> dict[str, list[Any]]:
    """Each column of the table `name` as JSON values, with `text` applied to the cells that hold text."""
    return {
        str(label): _column(frame[label], name in _SUMMARIES and label in OPTIONAL, text)
        for label in frame.columns
    }


def plain(value: Any) -> Any:
    """Nested data with NumPy's types and non-finite numbers replaced."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, str):
        return _encodable(value)
    if isinstance(value, float) and not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    return value


def dumps(data: Any) -> str:
    """The text of data that is plain already. It is ASCII, so it holds no terminal escape."""
    return json.dumps(data, allow_nan=False)


def _column(series: pd.Series, optional: bool, text: Callable[[str], str]) -> list[Any]:
    if optional or series.dtype.kind == "f":
        numbers = series.to_numpy(dtype=float, na_value=np.nan)
        cells = numbers.tolist()
        for index in np.flatnonzero(~np.isfinite(numbers)):
            cells[index] = None if optional and math.isnan(cells[index]) else plain(cells[index])
        if optional and series.name in _WHOLE:
            return [round(cell) if isinstance(cell, float) else cell for cell in cells]
        return cells
    cells = series.tolist()
    if series.dtype.kind in "biu":
        return cells
    # A long table repeats a few strings many times.
    texts = {cell: text(_encodable(cell)) for cell in set(cells) if isinstance(cell, str)}
    return [texts[cell] if isinstance(cell, str) else "" if pd.isna(cell) else plain(cell) for cell in cells]


def _encodable(text: str) -> str:
    """Spell out lone surrogates, which a file name that is not UTF-8 brings in."""
    return text.encode("utf-8", "backslashreplace").decode()
