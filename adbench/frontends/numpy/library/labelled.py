"""A pandas Series or DataFrame that depends on the parameters.

pandas itself settles every question about labels, on a stand-in that holds positions in place of values.
"""

import functools
import inspect
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from adbench.frontends.numpy.assignment import setitem
from adbench.frontends.numpy.indexing import getitem
from adbench.frontends.numpy.library.arguments import converted, copied
from adbench.frontends.numpy.library.guards import guarded
from adbench.frontends.numpy.library.products import shaped
from adbench.frontends.numpy.masks import Selection, is_mask, replaced, selected
from adbench.frontends.numpy.registry import dispatch
from adbench.frontends.numpy.trace import current, doubt, note, refuse
from adbench.frontends.numpy.tracer import ARITHMETIC, Compound, Tracer, asarray, is_traced, lift

# pandas' methods by name. Each takes the labelled object first, whether it is traced or plain.
METHODS: dict[str, Callable[..., Any]] = {}


class Labelled(Tracer):
    """`missing` marks the cells that are NaN because of the data, and `gaps` counts those by column."""

    axes: list[pd.Index]
    name: Any
    missing: np.ndarray
    gaps: dict[Any, int]

    @property
    def index(self) -> pd.Index:
        return self.axes[0]

    @property
    def values(self) -> Any:
        return bare(self)

    @property
    def T(self) -> Any:
        return moved(self, lambda each: each.T)

    @property
    def iloc(self) -> "Indexer":
        return Indexer(self, "iloc")

    @property
    def loc(self) -> "Indexer":
        return Indexer(self, "loc")

    iat, at = iloc, loc

    def __getitem__(self, key: Any) -> Any:
        return self.read("", key)

    def __setitem__(self, key: Any, item: Any) -> None:
        self.write("", key, item)

    def read(self, indexer: str, key: Any) -> Any:
        """`self[key]`, or `self.loc[key]` and its like."""
        if self.ndim == 2 == getattr(key, "ndim", 0) and is_labelled(key) and not indexer:
            return self.where(key)
        if self.ndim == 1 and is_mask(key):
            selection = selected(bare(self), self._mask(key))
            selection.labels = self.index
            return selection
        if self.ndim == 1 and indexer.startswith("i") and _is_position(key):
            return getitem(self, key)
        if is_traced(key):
            if self.ndim == 1:
                refuse_pandas("selection by labels")
            return METHODS["assign"](self).read(indexer, key)  # as a table
        return moved(self, lambda each: _indexed(each, indexer)[key])

    def _mask(self, key: Any) -> Any:
        if is_labelled(key) and not all(map(pd.Index.equals, key.axes, self.axes)):
            refuse_pandas("mask with other labels")
        return bare(key)

    def write(self, indexer: str, key: Any, item: Any) -> Any:
        """`self[key] = item` and its like. Returns what stands for this object from then on."""
        item = item.as_array() if isinstance(item, Compound) and not isinstance(item, Selection) else item
        if is_mask(key) or isinstance(item, Selection):
            if is_labelled(item):
                item = selected(bare(moved(item, lambda each: each.reindex_like(stand_in(self)))), bare(key))
            values = replaced(bare(self), self._mask(key), 0, item)
            return self.become(labelled_like(self, values, self, missing=False))
        is_plain_number = np.ndim(item) == 0 and np.can_cast(asarray(item).dtype, self.dtype)
        if is_plain_number and self.ndim == 1 and indexer.startswith("i") and _is_position(key):
            return self._write_cell(key, item)
        if is_traced(key):
            refuse_pandas("assignment by labels")
        # pandas writes the positions of the new cells, which come after those of the old.
        placed, shape = stand_in(self), asarray(bare(item)).shape
        numbered = (
            stand_in(item) if is_labelled(item) else np.arange(float(math.prod(shape))).reshape(shape)[()]
        )
        _indexed(placed, indexer)[key] = numbered + self.size
        if (
            is_plain_number
            and placed.shape == self.shape
            and len(at := np.argwhere(placed >= self.size)) == 1
        ):
            return self._write_cell(tuple(at[0]), item)
        pool = np.concatenate([np.ravel(bare(self)), np.ravel(asarray(bare(item)))])
        missing = np.append(self.missing, missing_in(item))
        return self.become(
            gathered(traced(labelled_like(pd.Series(missing), pool, self, item, missing=missing)), placed)
        )

    def _write_cell(self, position: Any, item: Any) -> "Labelled":
        setitem(self, position, item)
        missing = np.zeros(self.shape, bool) if is_traced(position) else self.missing.copy()
        if not is_traced(position):
            missing[position] = missing_in(item)
        return self._changed(missing)

    def _changed(self, missing: np.ndarray) -> "Labelled":
        trace = current()
        # After a branch, a cell is known to be missing only if it is so in both arms.
        self.missing = missing if self.buffer.scope is trace.scope else missing & self.missing
        doubt("Changing a pandas object in place while another shares its memory", "Change a .copy() of it.")
        return self

    def become(self, result: Any) -> Any:
        if is_labelled(result) and _has_labels_of(self, result):
            values = bare(result)
            if np.can_cast(values.dtype, self.dtype) and (values.dtype == bool) == (self.dtype == bool):
                setitem(self, ..., values)
                return self._changed(missing_in(result))
        trace = current()
        trace.scope.irreversible = "Changing the labels or the type of a pandas object"
        trace.replaced[id(self)] = (self, result)
        return result

    def _update(self, ufunc: np.ufunc, other: Any) -> Any:
        """`+=` and its like keep the object's own labels."""
        result = moved(dispatch(ufunc, self, other), lambda each: each.reindex_like(stand_in(self)))
        return self.become(labelled_like(self, bare(result), result))

    def __iter__(self) -> Iterator[Any]:
        return iter(bare(self) if self.ndim == 1 else self.axes[1])

    def __copy__(self) -> Any:
        return labelled_like(self, bare(self), self)

    def __getattr__(self, name: str) -> Any:
        kind = pd.Series if len(vars(self).get("axes", ())) == 1 else pd.DataFrame
        if name in METHODS:
            return functools.partial(_method, name, self)
        if name == "columns" and kind is pd.DataFrame:
            return self.axes[1]
        if not name.startswith("_") and hasattr(kind, name):
            refuse_pandas(f"`{kind.__name__}.{name}`")
        if not name.startswith("_") and "axes" in vars(self) and name in self.axes[-1]:
            return self[name]
        raise AttributeError(f"{kind.__name__!r} object has no attribute {name!r}")


for _name, _ufunc in ARITHMETIC.items():
    if _ufunc is not np.matmul:
        setattr(Labelled, f"__i{_name}__", functools.partialmethod(Labelled._update, _ufunc))


def _method(name: str, item: Labelled, /, *args: Any, inplace: bool = False, **kwargs: Any) -> Any:
    try:
        inspect.signature(METHODS[name]).bind(item, *args, **kwargs)
    except TypeError:
        refuse_pandas(f"`{name}` with these arguments")
    result = METHODS[name](item, *args, **kwargs)
    if not inplace:
        return result
    item.become(result)
    return None


def _has_labels_of(item: Any, other: Any) -> bool:
    same_name = item.ndim == other.ndim and (item.ndim == 2 or item.name == other.name)
    return same_name and all(map(pd.Index.identical, item.axes, other.axes))


def _is_position(key: Any) -> bool:
    return isinstance(key, int | np.integer) or (type(key) is Tracer and not key.shape)


def _indexed(item: Any, indexer: str) -> Any:
    return getattr(item, indexer) if indexer else item


def refuse_pandas(construct: str) -> Any:
    refuse(
        f"pandas' {construct} on a value that depends on the parameters",
        "Take the columns with .to_numpy(), and go on in NumPy.",
    )


class Indexer:
    """`.loc`, `.iloc`, `.at` or `.iat`."""

    def __init__(self, owner: Any, kind: str) -> None:
        self.owner, self.kind = owner, kind

    def __getitem__(self, key: Any) -> Any:
        return self.owner.read(self.kind, key)

    def __setitem__(self, key: Any, item: Any) -> None:
        self.owner.write(self.kind, key, item)


def is_labelled(item: Any) -> bool:
    return isinstance(item, Labelled | pd.Series | pd.DataFrame)


def bare(item: Any) -> Any:
    """The values without their labels."""
    if isinstance(item, Labelled):
        return Tracer(item.value)
    if not is_labelled(item):
        return item
    values = item.to_numpy()
    if values.dtype == object:  # mixed columns, or pandas' own NA
        try:
            values = item.to_numpy(dtype=float, na_value=np.nan)
        except (TypeError, ValueError):
            return values
    if values.dtype in (np.float32, np.float16):  # pandas takes even a NumPy scalar as a Python float
        current().meet_short_floats(values.dtype, True)
    if item.ndim == 1 and isinstance(item.name, str):
        current().constants.name(values, item.name)
    return values


def missing_in(item: Any) -> np.ndarray:
    if isinstance(item, Labelled):
        return item.missing
    return np.zeros(asarray(item).shape, bool) if is_traced(item) else np.asarray(pd.isna(item))


def gaps_in(*items: Any) -> dict[Any, int]:
    gaps: dict[Any, int] = {}
    for item in filter(is_labelled, items):
        if isinstance(item, Labelled):
            gaps |= item.gaps
        else:
            counts = {item.name: item.isna().sum()} if item.ndim == 1 else item.isna().sum()
            gaps |= {column: int(count) for column, count in counts.items() if count}
    return gaps


def note_skipped(item: Any, method: str) -> None:
    for column, count in gaps_in(item).items() if missing_in(item).any() else ():
        subject = "A column without a name" if column is None else f"Column `{column}`"
        cells = "1 missing cell" if count == 1 else f"{count:,} missing cells"
        note(f"{subject} has {cells}, which pandas' `{method}` skips. Every backend does the same.")


def doubt_missing(method: str) -> None:
    """For a method that looks for missing cells, of which capture knows only those of the data."""
    doubt(
        f"pandas' `{method}` of a value that is NaN at only some parameters",
        "Select with a mask, as in s[s.notna()], or use .fillna().",
    )


def _pandas_object(values: np.ndarray, like: Any) -> Any:
    if len(like.axes) == 1:
        return pd.Series(values, like.axes[0], name=like.name)
    return pd.DataFrame(values, *like.axes)


def labelled_like(like: Any, values: Any, *sources: Any, missing: Any = None) -> Any:
    """The values with the labels of `like`. Its missing cells are those of the first source, unless given."""
    if not isinstance(values, Tracer):
        return _pandas_object(values, like)
    result = Labelled(lift(values))
    result.axes, result.name = list(like.axes), like.name if len(like.axes) == 1 else None
    if missing is None:
        missing = missing_in(sources[0]) if sources else False
    result.missing, result.gaps = np.broadcast_to(missing, result.shape), gaps_in(*sources)
    return result


def traced(item: Any, dtype: Any = None) -> Labelled:
    """A labelled tracer with the item's present content, even if that is plain data."""
    values = bare(item)
    tracer = Tracer(lift(values if dtype is None else converted(values, dtype)))
    result = labelled_like(item, tracer, item)
    if not isinstance(item, Labelled):
        result.buffer.scope = current().root  # as the data was there before any branch
    return result


def stand_in(item: Any) -> Any:
    """A real pandas object with the same labels, which holds each cell's position."""
    return _pandas_object(np.arange(item.size, dtype=float).reshape(item.shape), item)


def shell(item: Any) -> Any:
    """Something plain with the item's shape, and its labels if it has any."""
    return stand_in(item) if is_labelled(item) else np.zeros(asarray(item).shape)[()]


def moved(item: Any, action: Callable[[Any], Any]) -> Any:
    """The result of a pandas operation that moves cells, and may make missing ones."""
    return gathered(item, action(stand_in(item))) if isinstance(item, Labelled) else action(item)


def gathered(item: Labelled, placed: Any) -> Any:
    """The item's cells at the flat positions that `placed` holds, with its labels. NaN is a missing cell."""
    places = np.asarray(placed, float)
    present = ~np.isnan(places)
    if not places.ndim:
        return getitem(item, np.unravel_index(int(places), item.shape)) if present else np.float64(np.nan)
    if not item.size:
        return _pandas_object(places, placed)
    positions, values = np.where(present, places, 0).astype(int), bare(item)
    if positions.shape != item.shape or np.any(positions.reshape(-1) != np.arange(item.size)):
        values = getitem(shaped(values, (item.size,)), positions)
    values = copied(guarded(present, values, np.nan))[()]
    if not is_labelled(placed):
        return values
    return labelled_like(placed, values, item, missing=~present | item.missing.flat[positions])


def aligned(first: Any, second: Any, axis: int = 1) -> tuple[Any, Any]:
    """Both on the union of their labels. A Series meets a DataFrame along the frame's `axis`."""
    if first.ndim < second.ndim:
        return aligned(second, first, axis)[::-1]
    ours = first.axes if first.ndim == second.ndim else [first.axes[axis]]
    if all(one.equals(other) for one, other in zip(ours, second.axes)):
        return first, second
    options = {} if first.ndim == second.ndim else {"axis": axis}
    return (
        moved(first, lambda each: each.align(stand_in(second), **options)[0]),
        moved(second, lambda each: stand_in(first).align(each, **options)[1]),
    )
