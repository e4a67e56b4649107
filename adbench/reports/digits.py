"""How many digits of each backend's result agree with the reference, point by point."""

import numpy as np
import pandas as pd

from adbench.reports.content import Cell, Column, Table, by_operator
from adbench.tables.result import Result

# All that float64 holds.
_MOST = 16
# Points that fit in one picture. Those with a fault come first when there are more.
_MOST_POINTS = 60


def tables(result: Result) -> list[Table]:
    """One table for each operator that was checked: a row for each backend, a column for each point."""
    if result.checks.empty:
        return []
    worst = _worst_components(result.checks)
    found = []
    for operator, rows in by_operator(result.summary).items():
        cells = {(b, point): cell for (name, b, point), cell in worst.items() if name == operator}
        points = list(dict.fromkeys(point for _, point in cells))
        faulty = {point for (_, point), cell in cells.items() if cell.tone == "wrong"}
        shown = set(sorted(points, key=lambda point: point not in faulty)[:_MOST_POINTS])
        backends = [row.backend for row in rows if any((row.backend, point) in cells for point in points)]
        columns = [
            Column(point, [cells.get((backend, point), Cell("")) for backend in backends], numeric=True)
            for point in points
            if point in shown
        ]
        if backends:
            found.append(Table(operator, [Column("backend", list(map(Cell, backends))), *columns]))
    return found


def _worst_components(checks: pd.DataFrame) -> dict[tuple[str, str, str], Cell]:
    keys = [checks["operator"], checks["backend"], checks["point"]]
    wrong, decided = checks["verdict"] == "wrong", checks["verdict"] != "unverified"
    size = checks["reference"].abs().replace(np.inf, np.nan)
    # A component near zero is held against the largest one. A wrong one is held against itself, so that
    # a large neighbour cannot hide it.
    largest = size.groupby([*keys, checks["component"] == "value"], sort=False).transform("max")
    with np.errstate(all="ignore"):
        digits = -np.log10(checks["error"] / largest.where(~wrong, size))
    digits = digits.mask(checks["error"] == 0, _MOST).fillna(0).clip(0, _MOST)
    groups = pd.DataFrame(
        {
            "digits": digits.where(decided),
            "wrong": wrong,
            "open": ~decided,
            "nan": wrong & checks["result"].isna(),
        }
    ).groupby(keys, sort=False)
    table = groups.agg({"digits": "min", "wrong": "any", "open": "any", "nan": "any"})
    return {key: _cell(*values) for key, *values in table.itertuples()}


def _cell(digits: float, wrong: bool, undecided: bool, nan: bool) -> Cell:
    if wrong:
        return Cell("NaN" if nan else str(int(digits)), "wrong")
    return Cell("?", "unverified") if undecided else Cell(str(int(digits)), "correct")
