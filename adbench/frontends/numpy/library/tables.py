"""DataFrames of data to which columns that depend on the parameters were added, and their groups.

Each wraps a real pandas object that holds `Column`s. A call goes `through` pandas: its arguments are
unwrapped, its result is wrapped, and so is what passes to and from a function of the user's.
"""

import functools
import inspect
import itertools
import operator
from collections.abc import Callable, Iterator
from numbers import Real
from types import FrameType
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.typing import DataFrameGroupBy, Resampler, SeriesGroupBy

from adbench.frontends.numpy.calls import call, steps
from adbench.frontends.numpy.following import is_followed
from adbench.frontends.numpy.library import frames, series
from adbench.frontends.numpy.library.columns import Cell, Column
from adbench.frontends.numpy.library.frames import as_frame, as_series, own
from adbench.frontends.numpy.library.labelled import (
    METHODS,
    Indexer,
    Labelled,
    doubt_missing,
    labelled_like,
    refuse_pandas,
    shell,
    traced,
)
from adbench.frontends.numpy.masks import is_mask, refuse_selection
from adbench.frontends.numpy.registry import as_traced, handles_labelled
from adbench.frontends.numpy.trace import current
from adbench.frontends.numpy.tracer import Compound, Tracer, asarray, is_traced
from adbench.frontends.origin import raised_at

# pandas runs these itself. Any other method takes the table as a matrix of numbers.
_THROUGH_NAMES = """
sort_values sort_index query eval merge join head tail take reindex drop dropna drop_duplicates rename
rename_axis set_index reset_index set_axis groupby resample melt pivot pivot_table stack unstack shift ffill
bfill filter xs get copy iterrows itertuples items keys apply agg aggregate pipe add_prefix add_suffix
swaplevel droplevel squeeze to_dict to_frame
"""
_THROUGH = frozenset(_THROUGH_NAMES.split())
# Before version 3, pandas takes `agg(np.std)` for its own `std`, which divides by n - 1.
_READS_FUNCTIONS_AS_METHODS = pd.__version__.startswith("2.")
_PLAIN_ATTRIBUTES = frozenset({"index", "columns", "axes", "shape", "ndim", "size", "empty", "name"})


class Wrapped(Compound):
    """A pandas object that holds something traced."""

    def __init__(self, inner: Any) -> None:
        self.inner = inner

    def as_array(self) -> Any:
        return refuse_pandas(f"arithmetic with a `{type(self.inner).__name__}`")

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or "inner" not in vars(self):
            raise AttributeError(name)
        if inspect.isfunction(method := getattr(type(self.inner), name, None)):
            return functools.partial(through, method, self)
        found = getattr(self.inner, name)
        return Wrapped(found) if name == "nth" else wrapped(found)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return through(type(self.inner).__call__, self, *args, **kwargs)

    def __getitem__(self, key: Any) -> Any:
        return through(operator.getitem, self, key)

    def __iter__(self) -> Iterator[Any]:
        return map(wrapped, self.inner)

    def __len__(self) -> int:
        return len(self.inner)


class Table(Wrapped):
    """A DataFrame, or one of its rows."""

    def as_array(self) -> Any:
        if self.inner.ndim == 1:
            return labelled_like(self.inner, asarray(list(self)), missing=self.inner.isna().to_numpy())
        columns = {at: wrapped(column) for at, (_, column) in enumerate(self.inner.items())}
        return as_frame(columns, self.inner.index).set_axis(self.inner.columns, axis=1)

    def __getattr__(self, name: str) -> Any:
        if name in ("loc", "iloc", "at", "iat"):
            return Indexer(self, name)
        as_numbers = "inner" in vars(self) and hasattr(type(self.inner), name) and not name.startswith("_")
        if as_numbers and name not in _THROUGH and name not in _PLAIN_ATTRIBUTES:
            return getattr(self.as_array(), name)
        return super().__getattr__(name)

    def __contains__(self, name: Any) -> bool:
        return name in self.inner

    def __getitem__(self, key: Any) -> Any:
        return self.read("", key)

    def __setitem__(self, key: Any, item: Any) -> None:
        self.write("", key, item)

    def __delitem__(self, name: Any) -> None:
        self._change(self.inner.drop(columns=name))

    def read(self, indexer: str, key: Any) -> Any:
        if isinstance(key, Labelled) and key.ndim == 2:
            return self.as_array().read(indexer, key)
        rows, *columns = key if indexer and type(key) is tuple else (key,)
        if is_mask(rows):
            part = as_traced_table(self.read(indexer, (slice(None), *columns))) if columns else self
            return _Rows(part, rows) if isinstance(part, Table) else part[rows]
        if is_traced(key):
            refuse_pandas("selection by labels")
        return through(lambda each, key: (getattr(each, indexer) if indexer else each)[key], self, key)

    def write(self, indexer: str, key: Any, item: Any) -> None:
        name = key
        if indexer and type(key) is tuple and len(key) == 2 and pd.api.types.is_scalar(key[1]):
            name = self.inner.columns[key[1]] if indexer.startswith("i") else key[1]
            column = traced(self[name] if name in self else pd.Series(np.nan, self.inner.index), float)
            item = column.write(indexer, key[0], item)
        elif indexer or is_traced(key) or self.inner.ndim == 1 or not _names_columns(key):
            refuse_pandas("assignment to several columns at once")
        self._change(_with_column(self.inner, name, item))

    def become(self, result: Any) -> Any:
        self._change(unwrapped(result))
        return self

    def _change(self, frame: pd.DataFrame) -> None:
        current().scope.irreversible = "Assigning to a pandas object"
        self.inner = frame

    def assign(self, /, **columns: Any) -> Any:
        frame = self.inner.copy(deep=False)
        for name, column in columns.items():
            frame = _with_column(
                frame, name, call(column)(wrapped(frame)) if _is_function(column) else column
            )
        return wrapped(frame)


def _is_function(item: Any) -> bool:
    return callable(item) and not isinstance(item, type | Compound)


def _with_column(frame: pd.DataFrame, name: Any, item: Any) -> pd.DataFrame:
    if is_traced(item) and not isinstance(item, Labelled | Wrapped):
        item = as_frame(item, frame.index, name) if type(name) is list else as_series(item, frame.index)
    changed = frame.copy(deep=False)
    changed[name] = unwrapped(item)
    return changed


def _names_columns(key: Any) -> bool:
    names = key if type(key) is list else [key]
    return all(isinstance(name, str | tuple) or type(name) is int for name in names)


class _Rows(Compound):
    """The rows of a table where a mask that depends on the parameters holds."""

    def __init__(self, table: Table, mask: Any) -> None:
        self.table, self.mask = table, mask

    def as_array(self) -> Any:
        refuse_selection("This use of")

    @property
    def shape(self) -> tuple[Any, ...]:
        return self.mask.sum(), *self.table.shape[1:]

    def __getitem__(self, name: Any) -> Any:
        if not pd.api.types.is_scalar(name):
            refuse_selection("This indexing of")
        return traced(self.table[name])[self.mask]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or "table" not in vars(self):
            raise AttributeError(name)
        return self[name] if name in self.table else refuse_selection(f"`.{name}` of")


def _holds_cells(column: pd.Series) -> bool:
    if isinstance(column.array, Column):
        return True
    is_mixed = column.dtype == object and pd.api.types.infer_dtype(column).startswith("mixed")
    return is_mixed and any(isinstance(each, Cell) for each in column.array)


def wrapped(item: Any) -> Any:
    """What the user's code gets for a result of pandas'."""
    if isinstance(item, Cell):
        return item.read()
    if isinstance(item, Column):
        return item.series().to_numpy()
    if isinstance(item, pd.Series) and _holds_cells(item):
        if not isinstance(item.array, Column) and not all(isinstance(each, Cell) for each in item.array):
            return Table(item)
        return Column._from_sequence(item.array).series(item.index, item.name)
    if isinstance(item, pd.DataFrame):
        suspects = [at for at, kind in enumerate(item.dtypes) if kind in (Column.dtype, np.dtype(object))]
        found = [at for at in suspects if _holds_cells(item.iloc[:, at])]
        for at in found:
            cells = item.iloc[:, at].array
            if not isinstance(cells, Column) and all(isinstance(each, Cell | Real) for each in cells):
                item = item.copy(deep=False)
                item.isetitem(at, Column._from_sequence(cells))
        return Table(item) if found else item
    if isinstance(item, DataFrameGroupBy | SeriesGroupBy | Resampler):
        return Wrapped(item)
    return map(wrapped, item) if isinstance(item, Iterator) else _inside(item, wrapped)


def unwrapped(item: Any) -> Any:
    if isinstance(item, Wrapped):
        return item.inner
    if not isinstance(item, Labelled):
        return _inside(item, unwrapped)
    source, places = traced(item), np.arange(item.size, dtype=float).reshape(item.shape)
    if item.ndim == 1:
        return pd.Series(Column(source, places), item.index, name=item.name)
    frame = pd.DataFrame({at: Column(source, each) for at, each in enumerate(places.T)}, item.index)
    return frame.set_axis(item.axes[1], axis=1)


def _inside(item: Any, convert: Callable[[Any], Any]) -> Any:
    if type(item) is dict:
        return {key: convert(part) for key, part in item.items()}
    if isinstance(item, pd.NamedAgg):
        return pd.NamedAgg(item.column, convert(item.aggfunc))
    if type(item) is list or isinstance(item, tuple):
        return getattr(item, "_make", type(item))(map(convert, item))
    return item


def _returned(item: Any) -> Any:
    """What pandas gets for a result of the user's function."""
    if type(item) is Tracer and item.ndim < 2:
        return Column.of(item) if item.ndim else Cell(lambda: item)
    return unwrapped(item) if isinstance(item, Labelled | Wrapped) else _inside(item, _returned)


def through(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Let pandas run one of its own functions."""
    name, is_symbolic = function.__name__, is_traced((args, kwargs))
    loop = steps(itertools.count())  # the calls of the user's function fold as a loop's steps do

    def for_pandas(item: Any) -> Any:
        if isinstance(item, Labelled | Wrapped):
            return unwrapped(item)
        if isinstance(item, Tracer) and name == "groupby":
            return _returned(item)
        if not _needs_translating(item, is_symbolic):
            return _inside(item, for_pandas)

        def callback(*given: Any, **named: Any) -> Any:
            next(loop)
            return _returned(call(item)(*wrapped(given), **wrapped(named)))

        callback.__name__ = getattr(item, "__name__", "function")
        return callback

    if name in ("query", "eval"):
        scope = _users_frame()
        kwargs = {"engine": "python", "local_dict": scope.f_locals, "global_dict": scope.f_globals} | kwargs
        if name == "query" and not kwargs.get("inplace"):
            mask = through(pd.DataFrame.eval, *args, **kwargs)
            return (as_traced_table(args[0]) if is_traced(mask) else args[0]).loc[mask]
    if is_symbolic and name in ("dropna", "ffill", "bfill", "count"):
        doubt_missing(name)
    if is_symbolic and kwargs.pop("inplace", False):
        return args[0].become(through(function, *args, **kwargs))
    try:
        return wrapped(function(*for_pandas(args), **for_pandas(kwargs)))
    except (TypeError, NotImplementedError, AttributeError) as error:
        if not is_symbolic or raised_at(error):
            raise
        return refuse_pandas(f"`{name}` with these arguments")
    finally:
        loop.close()  # type: ignore[attr-defined]


def _needs_translating(item: Any, is_symbolic: bool) -> bool:
    is_basic = getattr(item, "__module__", None) in ("numpy", "builtins")
    return _is_function(item) and (not is_basic or (is_symbolic and not _READS_FUNCTIONS_AS_METHODS))


def _users_frame() -> FrameType:
    frame = inspect.currentframe()
    while frame and frame.f_back and not is_followed(frame.f_code.co_filename):
        frame = frame.f_back
    assert frame
    return frame


def as_traced_table(item: Any, dtype: Any = None) -> Any:
    if isinstance(item, Labelled | Wrapped):
        return item
    return traced(item, dtype) if item.ndim == 1 else Table(item)


def _from_columns(data: Any = None, index: Any = None, columns: Any = None) -> Any:
    """Columns of data stay data, since they may be keys."""
    if isinstance(data, Table):
        return through(pd.DataFrame, data, index, columns)
    if isinstance(data, list) and all(isinstance(row, dict) for row in data):
        return wrapped(pd.DataFrame(_returned(data), index, columns))
    if not isinstance(data, dict):
        return as_frame(data, index, columns)
    parts = {
        name: each if hasattr(each, "axes") else asarray(each)
        for name, each in data.items()
        if is_traced(each)
    }
    frame = pd.DataFrame(data | {name: shell(each) for name, each in parts.items()}, index, columns)
    for name in filter(parts.__contains__, frame.columns):
        frame = _with_column(frame, name, parts[name])
    return wrapped(frame)


def _as_method(name: str) -> Callable[..., Any]:
    return lambda item, *args, **kwargs: through(
        getattr(pd.Series if item.ndim == 1 else pd.DataFrame, name), item, *args, **kwargs
    )


def _mapping(name: str) -> Callable[..., Any]:
    def mapped(item: Any, function: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(function, np.ufunc) and not (args or kwargs):
            return call(function)(item)
        if name == "map" and not callable(function) and is_traced((item, function)):
            return frames.looked_up(item, function)
        return _as_method(name)(item, function, *args, **kwargs)

    return mapped


for _name in _THROUGH - METHODS.keys():
    METHODS[_name] = _as_method(_name)
METHODS |= {name: _mapping(name) for name in ("apply", "map")}
METHODS["assign"] = lambda item, /, **columns: Table(unwrapped(item)).assign(**columns)

handles_labelled(lambda item: isinstance(item, Wrapped))(frames.handle)
own(pd.Series.cov, series.covariance)
own(pd.Series.corr, series.correlation)
own(as_traced, as_traced_table)
own(pd.DataFrame, _from_columns)
for _function in (pd.concat, pd.merge, pd.merge_asof, pd.DataFrame.merge, pd.DataFrame.join):
    own(_function, functools.partial(through, _function))
for _function in (pd.DataFrame.groupby, pd.Series.groupby):
    own(_function, functools.partial(through, _function))
# Always, since these may be given a function or an expression that reads the parameters by itself.
own(pd.DataFrame.assign, lambda frame, /, **columns: Table(frame).assign(**columns), always=True)
for _function in (
    *(pd.Series.apply, pd.Series.pipe, pd.DataFrame.apply, pd.DataFrame.query, pd.DataFrame.eval),
    *(
        getattr(kind, name)
        for kind in (DataFrameGroupBy, SeriesGroupBy)
        for name in ("apply", "agg", "transform")
    ),
):
    own(_function, functools.partial(through, _function), always=True)
own(pd.Series.map, METHODS["map"], always=True)
