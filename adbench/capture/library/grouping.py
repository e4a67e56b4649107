"""`groupby` on a Series that depends on the parameters, by keys that are data."""

import functools
from typing import Any

import numpy as np
import pandas as pd

from adbench.capture.library.labelled import bare, labelled_like, note_skipped, refuse_pandas, stand_in
from adbench.capture.library.reductions import group_sums
from adbench.capture.library.special import guarded
from adbench.capture.tracer import is_traced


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

    def _statistic(self, method: str, ddof: int = 1) -> Any:
        if method not in ("sum", "mean", "var", "std"):
            refuse_pandas(f"`groupby(...).{method}`")
        note_skipped(self.item, method)
        values = bare(self.item)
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

    def agg(self, method: str, **options: Any) -> Any:
        return labelled_like(self.like, self._statistic(method, **options), self.item, missing=False)

    def transform(self, method: str, **options: Any) -> Any:
        values = guarded(self.codes >= 0, self._statistic(method, **options)[self.codes], np.nan)
        return labelled_like(self.item, values, self.item, missing=self.codes < 0)

    def __getattr__(self, method: str) -> Any:
        if not hasattr(pd.api.typing.SeriesGroupBy, method) or method.startswith("_"):
            raise AttributeError(method)
        return functools.partial(self.agg, method)
