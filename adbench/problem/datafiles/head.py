"""Reads the first rows of a grid to tell which of them names the columns."""

import re
from itertools import pairwise

import numpy as np

from adbench.errors import InputError
from adbench.problem.datafiles.grid import Grid
from adbench.problem.datafiles.reading import MISSING_NUMBER, Options
from adbench.problem.datafiles.spelling import is_number

_SAMPLE_ROWS = 300
_SAMPLE_CELLS = 100_000
_UNIT = re.compile(
    r"[(\[].*[)\]]|[%°$€£].?|[1-]|(?:[kcmnµμ]?(?:m|g|l|L|s|mol|V|A|W|Pa|Hz|J)|min|h|K|USD|EUR|days?|years?)"
    r"[²³23]?(?:/\w+)*"
)


class Head:
    """`used` and `numeric` are the positions of the columns that mostly hold something, and numbers."""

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
        above: list[int] = []
        complete: list[int] = []
        for index in self.cells:
            # Until names have been seen, a row with gaps may be a detail such as "Rows, 120".
            if self._is_data(index) and (complete or self.used <= self._filled(index)):
                break
            above.append(index)
            complete += [index] * self._names_every_column(index)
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
            f"{self.grid.place(first).capitalize()} ({self.grid.preview(first)}) has numbers, so it may be "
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

    def has_figures(self, index: int) -> bool:
        """Whether a row has a number, or a mark of a missing one, where the data has numbers."""
        cells = [cell for at, cell in enumerate(self.grid.row(index)) if at in self.numeric and cell]
        return any(is_number(cell) or cell.lower() in self.missing for cell in cells)

    def is_cut_short(self, index: int) -> bool:
        """Whether a line of text lacks separators, which a row of data would have."""
        return bool(self.grid.separator) and self.grid.widths[index] <= max(self.used, default=0)

    def _choose(self, complete: list[int]) -> int:
        """Of several rows of words, all but one must show themselves as a title or as units."""
        rivals = complete[:1] + [
            below
            for index, below in pairwise(complete)
            if not self.is_units(below) and self.cells[below] != self.cells[index]
        ]
        rivals = [index for index in rivals[:-1] if not self._is_title(index, rivals[-1])] + rivals[-1:]
        if len(rivals) > 1:
            first, second = rivals[-2:]
            raise InputError(
                f"The column names may be on {self.grid.place(first)} ({self.grid.preview(first)}) or on "
                f"{self.grid.place(second)} ({self.grid.preview(second)}). Say which with --header-line."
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
        if self.cells[index][0].endswith(":") or self.words[index] & self.numeric:
            return False
        return bool(self.numbers[index]) and self._is_wide(index)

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
