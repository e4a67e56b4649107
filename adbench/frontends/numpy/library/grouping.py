"""Statistics by group, of a Series that depends on the parameters."""

import functools
from typing import Any

import numpy as np
import pandas as pd

from adbench.frontends.numpy.library.guards import guarded
from adbench.frontends.numpy.library.labelled import (
    bare,
    labelled_like,
    missing_in,
    note_skipped,
    refuse_pandas,
)
from adbench.frontends.numpy.library.reductions import group_sums
from adbench.frontends.numpy.signs import Sign
from adbench.frontends.numpy.tracer import is_surely

_ON_ROWS: dict[str, Any] = {"max": np.nanmax, "min": np.nanmin, "prod": np.nanprod, "median": np.nanmedian}
_RUNNING: dict[str, Any] = {
    "cumsum": np.nancumsum,
    "cumprod": np.nancumprod,
    "cummax": lambda rows, axis: np.maximum.accumulate(np.where(np.isnan(rows), -np.inf, rows), axis),
    "cummin": lambda rows, axis: np.minimum.accumulate(np.where(np.isnan(rows), np.inf, rows), axis),
}


def by_group(how: str, item: Any, codes: np.ndarray, count: int, **options: Any) -> Any:
    """A Series with a cell for each of `count` groups, or for each row. A code of -1 is in no group."""
    if options.get("min_count", 0) > 0 or not options.get("skipna", True):
        refuse_pandas(f"`groupby(...).{how}` with these arguments")
    note_skipped(item, how)
    groups, values = _Groups(codes, count), bare(item)
    is_finite = values.dtype.kind != "f" or is_surely(values, Sign.FINITE)
    present = np.ones(len(values), bool) if is_finite else ~np.isnan(values)
    if how in _RUNNING:
        totals = _RUNNING[how](groups.rows(values), 1)[codes, groups.places]
        return labelled_like(item, guarded(present & (codes >= 0), totals, np.nan), item)
    if how in _ON_ROWS:
        result = _ON_ROWS[how](groups.rows(values), axis=1)
    elif how in ("first", "last"):
        rows = groups.rows(values)[:, :: 1 if how == "first" else -1]
        chosen = np.argmax(groups.rows(present * 1.0)[:, :: 1 if how == "first" else -1] == 1, 1)
        result = np.take_along_axis(rows, chosen[:, None], 1)[:, 0]
    elif how in ("any", "all"):
        result = groups.sums(present & ((values != 0) == (how == "any"))) > 0
        result = result if how == "any" else ~result
    elif how in ("sum", "mean", "var", "std", "sem"):
        result = groups.moment(how, guarded(present, values, 0.0), present, options.get("ddof", 1))
    else:
        refuse_pandas(f"`groupby(...).{how}`")
    empty = groups.sums(~missing_in(item)) == 0
    missing = empty & (how not in ("sum", "prod", "any", "all"))
    return labelled_like(pd.Series(empty), result, item, missing=missing)


class _Groups:
    def __init__(self, codes: np.ndarray, count: int) -> None:
        self.codes, self.count, self.kept = codes, count, np.flatnonzero(codes >= 0)

    @functools.cached_property
    def places(self) -> np.ndarray:
        """Each value's place in its group."""
        return pd.Series(self.codes).groupby(self.codes).cumcount().to_numpy()

    def rows(self, values: Any) -> Any:
        """A row for each group, filled up with NaN."""
        positions = np.full((self.count, self.places.max() + 1), -1)
        positions[self.codes[self.kept], self.places[self.kept]] = self.kept
        return guarded(positions >= 0, values[positions], np.nan)

    def sums(self, values: Any) -> Any:
        values = values if len(self.kept) == len(values) else values[self.kept]
        return group_sums(values, self.codes[self.kept], self.count)

    def moment(self, how: str, values: Any, present: Any, ddof: int) -> Any:
        """A group that is too small gives NaN by choice, not by a division that would reach derivatives."""
        if how == "sum":
            return self.sums(values)
        counts = self.sums(present)
        means = self.sums(values) / np.maximum(counts, 1)
        if how == "mean":
            return guarded(counts > 0, means, np.nan)
        squares = self.sums(guarded(present, values - means[self.codes], 0.0) ** 2)
        enough = counts > ddof
        spread = guarded(enough, squares / np.maximum(counts - ddof, 1), 1.0)
        if how != "var":
            spread = np.sqrt(spread if how == "std" else spread / np.maximum(counts, 1))
        return guarded(enough, spread, np.nan)
