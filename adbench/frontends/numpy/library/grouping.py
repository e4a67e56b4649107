"""`groupby` and `rolling` on a Series that depends on the parameters."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from adbench.frontends.numpy.calls import call, steps
from adbench.frontends.numpy.library.labelled import (
    bare,
    labelled_like,
    note_skipped,
    refuse_pandas,
    stand_in,
)
from adbench.frontends.numpy.library.reductions import group_sums
from adbench.frontends.numpy.library.special import guarded
from adbench.frontends.numpy.tracer import asarray, is_traced

_ON_ROWS: dict[str, Any] = {"max": np.nanmax, "min": np.nanmin, "prod": np.nanprod, "median": np.nanmedian}


class Groups:
    def __init__(self, item: Any, by: Any = None, **options: Any) -> None:
        if item.ndim != 1 or is_traced(by):
            refuse_pandas("`groupby` of a DataFrame, or by a traced key,")
        groups = stand_in(item).groupby(by, **options)
        self.item, self.like, self.codes = item, groups.sum(), np.full(len(item), -1)
        for key, rows in groups.indices.items():
            self.codes[rows] = self.like.index.get_loc(key)

    def _sums(self, values: Any) -> Any:
        kept = np.flatnonzero(self.codes >= 0)
        values = values if len(kept) == len(values) else values[kept]
        return group_sums(values, self.codes[kept], len(self.like))

    def _rows(self, values: Any) -> tuple[Any, np.ndarray]:
        """A row for each group, filled up with NaN, and each value's place in its row."""
        places = pd.Series(self.codes).groupby(self.codes).cumcount().to_numpy()
        positions, kept = np.full((len(self.like), places.max() + 1), -1), np.flatnonzero(self.codes >= 0)
        positions[self.codes[kept], places[kept]] = kept
        return guarded(positions >= 0, values[positions], np.nan), places

    def cumsum(self) -> Any:
        note_skipped(self.item, "cumsum")
        values = bare(self.item)
        rows, places = self._rows(values)
        totals = np.nancumsum(rows, 1)[self.codes, places]
        return labelled_like(
            self.item, np.where(np.isnan(values) | (self.codes < 0), np.nan, totals), self.item
        )

    def _statistic(self, method: str, ddof: int = 1) -> Any:
        if method not in ("sum", "mean", "var", "std", *_ON_ROWS):
            refuse_pandas(f"`groupby(...).{method}`")
        note_skipped(self.item, method)
        values = bare(self.item)
        if method in _ON_ROWS:
            return _ON_ROWS[method](self._rows(values)[0], axis=1)
        present = ~np.isnan(values)
        result = self._sums(np.where(present, values, 0.0))
        if method == "sum":
            return result
        counts = self._sums(present)
        if method == "mean":
            return result / counts
        deviations = np.where(present, values - (result / counts)[self.codes], 0.0)
        variances = self._sums(deviations**2) / np.maximum(counts - ddof, 0)
        return variances if method == "var" else np.sqrt(variances)

    def __iter__(self) -> Iterator[tuple[Any, Any]]:
        rows = (np.flatnonzero(self.codes == code) for code in range(len(self.like)))
        return ((key, self.item.iloc[each]) for key, each in zip(self.like.index, rows))

    def apply(self, function: Any) -> Any:
        results = [call(function)(group) for _, group in steps(self)]
        if any(map(np.ndim, results)):
            refuse_pandas("`groupby(...).apply` with a result that is not one number")
        return labelled_like(self.like, asarray(results), self.item, missing=False)

    def agg(self, method: Any, *others: Any, **options: Any) -> Any:
        if callable(method) and not (others or options):
            return self.apply(method)
        if others or options.keys() - {"ddof"}:
            refuse_pandas(f"`groupby(...).{method}` with these arguments")
        return labelled_like(self.like, self._statistic(method, **options), self.item, missing=False)

    def transform(self, method: str, **options: Any) -> Any:
        values = guarded(self.codes >= 0, self._statistic(method, **options)[self.codes], np.nan)
        return labelled_like(self.item, values, self.item, missing=self.codes < 0)

    def __getattr__(self, method: str) -> Any:
        if not hasattr(pd.api.typing.SeriesGroupBy, method) or method.startswith("_"):
            raise AttributeError(method)
        return functools.partial(self.agg, method)


class Windows:
    def __init__(self, item: Any, window: Any, **options: Any) -> None:
        if item.ndim != 1 or options or not isinstance(window, int | np.integer):
            refuse_pandas("`rolling`, other than with a number of rows of a Series,")
        self.item, self.before = item, (window - 1, 0)
        self.missing = self._windows(item.missing, True).any(1)

    def _windows(self, values: Any, padding: Any) -> Any:
        return sliding_window_view(np.pad(values, self.before, constant_values=padding), self.before[0] + 1)

    def _statistic(self, method: str, **options: Any) -> Any:
        if method not in ("sum", "mean", "var", "std"):
            refuse_pandas(f"`rolling(...).{method}`")
        windows = np.where(self.missing[:, None], 0.0, self._windows(bare(self.item), 0.0))
        values = getattr(windows, method)(1, **({"ddof": 1} if method in ("var", "std") else {}) | options)
        return labelled_like(
            self.item, np.where(self.missing, np.nan, values), self.item, missing=self.missing
        )

    def __getattr__(self, method: str) -> Any:
        if not hasattr(pd.api.typing.Rolling, method) or method.startswith("_"):
            raise AttributeError(method)
        return functools.partial(self._statistic, method)
