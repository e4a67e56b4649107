"""`rolling`, `expanding` and `ewm` of a Series."""

import functools
from typing import Any

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from adbench.frontends.numpy.calls import steps
from adbench.frontends.numpy.library.guards import guarded
from adbench.frontends.numpy.library.labelled import bare, labelled_like, missing_in, refuse_pandas
from adbench.frontends.numpy.signs import Sign
from adbench.frontends.numpy.tracer import asarray, is_surely


class _Windows:
    """A subclass says how to add up each window, and how to spread a result over its window."""

    kind: str

    def __init__(self, item: Any, fewest: int, options: dict[str, Any]) -> None:
        if item.ndim != 1 or options:
            refuse_pandas(f"`{self.kind}` of a DataFrame, or with these arguments,")
        self.item, self.fewest = item, fewest

    def sums(self, values: Any) -> Any:
        raise NotImplementedError

    def squares(self, values: Any, present: Any, means: Any) -> Any:
        """Each window's sum of squared deviations from its mean."""
        raise NotImplementedError

    def statistic(self, method: str, ddof: int = 1) -> Any:
        values, known = asarray(bare(self.item)), ~missing_in(self.item)
        # pandas takes an infinity as missing here.
        present = known if is_surely(values, Sign.FINITE) else np.isfinite(values)
        values, counts = guarded(present, values, 0.0), self.sums(present * 1.0)
        result, fewest = self.sums(values), self.fewest
        if method != "sum":
            result, fewest = result / np.maximum(counts, 1), max(fewest, 1)
        if method in ("var", "std"):
            fewest = max(fewest, ddof + 1)
            result = self.squares(values, present, result) / np.maximum(counts - ddof, 1)
            result = result if method == "var" else np.sqrt(guarded(counts >= fewest, result, 1.0))
        missing = self.sums(known * 1.0) < fewest
        return labelled_like(self.item, guarded(counts >= fewest, result, np.nan), self.item, missing=missing)

    def __getattr__(self, method: str) -> Any:
        if not hasattr(pd.api.typing.Rolling, method) or method.startswith("_"):
            raise AttributeError(method)
        if method not in ("sum", "mean", "var", "std"):
            refuse_pandas(f"`{self.kind}(...).{method}`")
        return functools.partial(self.statistic, method)


class Rolling(_Windows):
    kind = "rolling"

    def __init__(
        self, item: Any, window: Any, min_periods: Any = None, center: bool = False, **options: Any
    ) -> None:
        if not isinstance(window, int | np.integer):
            refuse_pandas("`rolling`, other than over a number of rows,")
        super().__init__(item, window if min_periods is None else min_periods, options)
        after = (window - 1) // 2 if center else 0
        self.window, self.margins = int(window), (window - 1 - after, after)

    def _rows(self, values: Any) -> Any:
        return sliding_window_view(np.pad(values, self.margins), self.window)

    def sums(self, values: Any) -> Any:
        return self._rows(values).sum(1)

    def squares(self, values: Any, present: Any, means: Any) -> Any:
        return (guarded(self._rows(present), self._rows(values) - means[:, None], 0.0) ** 2).sum(1)


class Expanding(_Windows):
    kind = "expanding"

    def __init__(self, item: Any, min_periods: int = 1, **options: Any) -> None:
        super().__init__(item, min_periods, options)

    def sums(self, values: Any) -> Any:
        return np.cumsum(values)

    def squares(self, values: Any, present: Any, means: Any) -> Any:
        earlier = np.concatenate([means[:1], means[:-1]])  # Welford's update, as in pandas
        return np.cumsum(guarded(present, (values - earlier) * (values - means), 0.0))


class Exponential:
    """`ewm`, whose rate may depend on the parameters too."""

    def __init__(
        self,
        item: Any,
        com: Any = None,
        span: Any = None,
        halflife: Any = None,
        alpha: Any = None,
        *,
        adjust: bool = True,
        **options: Any,
    ) -> None:
        self.missing = missing_in(item)
        self.first = int(np.argmin(self.missing))
        if item.ndim != 1 or options or self.missing[self.first :].any():
            refuse_pandas("`ewm` of a DataFrame, across missing cells, or with these arguments,")
        if halflife is not None:
            alpha = -np.expm1(-np.log(2) / halflife)
        elif alpha is None:
            alpha = 2 / (span + 1) if com is None else 1 / (1 + com)
        self.item, self.alpha, self.adjust = item, alpha, adjust

    def mean(self) -> Any:
        values, decay = asarray(bare(self.item))[self.first :], 1 - self.alpha
        gain = 1.0 if self.adjust else self.alpha
        totals = [values[0]]
        for time in steps(range(1, len(values))):
            totals.append(decay * totals[-1] + gain * values[time])
        means = asarray(totals)
        if self.adjust:
            means = means / np.cumsum(decay ** np.arange(len(values)))
        result = np.concatenate([np.full(self.first, np.nan), means]) if self.first else means
        return labelled_like(self.item, result, self.item)

    def __getattr__(self, method: str) -> Any:
        if not hasattr(pd.api.typing.ExponentialMovingWindow, method) or method.startswith("_"):
            raise AttributeError(method)
        return refuse_pandas(f"`ewm(...).{method}`")
