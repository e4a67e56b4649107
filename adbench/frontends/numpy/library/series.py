"""A Series' methods that rank its values, or compare it with another."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from adbench.frontends.numpy.library.columns import refuse_as_key
from adbench.frontends.numpy.library.guards import guarded
from adbench.frontends.numpy.library.labelled import (
    METHODS,
    aligned,
    bare,
    labelled_like,
    missing_in,
    refuse_pandas,
)
from adbench.frontends.numpy.signs import Sign
from adbench.frontends.numpy.tracer import is_surely


class _UnknownLabel:
    """A row's label after sorting by the parameters. It can be told from its own kind, and no more."""

    __lt__ = __gt__ = refuse_as_key
    __hash__ = object.__hash__

    def __eq__(self, other: object) -> bool:
        # pandas compares labels with the name of any attribute that it is asked for.
        return other is self if isinstance(other, _UnknownLabel | str) else refuse_as_key()


def _values(item: Any, method: str) -> Any:
    return bare(item) if item.ndim == 1 else refuse_pandas(f"`DataFrame.{method}`")


def _present(values: Any) -> Any:
    return np.ones(len(values), bool) if is_surely(values, Sign.FINITE) else ~np.isnan(values)


def _sorted(item: Any, *, ascending: bool = True, ignore_index: bool = False, kind: Any = None) -> Any:
    values = _values(item, "sort_values")
    unknown = None if ignore_index else np.fromiter((_UnknownLabel() for _ in range(len(item))), object)
    like = pd.Series(np.zeros(len(item)), unknown, name=item.name)
    result = np.sort(values) if ascending else -np.sort(-values)
    return labelled_like(like, result, item, missing=np.sort(missing_in(item)))


def _quantile(item: Any, q: Any = 0.5, interpolation: Any = "linear") -> Any:
    values = _values(item, "quantile")
    result = (np.quantile if is_surely(values, Sign.FINITE) else np.nanquantile)(
        values, q, method=interpolation
    )
    return (
        labelled_like(pd.Series(0.0, q, name=item.name), result, item, missing=False)
        if np.ndim(q)
        else result
    )


def _running(ufunc: np.ufunc, losing: float) -> Callable[..., Any]:
    def running(item: Any) -> Any:
        values = _values(item, "cum" + ufunc.__name__[:3])
        present = _present(values)
        return labelled_like(
            item, guarded(present, ufunc.accumulate(guarded(present, values, losing)), np.nan), item
        )

    return running


def _deviations(item: Any, other: Any, method: str) -> tuple[Any, Any, Any]:
    """Of both from their means, over the rows where both are present, and the number of those."""
    pair = [_values(each, method) for each in aligned(item, other)]
    present = _present(pair[0]) & _present(pair[1])
    kept, count = [guarded(present, each, 0.0) for each in pair], present.sum()
    first, second = (guarded(present, each - each.sum() / count, 0.0) for each in kept)
    return first, second, count


def covariance(item: Any, other: Any, *, ddof: int = 1) -> Any:
    first, second, count = _deviations(item, other, "cov")
    return first @ second / (count - ddof)


def correlation(item: Any, other: Any) -> Any:
    first, second, _ = _deviations(item, other, "corr")
    return first @ second / np.sqrt((first @ first) * (second @ second))


METHODS |= {
    "sort_values": _sorted,
    "nsmallest": lambda item, n=5: _sorted(item).head(n),
    "nlargest": lambda item, n=5: _sorted(item, ascending=False).head(n),
    "quantile": _quantile,
    "cummax": _running(np.maximum, -np.inf),
    "cummin": _running(np.minimum, np.inf),
    "cov": covariance,
    "corr": correlation,
}
