"""SciPy's private helpers that compute a formula only on the entries where a mask holds."""

import importlib
from typing import Any

import numpy as np

from adbench.frontends.numpy.calls import call
from adbench.frontends.numpy.library.guards import applied_where, filled
from adbench.frontends.numpy.registry import translates
from adbench.frontends.numpy.tracer import asarray


def private(module: str, name: str) -> list[Any]:
    """SciPy's function of this name, if this version has it."""
    found = importlib.import_module(module)
    for part in name.split("."):
        found = getattr(found, part, None)  # type: ignore[assignment]
    return [] if found is None else [found]


@translates(*private("scipy.stats._continuous_distns", "xpx.apply_where"))
def apply_where(
    cond: Any, args: Any, f1: Any, f2: Any = None, *, fill_value: Any = None, xp: Any = None
) -> Any:
    cond, args = asarray(cond), args if isinstance(args, tuple) else (args,)

    def otherwise() -> Any:
        return fill_value if f2 is None else applied_where(~cond, args, call(f2), lambda: 0.0)

    return asarray(filled(applied_where(cond, args, call(f1), otherwise), fill_value))


@translates(*private("scipy._lib._util", "_lazywhere"))
def lazy_where(cond: Any, arrays: Any, f: Any, fillvalue: Any = None, f2: Any = None) -> Any:
    return apply_where(cond, tuple(arrays), f, f2, fill_value=fillvalue)


@translates(*private("scipy._lib._util", "_lazyselect"))
def lazy_select(condlist: Any, choicelist: Any, arrays: Any, default: Any = 0) -> Any:
    shape = np.broadcast_shapes(*[asarray(each).shape for each in arrays])
    result, vectors = np.float64(default), [np.atleast_1d(asarray(each)) for each in arrays]
    for condition, formula in zip(condlist, choicelist):
        result = applied_where(condition, vectors, call(formula), lambda earlier=result: earlier)  # type: ignore[misc]
    return result.reshape(shape)
