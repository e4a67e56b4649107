"""Finds the table in a grid: its row of names, its rows of data, and the titles and notes around them."""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from adbench.datafiles.grid import Grid
from adbench.datafiles.reading import MISSING_NUMBER, Options, places, quoted
from adbench.datafiles.spelling import is_number, matches
from adbench.errors import InputError

_SAMPLE_ROWS = 300
_SAMPLE_CELLS = 100_000
_UNIT = re.compile(
    r"[(\[].*[)\]]|[%°$€£].?|[1-]|(?:[kcmnµμ]?(?:m|g|l|L|s|mol|V|A|W|Pa|Hz|J)|min|h|K|USD|EUR|days?|years?)"
    r"[²³23]?(?:/\w+)*"
)


@dataclass
class Outline:
    header: int | None
    rows: np.ndarray
    numeric: set[int]  # the positions of the columns that mostly hold numbers
    notes: list[str]


def find(grid: Grid, options: Options) -> Outline:
    rows = _rows_with_content(grid)
    if not len(rows):
        raise InputError("It has no cells with anything in them.")
    head = _Head(grid, rows[grid.lines[rows] >= (options.header_line or 0)], options)
    header = head.header() if options.header_line is None else _given_header(grid, rows, options.header_line)
    outline = Outline(header, rows, head.numeric, [])
    if header is not None:
        _skip(outline, grid, rows < header, "above the column names")
        outline.rows = outline.rows[1:]
        if len(outline.rows) and head.is_units(outline.rows[0], options.header_line is not None):
            _skip(outline, grid, outline.rows == outline.rows[0], "which holds units")
    _note_gaps(outline, grid, rows)
    _skip_remarks(outline, grid, head)
    if not len(outline.rows):
        raise InputError("It has column names but no rows of data.")
    return outline


def _rows_with_content(grid: Grid) -> np.ndarray:
    if grid.widths.max(initial=0) == 1 and grid.separator:
        # In a single column, "" and - are missing cells. Blank lines never reach the grid.
        filled = np.flatnonzero(grid.extents())
        return np.arange(filled[0] if len(filled) else len(grid), len(grid))
    return np.flatnonzero(grid.count(r"^[-=_:+]*$") < grid.widths)


def _given_header(grid: Grid, rows: np.ndarray, line: int) -> int | None:
    if line == 0:
        return None
    found = rows[grid.lines[rows] == line]
    if not len(found):
        raise InputError(f"--header-line is {line}, but no row with content starts on that {grid.word}.")
    return int(found[0])


class _Head:
    """The first rows of a grid, where the names have to be."""

    def __init__(self, grid: Grid, rows: np.ndarray, options: Options) -> None:
        self.grid = grid
        self.missing = {*MISSING_NUMBER, *(marker.lower() for marker in options.missing)}
        count = max(10, np.searchsorted(np.cumsum(grid.widths[rows[:_SAMPLE_ROWS]]), _SAMPLE_CELLS))
        self.cells = {int(index): grid.row(index) for index in rows[:count]}
        self.numbers = {index: self._where_numbers(cells) for index, cells in self.cells.items()}
        self.words = {index: self._where_words(index) for index in self.cells}
        body = [index for index in self.cells if self.numbers[index]] or list(self.cells)
        self.used = self._mostly([self._filled(index) for index in body], len(body))
        numbers = np.bincount([at for index in body for at in self.numbers[index]], minlength=1)
        words = np.bincount([at for index in body for at in self.words[index]], minlength=len(numbers))
        self.numeric = {at for at, count in enumerate(numbers) if count and count >= words[at]}

    def header(self) -> int:
        above = []
        for index in self.cells:
            if self._is_data(index):
                break
            above.append(index)
        complete = [index for index in above if self._names_every_column(index)]
        if not self.numeric:
            return (complete or above)[0]
        complete = [index for index in complete if self.words[index] & self.numeric]
        if complete:
            return self._choose(complete)
        partial = [i for i in above if self._is_wide(i) and self.words[i] & self.numeric]
        if partial:
            return max(
                partial, key=lambda index: (len(self._filled(index)), len(self.words[index] & self.numeric))
            )
        first = next((index for index in self.cells if self._is_wide(index)), next(iter(self.cells)))
        raise InputError(
            f"{self.grid.place(first).capitalize()} ({preview(self.grid, first)}) has numbers, so it may be "
            f"data or the column names. Give --header-line {self.grid.lines[first]} if it names the columns, "
            "or --header-line 0 if nothing does."
        )

    def is_units(self, index: int, header_is_given: bool = False) -> bool:
        if index not in self.cells or not self.words[index] & self.numeric:
            return False
        cells = [self.cells[index][at] for at in self._filled(index) & self.numeric]
        if all(_UNIT.fullmatch(cell) for cell in cells) and len(self.numbers[index]) < len(cells) / 2:
            return True
        return header_is_given and not self.numbers[index] and len(self.words[index] & self.numeric) > 1

    def _choose(self, complete: list[int]) -> int:
        """Of several rows of words, all but one must show themselves as a title or as units."""
        rivals = complete[:1] + [
            below
            for index, below in pairwise(complete)
            if not self.is_units(below) and self.cells[below] != self.cells[index]
        ]
        rivals = [i for i, below in pairwise(rivals) if not self._is_title(i, below)] + rivals[-1:]
        if len(rivals) > 1:
            first, second = rivals[-2:]
            raise InputError(
                f"The column names may be on {self.grid.place(first)} ({preview(self.grid, first)}) or on "
                f"{self.grid.place(second)} ({preview(self.grid, second)}). Say which with --header-line."
            )
        return rivals[0]

    def _is_title(self, index: int, below: int) -> bool:
        cells = [cell for cell in self.cells[index] if cell]
        lines = [self.grid.lines[other] for other in self.cells if index <= other <= below]
        set_apart = lines[-1] - lines[0] >= len(lines)
        is_sentence = (
            len(self.used) <= 2 and " " in cells[0] and not re.search(r"[ \d]", self.cells[below][0])
        )
        return set_apart or is_sentence or cells[0].startswith(("#", "```")) or ":" in cells[0]

    def _is_data(self, index: int) -> bool:
        return bool(self.numbers[index]) and not self.words[index] & self.numeric and self._is_wide(index)

    def _is_wide(self, index: int) -> bool:
        return len(self._filled(index)) > len(self.used) / 2

    def _names_every_column(self, index: int) -> bool:
        # pandas and R leave the column of row labels unnamed.
        needed = self.used - {0} or self.used
        return not self.numbers[index] and needed <= self._filled(index)

    def _filled(self, index: int) -> set[int]:
        return {at for at, cell in enumerate(self.cells[index]) if cell}

    def _where_words(self, index: int) -> set[int]:
        cells = self.cells[index]
        return {at for at, cell in enumerate(cells) if cell.lower() not in self.missing} - self.numbers[index]

    @staticmethod
    def _where_numbers(cells: list[str]) -> set[int]:
        return {at for at, cell in enumerate(cells) if is_number(cell)}

    @staticmethod
    def _mostly(sets: list[set[int]], count: int) -> set[int]:
        tally = np.bincount([at for each in sets for at in each], minlength=1)
        return {at for at, times in enumerate(tally) if times and 2 * times >= count}


def preview(grid: Grid, index: int) -> str:
    return quoted(", ".join(cell for cell in grid.row(index)[:20] if cell))


def _skip(outline: Outline, grid: Grid, unwanted: np.ndarray, why: str) -> None:
    skipped = outline.rows[unwanted]
    if len(skipped):
        where = places(grid.word, grid.lines[skipped])
        outline.notes.append(f"Skipped {where}, {why}: {preview(grid, skipped[0])}.")
        outline.rows = outline.rows[~unwanted]


def _note_gaps(outline: Outline, grid: Grid, with_content: np.ndarray) -> None:
    """An empty row could be an observation with nothing recorded, so it does not go unmentioned."""
    if not len(outline.rows):
        return
    rows = with_content[with_content >= (outline.header or 0)]
    ends = grid.lines[rows] + 1
    gaps = np.flatnonzero(grid.lines[rows[1:]] > ends[:-1])
    # A cell with a line break makes its row span several lines.
    empty = [
        line
        for gap in gaps
        for line in range(ends[gap] + _extra_lines(grid, rows[gap]), grid.lines[rows[gap + 1]])
    ]
    empty += [grid.lines[index] for index in range(rows[-1] + 1, len(grid)) if grid.separator]
    if empty:
        outline.notes.append(f"Skipped {places(grid.word, empty)}, with no values.")


def _extra_lines(grid: Grid, index: int) -> int:
    return "".join(grid.row(index)).count("\n") if grid.separator else 0


def _skip_remarks(outline: Outline, grid: Grid, head: _Head) -> None:
    """Comments, repeats of the header, and the notes below a table."""
    if not len(outline.rows):
        return
    left = min(head.used, default=0)
    width = np.median(grid.widths[outline.rows])
    starts = grid.column(left, outline.rows)
    is_comment = matches(starts, r"^#(?:$|[ #]|[^!?]*[a-z][^!?]*$)") & ~matches(starts, r"(?i)^#n/a$")
    _skip(
        outline,
        grid,
        is_comment & ((left in head.numeric) | (grid.widths[outline.rows] < width)),
        "a comment",
    )
    if outline.header is not None and head.numeric:
        names = grid.row(outline.header)
        at = min(head.numeric & head.words.get(outline.header, set()), default=None)
        if at is not None:
            repeats = matches(grid.column(at, outline.rows), f"^\\Q{names[at].replace(chr(92), '')}\\E$")
            repeats[repeats] = [grid.row(index) == names for index in outline.rows[repeats]]
            _skip(outline, grid, repeats, "where the column names are repeated")
    end = len(outline.rows)
    while end > 1 and _is_lone_text(grid.row(outline.rows[end - 1]), left, head):
        end -= 1
    if end < len(outline.rows):
        first, last_data = outline.rows[end], outline.rows[end - 1]
        set_apart = grid.lines[first] > grid.lines[last_data] + 1 or grid.row(first)[left].startswith("```")
        cannot_be_data = len(head.used) > 1 and (left in head.numeric or grid.widths[first] < width)
        if head.numeric and (set_apart or cannot_be_data):
            _skip(outline, grid, outline.rows >= first, "below the table")


def _is_lone_text(cells: list[str], left: int, head: _Head) -> bool:
    filled = [at for at, cell in enumerate(cells) if cell]
    return filled == [left] and not is_number(cells[left]) and cells[left].lower() not in head.missing
