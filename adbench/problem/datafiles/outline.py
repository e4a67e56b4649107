"""Finds the table in a grid: its row of names, its rows of data, and the titles and notes around them."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from adbench.errors import InputError
from adbench.problem.datafiles.grid import Grid
from adbench.problem.datafiles.head import Head
from adbench.problem.datafiles.reading import Options, places
from adbench.problem.datafiles.spelling import is_number, matches

_COUNT = "[ 0-9]+"


@dataclass
class Outline:
    header: int | None
    rows: np.ndarray
    notes: list[str]


def find(grid: Grid, options: Options) -> Outline:
    rows = _rows_with_content(grid)
    if not len(rows):
        raise InputError("It has no cells with anything in them.")
    if options.header_line is None:
        # Of a run of opening comments, only the last can hold the names.
        opening = np.argmin(matches(grid.column(0, rows), "^#"))
        head = Head(grid, rows[max(opening - 1, 0) :], options)
        header: int | None = head.header()
    else:
        header = _given_header(grid, rows, options.header_line)
        head = Head(grid, rows[rows >= (header or 0)], options)
    outline = Outline(header, rows, [])
    if header is not None:
        _skip(outline, grid, rows < header, "above the column names")
        outline.rows = outline.rows[1:]
        if len(outline.rows) and head.is_units(outline.rows[0], options.header_line is not None):
            _skip(outline, grid, outline.rows == outline.rows[0], "which holds units")
    _note_gaps(outline, grid, rows)
    _skip_comments(outline, grid, head)
    if header is not None and len(outline.rows):
        _skip_repeats(outline, grid, head, header, rows[rows < outline.rows[0]])
    _skip_footnotes(outline, grid, head)
    if not len(outline.rows):
        raise InputError("It has column names but no rows of data.")
    return outline


def _rows_with_content(grid: Grid) -> np.ndarray:
    if grid.widths.max(initial=0) == 1 and grid.separator and grid.count("[^-=_:+,;]").any():
        # In a single column, "" and - are missing cells. Blank lines never reach the grid.
        filled = np.flatnonzero(grid.extents())
        return np.arange(filled[0] if len(filled) else len(grid), len(grid))
    return np.flatnonzero(grid.count(r"^[-=_:+,;]*$") < grid.widths)


def _given_header(grid: Grid, rows: np.ndarray, line: int) -> int | None:
    if line == 0:
        return None
    found = rows[grid.lines[rows] == line]
    if not len(found):
        raise InputError(f"--header-line is {line}, but no row with content starts on that {grid.word}.")
    return int(found[0])


def _skip(outline: Outline, grid: Grid, unwanted: np.ndarray, why: str) -> None:
    skipped = outline.rows[unwanted]
    if len(skipped):
        where = places(grid.word, grid.lines[skipped])
        outline.notes.append(f"Skipped {where}, {why}: {grid.preview(skipped[0])}.")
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


def _skip_comments(outline: Outline, grid: Grid, head: Head) -> None:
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


def _skip_repeats(outline: Outline, grid: Grid, head: Head, header: int, top: np.ndarray) -> None:
    """Pages and joined files repeat the `top` of the table: its titles, its names and its units."""
    rows, names = outline.rows, grid.row(header)
    at = min(head.numeric & head.words.get(header, set()), default=None)
    if at is None:
        return
    is_names = np.asarray(pc.equal(grid.column(at, rows), names[at]))
    is_names[is_names] = [grid.row(index) == names for index in rows[is_names]]
    others = [_unnumbered(grid.row(index)) for index in top if index != header]
    others = [cells for cells in others if cells and re.search(r"[^\W\d]", "".join(cells))]
    starts = pa.array([cells[0] for cells in others], pa.large_string())
    starts_alike = np.asarray(pc.is_in(pc.replace_substring_regex(grid.column(0, rows), _COUNT, ""), starts))
    is_title = starts_alike.copy()
    is_title[starts_alike] = [_unnumbered(grid.row(index)) in others for index in rows[starts_alike]]
    # Directly above repeated names, a title may have other words too: "Site, Bern" after "Site, Basel".
    for below in np.flatnonzero(is_names).tolist():
        for above in range(below - 1, max(below - 1 - int(np.sum(top < header)), -1), -1):
            if not _may_be_title(grid, head, rows[above], starts_alike[above]):
                break
            is_title[above] = True
    _skip(outline, grid, is_names, "where the column names are repeated")
    _skip(outline, grid, is_title[~is_names], "where a title or the units are repeated")


def _may_be_title(grid: Grid, head: Head, index: int, starts_like_one: bool) -> bool:
    cells = grid.row(index)
    if starts_like_one and re.search(r"[^\W\d]", cells[0]):
        return True
    # A label with nothing recorded is an observation, unless its line lacks the separators of one.
    return not head.has_figures(index) and (
        head.is_cut_short(index) or (0 in head.numeric and bool(cells[0]))
    )


def _unnumbered(cells: list[str]) -> list[str]:
    """A title without what counts its pages or tables, and without the empty cells that pad it."""
    width = max((at + 1 for at, cell in enumerate(cells) if cell), default=0)
    return [re.sub(_COUNT, "", cell) for cell in cells[:width]]


def _skip_footnotes(outline: Outline, grid: Grid, head: Head) -> None:
    left = min(head.used, default=0)
    end = len(outline.rows)
    while head.numeric and end > 1 and _is_footnote(grid, outline.rows[end - 1], left, head):
        end -= 1
    if end < len(outline.rows):
        first = outline.rows[end]
        set_apart = grid.lines[first] > grid.lines[outline.rows[end - 1]] + 1
        # Directly below the data, a label may be an observation with nothing recorded, or a cut-off row.
        is_prose = head.is_cut_short(first) and any(sign in grid.row(first)[left] for sign in " :`")
        if set_apart or (len(head.used) > 1 and (left in head.numeric or is_prose)):
            _skip(outline, grid, outline.rows >= first, "below the table")


def _is_footnote(grid: Grid, index: int, left: int, head: Head) -> bool:
    cells = grid.row(index)[left:]
    if not cells or is_number(cells[0]) or cells[0].lower() in head.missing:
        return False
    return not any(cells[1:]) or (head.is_cut_short(index) and (":" in cells[0] or left in head.numeric))
