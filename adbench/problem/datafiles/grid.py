"""The cells of a text file or a sheet, before anything is known about what they mean."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from adbench.problem.datafiles.reading import quoted, require_cells

_PADDING = " \t\n\0\xa0\u2009\u200b\u202f\u3000"
_CELLS_PER_BATCH = 200_000

# Starts a cell that a workbook stores as a number or a date. No workbook's text can hold it.
STORED = "\x01"


class Grid:
    """Ragged rows of trimmed text, held in Arrow so that millions of cells stay small and quick.

    `lines` has each row's number in the file, and `word` says what that counts. A sheet has no `separator`.
    """

    def __init__(self, rows: Iterable[tuple[int, Sequence[str]]], separator: str = "") -> None:
        self.separator, self.word = separator, "line" if separator else "row"
        lines, widths, batches, total = [], [], [], 0
        pending: list[str] = []
        for line, cells in rows:
            if cells:
                lines.append(line)
                widths.append(len(cells))
                pending += cells
            if len(pending) > _CELLS_PER_BATCH:
                require_cells(total := total + len(pending))
                batches.append(_trimmed(pending))
                pending = []
        # The last cell stands for every cell that a short row lacks.
        self._cells = pa.concat_arrays([*batches, _trimmed([*pending, ""])])
        self.lines, self.widths = np.array(lines, dtype=int), np.array(widths, dtype=int)
        self._starts = np.cumsum(self.widths) - self.widths

    def __len__(self) -> int:
        return len(self.lines)

    def row(self, index: int) -> list[str]:
        cells = self._cells.slice(self._starts[index], self.widths[index]).to_pylist()
        return [cell.removeprefix(STORED) for cell in cells]

    def column(self, position: int, rows: np.ndarray) -> Any:
        absent = len(self._cells) - 1
        return self._cells.take(np.where(position < self.widths[rows], self._starts[rows] + position, absent))

    def extents(self) -> np.ndarray:
        """For each row, the position after its last cell that is not empty."""
        filled = np.flatnonzero(np.asarray(pc.not_equal(self._cells, "")))
        if not len(filled):
            return np.zeros(len(self), dtype=int)
        before_end = np.searchsorted(filled, self._starts + self.widths)
        return np.where(before_end > 0, np.maximum(filled[before_end - 1] + 1 - self._starts, 0), 0)

    def count(self, pattern: str) -> np.ndarray:
        """For each row, how many of its cells match."""
        hits = np.flatnonzero(np.asarray(pc.match_substring_regex(self._cells[:-1], pattern)))
        return np.bincount(np.searchsorted(self._starts, hits, side="right") - 1, minlength=len(self))

    def preview(self, index: int) -> str:
        return quoted(", ".join(cell for cell in self.row(index)[:20] if cell))

    def place(self, index: int) -> str:
        return f"{self.word} {self.lines[index]}"


def _trimmed(cells: list[str]) -> Any:
    return pc.utf8_trim(pa.array(cells, pa.large_string()), _PADDING)
