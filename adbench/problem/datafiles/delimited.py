"""Finds the separator of a text table, and cuts the text into cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from adbench.errors import InputError
from adbench.problem.datafiles.grid import STORED, Grid
from adbench.problem.datafiles.reading import MOST_BYTES
from adbench.problem.datafiles.spelling import is_number

_SEPARATORS = "\t;|,"  # the rarer in ordinary text, the earlier
_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
_ONE_COLUMN = "\x1f"
_SAMPLE_ROWS = 200
_SAMPLE_CELLS = 20_000


def split(text: str, delimiter: str | None) -> Grid:
    csv.field_size_limit(MOST_BYTES)
    text = text.replace(STORED, "")
    if hint := re.match(r'"?sep=(.)"?[,;\t]*\n', text, re.IGNORECASE):  # Excel's own convention
        text, delimiter = text[hint.end() - 1 :], delimiter or hint[1]
    delimiter = _NAMES.get(delimiter, delimiter) if delimiter else _find_separator(text)
    if len(delimiter) != 1 or delimiter in '"\n\r':
        raise InputError(f"--delimiter must be one character, 'tab' or 'space', but is {delimiter!r}.")
    return Grid(_rows(text, delimiter), delimiter)


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    raw: str | None = ""  # the line last read, and None after the end

    def lines() -> Iterator[str]:
        nonlocal raw
        for match in re.finditer(r".*\n|.+", text):
            raw = match[0]
            yield raw.replace("\t", " ").strip() + "\n" if delimiter == " " else raw
        raw = None

    reader = csv.reader(lines(), delimiter=delimiter, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if raw is None or (reader.line_num > line and _swallows_rows(cells, delimiter)):
                raise csv.Error
            if not raw.isspace():
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f'A quote (") opens on line {line} and is not closed there. Close or remove it.'
        ) from None


def _swallows_rows(cells: list[str], delimiter: str) -> bool:
    """Whether the lines of a quoted cell are whole rows, caught between two stray quotes."""
    if delimiter == " " or len(cells) < 2:
        return False
    spanning = [cell for cell in cells if "\n" in cell]
    return any(
        cell.count(delimiter) == cell.count("\n") * (len(cells) - 1)
        and any(map(is_number, re.split(f"[\n{re.escape(delimiter)}]", cell)))
        for cell in spanning
    )


def _sample(text: str, delimiter: str) -> list[list[str]]:
    rows: list[list[str]] = []
    total = 0
    try:
        for _, cells in islice(_rows(text, delimiter), 5 * _SAMPLE_ROWS):
            cells = [cell.strip() for cell in cells]
            if any(cells) and not (cells[0].startswith("#") and len(cells) == 1):
                rows.append(cells)
                total += len(cells)
            if len(rows) == _SAMPLE_ROWS or (total > _SAMPLE_CELLS and len(rows) > 10):
                break
    except InputError:
        pass  # Under a wrong separator, quotes need not pair up.
    return rows


def _usual_width(rows: list[list[str]]) -> int:
    """Judged by the rows that hold digits, since a title can be longer than its table."""
    counts = Counter(len(row) for row in rows if re.search(r"\d", "".join(row))) or Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width), default=0)


def _find_separator(text: str) -> str:
    samples = {separator: _sample(text, separator) for separator in _SEPARATORS}
    scores = {separator: _score(rows) for separator, rows in samples.items() if _splits(rows)}
    if not scores:
        rows = _sample(text, " ")
        # Spaces also part the words of a title, above a single column of numbers.
        spaced = _usual_width(rows) > 1 and _score(rows)[0] and _score(rows)[1] > 0
        spaced = spaced and not (len(rows[-1]) == 1 and is_number(rows[-1][0]) and len(rows[-2]) == 1)
        return " " if spaced else _ONE_COLUMN
    best = max(scores, key=lambda separator: scores[separator])
    return _ONE_COLUMN if best == "," and _is_one_column(samples[best]) else best


def _splits(rows: list[list[str]]) -> bool:
    return _usual_width(rows) > 1 or (len(rows) > 1 and len(rows[-1]) > 1 and len(rows[-2]) == len(rows[-1]))


def _score(rows: list[list[str]]) -> tuple[bool, int, int]:
    """The right separator leaves names, unbroken quotes and numbers, and rows of one width."""
    width = max(_usual_width(rows), 2)
    cuts_quotes = any(
        re.search(f'[{_SEPARATORS}] ?"', cell) and cell.count('"') % 2 for row in rows for cell in row
    )
    regular = [row for row in rows if len(row) == width]
    named = any(
        cell and not is_number(cell) for row in rows if len(row) >= max(width - 1, 2) for cell in row[:width]
    )
    digits = sum(len(re.findall(r"\d", cell)) for row in rows for cell in row if is_number(cell))
    return named and not cuts_quotes, digits, len(regular)


def _is_one_column(rows: list[list[str]]) -> bool:
    """One name, and below it numbers whose commas are their own."""
    numeric = [is_number(",".join(row)) for row in rows]
    if True not in numeric[1:] or numeric[0]:
        return False
    start = numeric.index(True)
    return len(rows[start - 1]) == 1 and all(
        is_it or len(row) == 1 for is_it, row in zip(numeric[start:], rows[start:])
    )
