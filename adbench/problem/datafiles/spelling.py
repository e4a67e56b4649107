"""How numbers are spelled, under a decimal point and under a decimal comma."""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# Full-width forms and typographic signs. NFKC would do more, but would also turn 10² into 102.
_PLAIN = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    {"−": "-", "–": "-", "’": "'", "\xa0": " ", "\u202f": " ", "\u2009": " ", "∞": "inf"}
)
_CURRENCY = "[$€£¥]"


def _pattern(decimal: str, thousands: str) -> str:
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{thousands} '][0-9]{{3}})+"
    if thousands == ",":  # lakhs, as in 12,34,567
        grouped += "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"
    digits = rf"(?:(?:[0-9]+|{grouped})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:e[+-]?[0-9]+)?"
    amount = rf"(?:{_CURRENCY} ?)?{digits}(?: ?{_CURRENCY})?"
    return rf"(?i)^(?:[+-]?(?:{amount}|inf|infinity)|{_CURRENCY} ?-{digits}|{amount}-|\({amount}\))$"


PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_COMPILED = [re.compile(pattern) for pattern in PATTERNS.values()]


def is_number(cell: str) -> bool:
    cell = cell.translate(_PLAIN)
    return any(pattern.match(cell) for pattern in _COMPILED)


def readings(cell: str) -> list[float]:
    """What one cell may mean."""
    cells = plain(pa.array([cell]))
    return [float(values(cells, mark)[0]) for mark, pattern in PATTERNS.items() if matches(cells, pattern)[0]]


def plain(cells: Any) -> Any:
    if pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        return cells
    return pa.array([cell.translate(_PLAIN) for cell in cells.to_pylist()], cells.type)


def matches(cells: Any, pattern: str) -> np.ndarray:
    return np.asarray(pc.match_substring_regex(cells, pattern))


def values(cells: Any, decimal: str) -> np.ndarray:
    """Cells that match `PATTERNS[decimal]`, as integers if all are written so and fit, or else as floats."""
    cells = pc.replace_substring(pc.replace_substring(cells, "," if decimal == "." else ".", ""), ",", ".")
    if matches(cells, rf"^\+|[ '(]|-$|{_CURRENCY}").any():
        cells = pc.replace_substring_regex(cells, rf"^\+|[ ']|{_CURRENCY}", "")
        cells = pc.replace_substring_regex(cells, r"^\((.*)\)$|^(.*)-$", r"-\1\2")
    try:
        # A failing cast is slow, so look at the start first.
        cells[:20].cast(pa.int64())
        return np.array(cells.cast(pa.int64()))
    except pa.ArrowInvalid:
        return np.array(cells.cast(pa.float64()))
