"""A DataFrame of data, of any types, to which `assign` has added columns that depend on the parameters."""

from typing import Any

import numpy as np
import pandas as pd

from adbench.frontends.numpy.calls import call
from adbench.frontends.numpy.library.frames import as_frame, as_series, own
from adbench.frontends.numpy.library.grouping import Groups
from adbench.frontends.numpy.library.labelled import (
    Labelled,
    bare,
    labelled_like,
    missing_in,
    moved,
    refuse_pandas,
    shell,
)
from adbench.frontends.numpy.tracer import is_traced


class Table:
    """`_frame` has every column, with zeros in those that `_traced` holds."""

    def __init__(self, frame: pd.DataFrame, traced: dict[Any, Labelled]) -> None:
        self._frame, self._traced = frame, traced

    def __len__(self) -> int:
        return len(self._frame)

    def __getitem__(self, key: Any) -> Any:
        if is_traced(key):
            refuse_pandas("selection of rows")
        selected = self._frame[key]
        if selected.ndim == 1:
            return self._traced.get(key, selected)
        if selected.columns.equals(self._frame.columns) and not isinstance(key, list):
            return Table(selected, {name: column[key] for name, column in self._traced.items()})
        if self._traced.keys().isdisjoint(selected.columns):
            return selected
        return as_frame({name: self[name] for name in selected.columns})

    def __setitem__(self, name: Any, column: Any) -> None:
        self._traced = {other: each for other, each in self._traced.items() if other != name}
        if is_traced(column):
            self._traced[name], column = as_series(column, self._frame.index, name=name), 0.0
        self._frame = self._frame.copy(deep=False)
        self._frame[name] = column

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_"):
            if name in ("index", "columns"):
                return getattr(self._frame, name)
            if hasattr(pd.DataFrame, name):
                refuse_pandas(f"`DataFrame.{name}`")
            if name in self._frame:
                return self[name]
        raise AttributeError(f"'DataFrame' object has no attribute {name!r}")

    def assign(self, /, **columns: Any) -> Any:
        return self.assign_all(columns)

    def assign_all(self, columns: dict[Any, Any]) -> Any:
        table = Table(self._frame.copy(deep=False), self._traced)
        for name, column in columns.items():
            table[name] = call(column)(table._simplest()) if callable(column) else column
        return table._simplest()

    def groupby(self, by: Any, **options: Any) -> "_GroupedColumns":
        keys = [self[each] if isinstance(each, str) else each for each in (by if type(by) is list else [by])]
        return _GroupedColumns(self, keys if type(by) is list else keys[0], options)

    def _simplest(self) -> Any:
        return self if self._traced else self._frame


class _GroupedColumns:
    def __init__(self, table: Table, by: Any, options: dict[str, Any]) -> None:
        self._table, self._by, self._options = table, by, options

    def __getitem__(self, name: Any) -> Any:
        column = self._table[name]
        group = Groups if is_traced((column, self._by)) else type(column).groupby
        return group(column, self._by, **self._options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if hasattr(pd.api.typing.DataFrameGroupBy, name):
            refuse_pandas(f"`groupby(...).{name}` of every column")
        return self[name]


def _from_columns(data: Any = None, index: Any = None, columns: Any = None) -> Any:
    """Columns of labels or whole numbers are probably keys to group by, so they stay data."""
    given = data.values() if isinstance(data, dict) else ()
    if all(is_traced(each) or np.asarray(each).dtype.kind == "f" for each in given):
        return as_frame(data, index, columns)
    traced = {name: each for name, each in data.items() if is_traced(each)}
    frame = pd.DataFrame(data | {name: shell(each) for name, each in traced.items()}, index, columns)
    return Table(frame, {}).assign_all({name: traced[name] for name in frame.columns if name in traced})


def _concat(objs: Any, **options: Any) -> Any:
    parts = dict(objs) if isinstance(objs, dict) else dict(enumerate(objs))
    starts = np.cumsum([0] + [each.size for each in parts.values()])
    numbered = {key: shell(each) + start for (key, each), start in zip(parts.items(), starts)}
    placed = pd.concat(numbered if isinstance(objs, dict) else list(numbered.values()), **options)
    values = np.concatenate([np.ravel(bare(each)) for each in parts.values()])
    missing = np.concatenate([missing_in(each).ravel() for each in parts.values()])
    pool = labelled_like(pd.Series(np.zeros(len(values))), values, *parts.values(), missing=missing)
    return moved(pool, lambda _: placed)


own(pd.concat, _concat)
own(pd.DataFrame, _from_columns)
# Always, since a column may be given as a function that closes over parameters.
own(pd.DataFrame.assign, lambda frame, /, **columns: Table(frame, {}).assign(**columns), always=True)
