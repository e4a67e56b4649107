"""What NumPy's functions and pandas' methods do with a Series or a DataFrame beside traced values."""

import functools
import operator
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from adbench.frontends.numpy.library.arguments import converted, copied
from adbench.frontends.numpy.library.labelled import (
    METHODS,
    Labelled,
    aligned,
    bare,
    doubt_missing,
    is_labelled,
    labelled_like,
    missing_in,
    moved,
    note_skipped,
    refuse_pandas,
    shell,
    stand_in,
)
from adbench.frontends.numpy.library.windows import Expanding, Exponential, Rolling
from adbench.frontends.numpy.registry import TRANSLATIONS, handles_labelled, translates
from adbench.frontends.numpy.signs import Sign
from adbench.frontends.numpy.tracer import Compound, asarray, is_surely, is_traced
from adbench.problem import gradient_scaling


def _run(function: Any, *args: Any, **kwargs: Any) -> Any:
    """The translation, on values without labels."""
    plain = {name: bare(item) for name, item in kwargs.items()}
    return TRANSLATIONS[function].implementation(*map(bare, args), **plain)


def _cellwise(action: Callable[..., Any], *operands: Any, axis: int = 1, spreads_nan: bool = True) -> Any:
    """Align the operands, and label the result."""
    items = list(operands)
    places = [at for at, each in enumerate(items) if is_labelled(each)]
    for at in places[1:] * 2:  # twice, so that all end on the union of all
        items[places[0]], items[at] = aligned(items[places[0]], items[at], axis)
    sources = [items[at] for at in places]
    like = max(sources, key=lambda each: each.ndim)

    def spread(item: Any, part: Any) -> Any:
        return part[:, None] if axis == 0 and np.ndim(item) == 1 < like.ndim else part

    values = [spread(each, asarray(bare(each))) for each in items]
    missing = functools.reduce(np.logical_or, [spread(each, missing_in(each)) for each in sources])
    if not (spreads_nan and missing.any()):
        return labelled_like(like, action(*values), *sources, missing=False)
    # Nothing is computed from a missing cell, so that it cannot reach a derivative if it is skipped later.
    result = np.where(missing, np.nan, action(*[np.where(missing, 0.5, each) for each in values]))
    return labelled_like(like, result, *sources, missing=missing)


def _spreads_nan(function: Any, operands: tuple[Any, ...]) -> bool:
    """Whether a NaN in any operand always gives NaN."""
    if function in (np.power, np.float_power, pow):
        return not any(isinstance(each, Real) and each == unit for each, unit in zip(operands, (1, 0)))
    return function not in (np.fmax, np.fmin) and not any(
        each in function.types for each in ("d->?", "dd->?")
    )


def _elementwise(function: Any, *operands: Any, axis: int = 1, **kwargs: Any) -> Any:
    action = functools.partial(_run, function, **kwargs)
    return _cellwise(action, *operands, axis=axis, spreads_nan=_spreads_nan(function, operands))


def _dot(a: Any, b: Any) -> Any:
    if is_labelled(a) and is_labelled(b):
        b = moved(b, lambda each: each.reindex(a.axes[-1])) if not a.axes[-1].equals(b.axes[0]) else b
    values = _run(np.matmul, a, b)
    like = shell(a) @ shell(b)
    if not is_labelled(like):
        return values
    missing = np.zeros(like.shape, bool)
    rows: Any
    if is_labelled(a) and a.ndim == 2 and (rows := missing_in(a).any(1)).any():
        missing = np.broadcast_to(rows, like.shape[::-1]).T
        values = np.where(missing, np.nan, _run(np.matmul, np.where(rows[:, None], 0.0, bare(a)), b))
    return labelled_like(like, values, a, b, missing=missing)


def _refuse_options(method: str, options: dict[str, Any]) -> None:
    for name, item in options.items():
        if item is not None and item is not False and name != "numeric_only":
            refuse_pandas(f"`{method}` with `{name}=`")


def _axis(axis: Any) -> Any:
    return {"index": 0, "rows": 0, "columns": 1}.get(axis, axis)


def _reduction(method: str, skipping: Any, strict: Any, **defaults: Any) -> Callable[..., Any]:
    def reduce(item: Any, axis: Any = 0, *, skipna: bool = True, **options: Any) -> Any:
        own = {name: options.pop(name, default) for name, default in defaults.items()}
        _refuse_options(method, options)
        like = getattr(stand_in(item), method)(axis=axis)
        if skipna:
            note_skipped(item, method)
        values, along = bare(item), (_axis(axis) or 0) if is_labelled(like) else None
        skips = skipna and values.dtype.kind == "f" and not is_surely(values, Sign.FINITE)
        result = _run(skipping if skips else strict, values, axis=along, **own)
        if not is_labelled(like):
            return result
        if skips and method.startswith("cum"):
            return labelled_like(like, np.where(np.isnan(values), np.nan, result), item)
        return labelled_like(like, result, item, missing=False)

    return reduce


def _arithmetic(ufunc: np.ufunc, reflected: bool = False) -> Callable[..., Any]:
    def method(item: Any, other: Any, axis: Any = 1, *, fill_value: Any = None, **options: Any) -> Any:
        _refuse_options(ufunc.__name__, options)
        if fill_value is not None:
            if not is_labelled(other) or other.ndim != item.ndim:
                refuse_pandas(f"`{ufunc.__name__}` with `fill_value=` and an operand without the same axes")
            item, other = aligned(item, other)
            item, other = (
                _where(a, a.notna() | b.isna(), fill_value) for a, b in ((item, other), (other, item))
            )
        operands = (other, item) if reflected else (item, other)
        return _elementwise(ufunc, *operands, axis=_axis(axis) if item.ndim == 2 else 1)

    return method


def _moving(method: str) -> Callable[..., Any]:
    def move(item: Any, *args: Any, **options: Any) -> Any:
        fill = options.pop("fill_value", None)
        result = moved(item, lambda each: getattr(each, method)(*args, **options))
        if fill is None:
            return result
        return _where(result, getattr(stand_in(item), method)(*args, **options).notna(), fill)

    return move


def _where(item: Any, cond: Any, other: Any = np.nan) -> Any:
    for each in filter(is_labelled, (cond, other)):
        if each.ndim != item.ndim or not all(map(pd.Index.equals, each.axes, item.axes)):
            refuse_pandas("`where` between objects with different labels")
    missing: Any = False
    if not is_traced(cond):
        missing = np.where(cond, missing_in(item), missing_in(other))
    return labelled_like(item, np.where(bare(cond), bare(item), bare(other)), item, other, missing=missing)


def _dropna(item: Any) -> Any:
    note_skipped(item, "dropna")
    doubt_missing("dropna")
    return moved(item, lambda each: each.mask(missing_in(item)).dropna())


def _clip(item: Any, lower: Any = None, upper: Any = None, *, axis: Any = None) -> Any:
    """A missing bound is no bound, and two single numbers may come in either order."""
    if lower is not None and upper is not None and np.ndim(lower) == np.ndim(upper) == 0:
        reversed_ = lower > upper
        if not is_surely(np.logical_not(reversed_), Sign.POSITIVE):
            lower, upper = np.where(reversed_, upper, lower)[()], np.where(reversed_, lower, upper)[()]
    for ufunc, bound, unbounded in ((np.maximum, lower, -np.inf), (np.minimum, upper, np.inf)):
        if bound is None:
            continue
        along = _axis(axis) if item.ndim == 2 and axis is not None else 1
        if is_labelled(bound) and not all(
            map(pd.Index.equals, bound.axes, item.axes if bound.ndim == item.ndim else [item.axes[along]])
        ):
            refuse_pandas("`clip` by bounds with other labels")
        if not is_surely(values := asarray(bare(bound)), Sign.FINITE):
            values = np.where(np.isnan(values), unbounded, values)
            bound = labelled_like(bound, values, missing=False) if is_labelled(bound) else values[()]
        item = _elementwise(ufunc, item, bound, axis=along)
    return item


def looked_up(item: Any, mapping: Any) -> Any:
    """Labels to values, as in `df.county.map(effects)`."""
    if isinstance(mapping, dict):
        mapping = as_series(mapping)
    if isinstance(item, Labelled) or not isinstance(mapping, Labelled):
        refuse_pandas("`map` of values to labels")
    return moved(mapping, item.map)


for _name, _skipping, _strict in (
    ("sum", np.nansum, np.sum),
    ("prod", np.nanprod, np.prod),
    ("mean", np.nanmean, np.mean),
    ("median", np.nanmedian, np.median),
    ("max", np.nanmax, np.max),
    ("min", np.nanmin, np.min),
    ("any", np.any, np.any),
    ("all", np.all, np.all),
    ("cumsum", np.nancumsum, np.cumsum),
    ("cumprod", np.nancumprod, np.cumprod),
):
    METHODS[_name] = _reduction(_name, _skipping, _strict)
METHODS["var"] = _reduction("var", np.nanvar, np.var, ddof=1)
METHODS["std"] = _reduction("std", np.nanstd, np.std, ddof=1)
for _name in ("head", "tail", "shift", "reindex", "sort_index", "rename", "take", "drop"):
    METHODS[_name] = _moving(_name)
for _name in ("squeeze", "transpose", "repeat", "set_axis", "unstack"):
    METHODS[_name] = _moving(_name)
METHODS |= {
    "to_numpy": lambda item, dtype=None, copy=False: converted(bare(item), dtype or item.dtype),
    "tolist": lambda item: list(item),
    "to_list": lambda item: list(item),
    "items": lambda item: ((label, item[label]) for label in item.axes[-1]),
    "copy": lambda item, deep=True: labelled_like(item, copied(bare(item)), item),
    "astype": lambda item, dtype: labelled_like(item, converted(bare(item), dtype), item),
    "abs": lambda item: _elementwise(np.abs, item),
    "round": lambda item, decimals=0: _cellwise(lambda each: np.round(each, decimals), item),
    "isna": lambda item: _elementwise(np.isnan, item),
    "notna": lambda item: ~_elementwise(np.isnan, item),
    "count": lambda item, axis=0: item.notna().sum(axis),
    "between": lambda item, left, right: (item >= left) & (item <= right),
    "diff": lambda item, periods=1, axis=0: item - item.shift(periods, axis=axis),
    "fillna": lambda item, value: _where(item, item.notna(), value),
    "dropna": _dropna,
    "rolling": Rolling,
    "expanding": Expanding,
}

# These can meet a traced value on a plain pandas object too.
_MIXING: dict[str, Callable[..., Any]] = {
    "dot": _dot,
    "where": _where,
    "mask": lambda item, cond, other=np.nan: _where(item, ~cond, other),
    "fillna": METHODS["fillna"],
    "clip": _clip,
    "ewm": Exponential,
}
for _names, _ufunc in {
    "add": np.add,
    "sub subtract": np.subtract,
    "mul multiply": np.multiply,
    "div truediv divide": np.divide,
    "pow": np.power,
}.items():
    _MIXING |= dict.fromkeys(_names.split(), _arithmetic(_ufunc))
    _MIXING["r" + _names.split()[0]] = _arithmetic(_ufunc, reflected=True)
for _name in ("lt", "le", "gt", "ge", "eq", "ne"):
    METHODS[_name] = getattr(operator, _name)
METHODS |= _MIXING
_OWN: dict[Any, Callable[..., Any]] = {}


def own(function: Any, implementation: Callable[..., Any], *, always: bool = False) -> None:
    """Register a translation that deals with labels itself."""
    _OWN[function] = translates(function, always=always)(implementation)


def as_series(data: Any = None, index: Any = None, dtype: Any = None, name: Any = None) -> Any:
    if isinstance(data, dict):
        data = labelled_like(pd.Series(0.0, list(data)), asarray(list(data.values())))
    if is_labelled(data):
        return moved(data, lambda each: pd.Series(each, index, name=name))
    values = asarray(data) if dtype is None else converted(data, dtype)
    like = pd.Series(np.zeros(values.shape)[()], index, name=name)
    return labelled_like(like, copied(np.broadcast_to(values, like.shape)))


def as_frame(data: Any = None, index: Any = None, columns: Any = None) -> Any:
    if not isinstance(data, dict):
        if is_labelled(data):
            return moved(data, lambda each: pd.DataFrame(each, index, columns))
        like = pd.DataFrame(np.zeros(np.shape(asarray(data))), index, columns)
        return labelled_like(like, asarray(data).reshape(like.shape))
    like = pd.DataFrame({name: shell(each) for name, each in data.items()}, index, columns)
    parts = [as_series(data[key], like.index) for key in like.columns]
    missing = np.stack([missing_in(each) for each in parts], 1)
    return labelled_like(like, _run(np.column_stack, [bare(each) for each in parts]), *parts, missing=missing)


own(pd.Series, as_series)
for _name, _method in _MIXING.items():
    own(getattr(pd.Series, _name), _method)
    own(getattr(pd.DataFrame, _name), _method)

# NumPy hands these to the object's method of that name.
_DELEGATED: dict[Any, str] = {np.amax: "max", np.amin: "min", np.around: "round", abs: "abs", round: "round"}
_REDUCING = (np.sum, np.prod, np.mean, np.max, np.amax, np.min, np.amin, np.any, np.all, np.var, np.std)
for _function in (*_REDUCING, np.cumsum, np.cumprod, np.clip, np.round, np.take, np.repeat, np.squeeze):
    _DELEGATED.setdefault(_function, _function.__name__)
_DELEGATED[np.transpose] = "transpose"


@handles_labelled(is_labelled)
def handle(function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if function in _OWN:
        return _OWN[function](*args, **kwargs)
    if function is isinstance and hasattr(args[0], "inner"):
        return isinstance(args[0].inner, args[1])
    args = tuple(each.as_array() if isinstance(each, Compound) else each for each in args)
    if not is_traced((args, kwargs)):
        return TRANSLATIONS[function].implementation(*args, **kwargs)
    if function is np.matmul:
        return _dot(*args)
    if isinstance(function, np.ufunc) or function is pow:
        return _elementwise(function, *args, **kwargs)
    if function is isinstance:
        return isinstance(stand_in(args[0]), args[1])
    if function is operator.getitem and is_labelled(args[0]):
        refuse_pandas("selection by labels")
    if function in _DELEGATED and is_labelled(args[0]):
        if function in _REDUCING and len(args) == 1:
            kwargs = {"axis": None} | kwargs
        if function in (np.var, np.std):
            kwargs = {"ddof": 0} | kwargs
        kwargs = {{"a_min": "lower", "a_max": "upper"}.get(name, name): item for name, item in kwargs.items()}
        return METHODS[_DELEGATED[function]](*args, **kwargs)
    if function in (np.argmax, np.argmin):
        function = np.nanargmax if function is np.argmax else np.nanargmin
    result = _run(function, *args, **kwargs)
    if function in (gradient_scaling.scale_gradient, gradient_scaling.stop_gradient):
        return labelled_like(args[0], result, args[0])
    if function is np.ufunc.accumulate:
        return labelled_like(args[1], result)
    return moved(args[0], lambda each: function(each, *args[1:], **kwargs)) if function is np.flip else result
