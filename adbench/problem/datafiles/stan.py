"""Reads JSON as Stan writes it: an object of numbers and nested lists, row by row."""

import json
import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from adbench.errors import InputError
from adbench.problem.datafiles.reading import MISSING_NUMBER, Loaded, missing_note, quoted

_NUMBER = re.compile(r"[+-]?(?:(?:0|[1-9][0-9]*)(\.[0-9]+)?(e[+-]?[0-9]+)?|(inf|infinity))", re.IGNORECASE)
_MOST_NESTING = 32
# A string on its own, such as "none", is more often a setting than a missing number.
_MISSING_TEXT = set(MISSING_NUMBER) - {"none", "missing", "", ".", "-", "?"}


def parse(text: str, missing: tuple[str, ...] = ()) -> Loaded:
    try:
        document = json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        near = text[max(error.pos - 20, 0) : error.pos + 20].strip()
        raise InputError(
            f"It is not valid JSON at line {error.lineno}, column {error.colno}, near {quoted(near)}: "
            f"{error.msg}. JSON allows no comments, no text around it, and no comma after the last item."
        ) from None
    except InputError:
        raise
    except (RecursionError, ValueError):
        raise InputError("It is nested too deeply, or has a number with thousands of digits.") from None
    if isinstance(document, list) and document and all(isinstance(row, dict) for row in document):
        return _from_records(document, missing)
    return _convert(document, missing)


def missing_elements(name: str, array: np.ndarray) -> list[str]:
    if array.dtype.kind != "f" or not (gaps := np.isnan(array)).any():
        return []
    if not array.ndim:
        return [f"{name!r} is missing, and kept as NaN."]
    where = np.argwhere(gaps)
    # Only the first few are shown, so only those are spelled out.
    return [missing_note(repr(name), "element", [*map(_index, where[:3]), *[""] * (len(where) - 3)])]


def _index(position: Any) -> str:
    return f"[{','.join(map(str, position))}]"


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for key, value in pairs:
        if key.strip() in entries:
            raise InputError(f"{quoted(key)} is given twice. Remove one of them.")
        entries[key.strip()] = value
    return entries


def _from_records(rows: list[dict[str, Any]], missing: tuple[str, ...]) -> Loaded:
    import pandas as pd

    names = dict.fromkeys(name for row in rows for name in row)
    loaded = _convert({name: [row.get(name) for row in rows] for name in names}, missing)
    if not all(isinstance(column, np.ndarray) and column.ndim == 1 for column in loaded.data.values()):
        raise InputError('Its rows hold lists or objects. Write it as {"name": [values], ...}.')
    return Loaded(pd.DataFrame(loaded.data), loaded.notes)


def _convert(document: Any, missing: tuple[str, ...]) -> Loaded:
    if not isinstance(document, Mapping) or not document:
        raise InputError('It must be an object with entries, such as {"N": 3, "y": [1.5, 2.0, 0.5]}.')
    converter = _Converter(missing)
    return Loaded({key: converter.value(key, value, 0) for key, value in document.items()}, converter.notes)


class _Converter:
    def __init__(self, missing: tuple[str, ...]) -> None:
        self.declared = set(missing)
        self.declared_numbers = [float(marker) for marker in missing if _NUMBER.fullmatch(marker)]
        self.notes: list[str] = []

    def value(self, name: str, value: Any, depth: int) -> Any:
        if depth > _MOST_NESTING or _list_depth(value) > _MOST_NESTING:
            raise InputError(f"{quoted(name)} is nested more than {_MOST_NESTING} levels deep.")
        if isinstance(value, Mapping):
            return {key: self.value(f"{name}.{key}", each, depth + 1) for key, each in value.items()}
        try:
            cells = np.array(value, dtype=object)
            types = set(map(type, cells.flat))
        except ValueError:
            types = {list}
        if types & {list, dict}:
            return self._irregular(name, value, depth)
        array = self._array(name, cells, types)
        if self.declared_numbers and array.dtype.kind in "if":
            gaps = np.isin(array, self.declared_numbers)
            array = np.where(gaps, np.nan, array) if gaps.any() else array
        self.notes += missing_elements(name, array)
        return array if array.ndim else array.item()

    def _irregular(self, name: str, items: list[Any], depth: int) -> list[Any]:
        if len({isinstance(item, list) for item in items}) > 1:
            raise InputError(f"{quoted(name)} mixes lists with single values. Put each row in a list.")
        if isinstance(items[0], list) and len(lengths := {len(item) for item in items}) > 1:
            self.notes.append(
                f"{name!r} has rows of {min(lengths)} to {max(lengths)} values, so it is a list of arrays."
            )
        return [self.value(f"{name}[{at}]", item, depth + 1) for at, item in enumerate(items)]

    def _array(self, name: str, cells: np.ndarray, types: set[type]) -> np.ndarray:
        if str in types:
            items = [self._from_text(cell) if isinstance(cell, str) else cell for cell in cells.flat]
            words = [at for at, item in enumerate(items) if isinstance(item, str)]
            if words:
                return self._labels(name, cells, types, words[0])
            if any(isinstance(cell, str) and math.isfinite(item) for cell, item in zip(cells.flat, items)):
                self.notes.append(f"{name!r} has numbers in quotes, read as numbers.")
            cells, types = np.array(items, dtype=object).reshape(cells.shape), set(map(type, items))
        try:
            # An empty list counts as whole numbers, which can be indices and can be added to floats.
            return cells.astype(bool if types == {bool} else np.int64 if types <= {int, bool} else float)
        except OverflowError:
            raise InputError(
                f"{quoted(name)} has a whole number beyond 64 bits. Write it as in 1e20."
            ) from None

    def _labels(self, name: str, cells: np.ndarray, types: set[type], first_word: int) -> np.ndarray:
        if types == {str}:
            if any(_NUMBER.fullmatch(cell.replace(",", ".")) for cell in cells.flat):
                self.notes.append(
                    f"{name!r} is kept as text: {quoted(cells.flat[first_word])} is not a number."
                )
            return cells.astype(str)
        if types == {str, type(None)}:
            self.notes += missing_elements(name, np.where(np.equal(cells, np.array(None)), np.nan, 0.0))
            return cells
        where = _index(np.unravel_index(first_word, cells.shape))
        raise InputError(
            f"{name}{where} is {quoted(cells.flat[first_word])}, among numbers. "
            'Correct it, or write null or "NaN" if it is missing.'
        )

    def _from_text(self, text: str) -> Any:
        text = text.strip()
        if text in self.declared or text.lower() in _MISSING_TEXT:
            return math.nan
        if match := _NUMBER.fullmatch(text):
            return float(text) if any(match.groups()) or len(text) > 100 else int(text)
        return text


def _list_depth(value: Any) -> int:
    depth = 0
    while isinstance(value, list) and value:
        value, depth = value[0], depth + 1
    return depth
