"""Functions of a selection by a mask that depends on the parameters. Each works on the whole array."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.special as sp

from adbench.frontends.numpy.calls import call
from adbench.frontends.numpy.failures import fail
from adbench.frontends.numpy.library.reductions import axes_of
from adbench.frontends.numpy.masks import Selection, refuse_selection, spread_over
from adbench.frontends.numpy.registry import TRANSLATIONS, handles_labelled, public_name
from adbench.frontends.numpy.signs import Sign
from adbench.frontends.numpy.tracer import apply, asarray, is_surely, is_traced

_HARMLESS = 0.5  # in the domain of nearly every function


def _named(names: str) -> set[Any]:
    """NumPy's functions and an array's methods."""
    return {getattr(owner, name, np.asarray) for name in names.split() for owner in (np, np.ndarray)}


# Their derivatives are constants, so that a dropped entry passes back its zero unchanged.
_LINEAR = _named("add subtract negative positive asarray asanyarray array copy astype atleast_1d real where")
_LINEAR |= _named("less less_equal greater greater_equal equal not_equal zeros_like ones_like full_like")
# Their derivatives are finite where their operands are.
_TAME = _named("multiply square abs maximum minimum clip matmul dot") | {abs}
_ENTRYWISE = _LINEAR | _TAME | _named("round around nan_to_num isclose sinc") | {pow, sp.polygamma}


def _is_entrywise(function: Any) -> bool:
    if isinstance(function, np.ufunc):
        return function.signature is None
    of_distribution = getattr(function, "__qualname__", "").startswith("rv_")
    return function in _ENTRYWISE or (of_distribution and function.__name__ not in ("nnlf", "fit"))


def _is_safe(function: Any, operands: list[Any]) -> bool:
    is_square = function is np.power and type(operands[1]) in (int, float) and operands[1] == 2
    return function in _LINEAR or (
        (function in _TAME or is_square)
        and all(each is None or is_surely(each, Sign.FINITE) for each in operands)
    )


def _entrywise(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    given = [*args, *kwargs.values()]
    first, *others = selections = [each for each in given if isinstance(each, Selection)]
    labels = [each.labels for each in selections if each.labels is not None]
    if "out" in kwargs or not all(labels[0].equals(each) for each in labels):
        refuse_selection(f"This call of `{public_name(function)}` on")
    for other in others:
        first.require_same_rows(other.keep, other.axis)
    operands, exposed = [], []
    for at, each in enumerate(given):
        if isinstance(each, Selection):
            operands.append(each.whole)
        else:
            operands.append(spread_over(first, each) if is_traced(each) or np.ndim(each) else each)
        if (
            is_traced(operands[at])
            and operands[at].dtype.kind == "f"
            and not getattr(each, "shielded", False)
        ):
            exposed.append(at)
    if exposed and not _is_safe(function, operands):
        # NumPy never computes the dropped entries, so a NaN among them must not reach a derivative.
        for at in exposed:
            operands[at] = apply("where", first.mask, operands[at], _HARMLESS)
        exposed = []
    result = call(function)(*operands[: len(args)], **dict(zip(kwargs, operands[len(args) :])))
    return Selection(asarray(result), first.keep, first.axis, not exposed, labels[0] if labels else None)


def _filling(function: Any, neutral: Any, needs_one: bool = False) -> Callable[..., Any]:
    def reduce(selection: Selection, axis: Any, **options: Any) -> Any:
        filled = selection.filled(neutral)
        result = call(function)(filled, axis=axis, **options)
        if not needs_one:
            return result
        if selection.labels is not None:
            return np.where(selection.keep.any(), result, np.nan)
        fail(ValueError, ~selection.keep.any())
        return result.astype(selection.dtype)

    return reduce


def _masking(function: Any) -> Callable[..., Any]:
    return lambda selection, axis, **options: function(
        asarray(selection.filled(0.0)), axis=axis, where=selection.mask, **options
    )


def _ranking(function: Any) -> Callable[..., Any]:
    def reduce(selection: Selection, axis: Any, **options: Any) -> Any:
        spoilt = np.isnan(selection.filled(0.0)).any(axis)
        return np.where(spoilt, np.nan, function(selection.filled(np.nan), axis=axis, **options))

    return reduce


_REDUCTIONS: dict[str, Callable[..., Any]] = {
    **{name: _filling(getattr(np, name), False) for name in ("sum", "any", "count_nonzero")},
    **{name: _filling(getattr(np, name), True) for name in ("prod", "all")},
    **dict.fromkeys(("max", "amax"), _filling(np.max, -np.inf, needs_one=True)),
    **dict.fromkeys(("min", "amin"), _filling(np.min, np.inf, needs_one=True)),
    **{name: _masking(getattr(np, name)) for name in ("mean", "var", "std")},
    **{name: _ranking(getattr(np, "nan" + name)) for name in ("median", "quantile", "percentile")},
    "average": _masking(np.mean),
    "fsum": _filling(np.sum, False),
    "logsumexp": _filling(sp.logsumexp, -np.inf),
    "norm": _filling(np.linalg.norm, 0.0),
}


def _reduced(function: Any, selection: Selection, *args: Any, **options: Any) -> Any:
    name = function.__name__.removeprefix("nan")
    leading = {"quantile": ["q"], "percentile": ["q"], "norm": ["ord"]}.get(name, [])
    options |= dict(zip([*leading, "axis"], args))
    axis = options.pop("axis", 0 if function in (sum, max, min, any, all, math.prod) else None)
    if (weights := options.pop("weights", None)) is not None:
        return np.sum(selection * weights, axis) / np.sum(weights, axis)
    known = {*leading, "ddof", "keepdims"}
    if len(args) > len(leading) + 1 or options.keys() - known or options.get("ord") not in (None, 1, 2):
        refuse_selection(f"`{public_name(function)}` with these arguments, of")
    own, axes = selection.ndim + selection.axis, axes_of(selection, axis)
    if own not in axes:
        whole = (
            selection.whole if selection.shielded or name in ("sum", "mean") else selection.filled(_HARMLESS)
        )
        later = 0 if options.get("keepdims") else sum(each > own for each in axes)
        return selection.holding(call(function)(whole, axis=axis, **options), selection.axis + later)
    if selection.labels is not None and function in (np.ndarray.var, np.ndarray.std):
        options.setdefault("ddof", 1)
    if name != function.__name__ or (selection.labels is not None and function not in (sum, math.fsum)):
        selection = _without_nan(selection)
    return _REDUCTIONS[name](selection, axis, **options)


def _without_nan(selection: Selection) -> Selection:
    if selection.dtype.kind != "f" or is_surely(selection.whole, Sign.FINITE):
        return selection
    if selection.ndim > 1:
        refuse_selection("Skipping NaN in the rows of")
    return _narrowed(selection, ~np.isnan(selection.whole))


def _narrowed(selection: Selection, mask: Any) -> Selection:
    return Selection(selection.whole, selection.keep & mask, selection.axis, labels=selection.labels)


def _product(a: Any, b: Any) -> Any:
    """`a @ b`, where the selected axis is summed over in both, or is an outer axis of one."""
    if not (0 < np.ndim(a) <= 2 and 0 < np.ndim(b) <= 2):
        refuse_selection("This product with")
    left, right = isinstance(a, Selection), isinstance(b, Selection)
    if left and right and a.axis == -1 and b.axis == -b.ndim:
        a.require_same_rows(b.keep, -1)
        return a.filled(0.0) @ b.filled(0.0)
    rows, other = (a, b) if left else (b.T, asarray(a).T)
    if (left and right) or rows.axis != -2:
        refuse_selection("This product with")
    # The other factor is shared by all rows, so the dropped ones must be finite.
    finite = is_surely(rows.whole, Sign.FINITE) and is_surely(other, Sign.FINITE)
    whole = (rows.whole if finite else rows.filled(0.0)) @ asarray(other)
    result = Selection(whole, rows.keep, -whole.ndim)
    return result if left else result.T


def _entry(selection: Selection, number: int) -> Any:
    """The position in the whole of the selection's entry with this number."""
    keep = selection.keep[::-1] if number < 0 else selection.keep
    reached = np.cumsum(keep) > (~number if number < 0 else number)
    fail(IndexError, ~reached[-1])
    return len(keep) - 1 - np.argmax(reached) if number < 0 else np.argmax(reached)


def _getitem(selection: Selection, key: Any) -> Any:
    if (
        isinstance(key, Selection)
        and key.dtype == bool
        and key.ndim == 1
        and selection.axis == -selection.ndim
    ):
        key.require_same_rows(selection.keep, -1)
        return _narrowed(selection, key.whole)
    entries = list(key) if isinstance(key, tuple) else [key]
    basic = all(each is None or each is ... or isinstance(each, int | np.integer | slice) for each in entries)
    if not basic or selection.labels is not None:
        refuse_selection("This indexing of")
    if ... not in entries:
        entries.append(...)
    gap, used = entries.index(...), sum(each is not None for each in entries) - 1
    entries[gap : gap + 1] = [slice(None)] * (selection.ndim - used)
    own = [at for at, each in enumerate(entries) if each is not None][selection.axis]
    entry, entries[own] = entries[own], slice(None)
    axis = -sum(not isinstance(each, int | np.integer) for each in entries[own:])
    whole = selection.whole[tuple(entries)]
    if isinstance(entry, int | np.integer):
        return call(np.take)(whole, _entry(selection, int(entry)), axis)
    if entry != slice(None):
        refuse_selection("A slice of")
    return selection.holding(whole, axis)


def _setitem(selection: Selection, key: Any, item: Any) -> None:
    if not (isinstance(key, Selection) and key.dtype == bool and key.ndim == selection.ndim):
        refuse_selection("This assignment to")
    if isinstance(item, Selection):
        refuse_selection("This assignment to")
    selection.become(np.where(key, item, selection))


def _size(selection: Selection, axis: int | None = None) -> Any:
    if selection.labels is not None:
        return _without_nan(selection).size
    return selection.size if axis is None else selection.shape[axis]


def _running(function: Any, neutral: Any) -> Callable[..., Any]:
    def run(selection: Selection, axis: Any = None) -> Selection:
        if selection.ndim != 1 or selection.labels is not None:
            refuse_selection(f"This call of `{public_name(function)}` on")
        return Selection(function(selection.filled(neutral)), selection.keep, -1)

    return run


def _flattened(selection: Selection, shape: Any = -1) -> Selection:
    if selection.ndim != 1 or shape not in (-1, (-1,)):
        refuse_selection("Reshaping")
    return selection


_OTHERS: dict[Any, Callable[..., Any]] = {
    operator.getitem: _getitem,
    operator.setitem: _setitem,
    isinstance: lambda selection, kinds: issubclass(np.ndarray, kinds) and selection.labels is None,
    np.size: _size,
    np.shape: lambda selection: selection.shape,
    np.ndim: lambda selection: selection.ndim,
    np.isscalar: lambda selection: False,
    **dict.fromkeys((np.matmul, np.dot, np.ndarray.dot), _product),
    **dict.fromkeys((np.cumsum, np.ndarray.cumsum), _running(np.cumsum, False)),
    **dict.fromkeys((np.cumprod, np.ndarray.cumprod), _running(np.cumprod, True)),
    **dict.fromkeys(_named("ravel flatten reshape") - {np.asarray}, _flattened),
}


@handles_labelled(lambda item: isinstance(item, Selection))
def handle(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    is_first = bool(args) and isinstance(args[0], Selection)
    if function in (operator.getitem, operator.setitem, np.place) and not is_first:
        return TRANSLATIONS[function].implementation(*args, **kwargs)
    is_freezing = getattr(function, "__qualname__", "") in ("rv_generic.__call__", "rv_generic.freeze")
    if function is np.append or is_freezing:
        return TRANSLATIONS[function].implementation(*args, **kwargs)
    if function in _OTHERS and (is_first or _OTHERS[function] is _product):
        return _OTHERS[function](*args, **kwargs)
    if function is np.ufunc.reduce and args[0] is np.logaddexp and len(args) == 2:
        return _reduced(sp.logsumexp, args[1], **({"axis": 0} | kwargs))
    if _is_entrywise(function) and not (function is np.where and len(args) == 1):
        return _entrywise(function, args, kwargs)
    is_pairwise = function in (max, min) and len(args) > 1
    if is_first and function.__name__.removeprefix("nan") in _REDUCTIONS and not is_pairwise:
        return _reduced(function, *args, **kwargs)
    return refuse_selection(f"`{public_name(function)}` of")
