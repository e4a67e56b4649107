"""A column that depends on the parameters, in a form that a real DataFrame can hold.

pandas then sorts, merges, groups and reshapes such a frame by its own rules. It only ever moves positions
about: the program gathers the values when the user's code takes the column out again.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray, ExtensionDtype, take

from adbench.frontends.numpy.library.grouping import by_group
from adbench.frontends.numpy.library.labelled import bare, gathered, labelled_like, missing_in, traced
from adbench.frontends.numpy.trace import refuse
from adbench.frontends.numpy.tracer import asarray, is_traced


def refuse_as_key(*_: Any, **__: Any) -> NoReturn:
    refuse(
        "Sorting, grouping or matching rows by a column that depends on the parameters",
        "Use columns of the data as keys, or go on in NumPy with .to_numpy().",
    )


class Cell:
    """One number that depends on the parameters, which pandas can carry but cannot take for an array."""

    def __init__(self, read: Callable[[], Any]) -> None:
        self.read = read

    __hash__ = __bool__ = __lt__ = __gt__ = __eq__ = refuse_as_key


class ColumnType(ExtensionDtype):
    name, type, na_value, _is_numeric = "traced", Cell, np.nan, True

    @classmethod
    def construct_array_type(cls) -> Any:
        return Column

    def _get_common_dtype(self, dtypes: list[Any]) -> Any:
        return self if all(each == self or each.kind in "biuf" for each in dtypes) else None


class Column(ExtensionArray):
    """The cells of `source`, a labelled tracer, at the flat `places`. A place of NaN is a missing cell."""

    dtype = ColumnType()

    def __init__(self, source: Any, places: np.ndarray) -> None:
        self.source, self.places = source, places

    @classmethod
    def of(cls, values: Any) -> "Column":
        series = values if hasattr(values, "axes") else _series(values)
        return cls(traced(series), np.arange(len(series), dtype=float))

    def series(self, index: Any = None, name: Any = None) -> Any:
        return gathered(self.source, pd.Series(self.places, index, name=name))

    @classmethod
    def _from_sequence(cls, scalars: Any, *, dtype: Any = None, copy: bool = False) -> "Column":
        if isinstance(scalars, Column):
            return scalars
        values = asarray([each.read() if isinstance(each, Cell) else each for each in scalars])
        if values.ndim != 1 or values.dtype.kind not in "biuf":
            raise TypeError("not a column of numbers")
        return cls.of(values)

    @classmethod
    def _concat_same_type(cls, to_concat: Sequence["Column"]) -> "Column":
        if all(each.source is to_concat[0].source for each in to_concat):
            return cls(to_concat[0].source, np.concatenate([each.places for each in to_concat]))
        parts = [each.series() for each in to_concat]
        values = np.concatenate([bare(each) for each in parts])
        missing = np.concatenate([missing_in(each) for each in parts])
        return cls.of(labelled_like(pd.Series(missing), values, *parts, missing=missing))

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, int | np.integer):
            place = self.places[key]
            return place if np.isnan(place) else Cell(lambda: gathered(self.source, place))
        return Column(self.source, self.places[pd.api.indexers.check_array_indexer(self, key)])

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        if dtype is not None and np.dtype(dtype) != object:
            raise TypeError("its values are not known")
        return np.fromiter(self, object, len(self))

    def take(self, indices: Any, *, allow_fill: bool = False, fill_value: Any = None) -> "Column":
        if allow_fill and not (
            np.ndim(fill_value) == 0 and not is_traced(fill_value) and pd.isna(fill_value)
        ):
            extended = self._concat_same_type([self, self._from_sequence([fill_value])])
            return extended.take(indices)  # -1 is now the last cell
        return Column(self.source, take(self.places, indices, allow_fill=allow_fill, fill_value=np.nan))

    def copy(self) -> "Column":
        return Column(self.source, self.places)

    def equals(self, other: object) -> bool:
        return other is self

    def isna(self) -> np.ndarray:
        """The cells that are missing whatever the parameters."""
        absent = np.isnan(self.places)
        if absent.all():
            return absent
        return absent | self.source.missing.flat[np.where(absent, 0, self.places).astype(int)]

    @property
    def nbytes(self) -> int:
        return self.places.nbytes

    def _reduce(self, name: str, *, skipna: bool = True, keepdims: bool = False, **options: Any) -> Any:
        own = {"ddof": options["ddof"]} if "ddof" in options else {}
        result = getattr(self.series(), name)(skipna=skipna, **own)
        return self._from_sequence([result]) if keepdims else Cell(lambda: result)

    def _groupby_op(self, *, how: str, ids: np.ndarray, ngroups: int, **options: Any) -> "Column":
        return self.of(by_group(how, self.series(), ids, ngroups, **options))

    argsort = factorize = duplicated = unique = isin = _values_for_argsort = refuse_as_key


def _series(values: Any) -> Any:
    return labelled_like(pd.Series(np.zeros(len(values))), values)


def _operator(name: str, reflected: bool) -> Callable[..., Any]:
    def method(self: Column, other: Any) -> Any:
        if isinstance(other, pd.Series | pd.DataFrame | pd.Index):
            return NotImplemented
        operands = [self.series(), other.series() if isinstance(other, Column) else other]
        return Column.of(getattr(operator, f"__{name}__")(*operands[:: -1 if reflected else 1]))

    return method


for _name in ("add", "sub", "mul", "truediv", "pow", "and", "or"):
    setattr(Column, f"__{_name}__", _operator(_name, reflected=False))
    setattr(Column, f"__r{_name}__", _operator(_name, reflected=True))
for _name in ("lt", "le", "gt", "ge", "eq", "ne"):
    setattr(Column, f"__{_name}__", _operator(_name, reflected=False))
