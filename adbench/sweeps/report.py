"""A sweep's findings, for a terminal or a page."""

from collections.abc import Iterable, Sequence

import pandas as pd

from adbench.reports import matrix
from adbench.reports.content import Digest
from adbench.sweeps.grid import column


def digest(
    name: str,
    table: pd.DataFrame,
    sizes: Iterable[str],
    *,
    answer: str,
    crossovers: Sequence[str],
    notes: Sequence[str],
    reused: int,
) -> Digest:
    times = matrix.table(f"{name}: time per call", table, {size: column(size) for size in sizes})
    stored = [f"{reused} of {table['run'].nunique()} runs were stored already."]
    crossings = crossovers or ["No two correct backends change places at these sizes."]
    return Digest([times], [matrix.LEGEND, *notes, *stored * bool(reused)], answer, list(crossings))
