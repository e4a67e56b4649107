"""A pandas Series or DataFrame that depends on the parameters.

pandas itself settles every question about labels, on a stand-in that holds positions in place of values.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from adbench.frontends.numpy.indexing import getitem
from adbench.frontends.numpy.library.arguments import copied
from adbench.frontends.numpy.library.products import shaped
from adbench.frontends.numpy.library.special import guarded
from adbench.frontends.numpy.trace import current, note, refuse
from adbench.frontends.numpy.tracer import Tracer, asarray, lift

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
    def iloc(self) -> "_Indexer":
        return _Indexer(self, "iloc")

    @property
    def loc(self) -> "_Indexer":
        return _Indexer(self, "loc")

    iat, at = iloc, loc

    def __getitem__(self, key: Any) -> Any:
        return moved(self, lambda each: each[_plain_key(key)])

    def __setitem__(self, key: Any, item: Any) -> None:
        _refuse_assignment()

    def __iter__(self) -> Iterator[Any]:
        return iter(bare(self) if self.ndim == 1 else self.axes[1])

    def __copy__(self) -> Any:
        return labelled_like(self, bare(self), self)

    def __getattr__(self, name: str) -> Any:
        kind = pd.Series if len(vars(self).get("axes", ())) == 1 else pd.DataFrame
        if name in METHODS:
            return functools.partial(METHODS[name], self)
        if name == "columns" and kind is pd.DataFrame:
            return self.axes[1]
        if not name.startswith("_") and hasattr(kind, name):
            refuse_pandas(f"`{kind.__name__}.{name}`")
        if not name.startswith("_") and "axes" in vars(self) and name in self.axes[-1]:
            return self[name]
        raise AttributeError(f"{kind.__name__!r} object has no attribute {name!r}")


def refuse_pandas(construct: str) -> Any:
    refuse(
        f"pandas' {construct} on a value that depends on the parameters",
        "Take the columns with .to_numpy(), and go on in NumPy.",
    )


def _refuse_assignment() -> None:
    refuse_pandas("assignment")


def _plain_key(key: Any) -> Any:
    if isinstance(key, Tracer):
        refuse(
            "Selecting rows by something that depends on the parameters",
            "The result would have no fixed labels: write np.where(mask, values, 0.0) instead.",
        )
    return key


class _Indexer:
    def __init__(self, owner: Labelled, kind: str) -> None:
        self.owner, self.kind = owner, kind

    def __getitem__(self, key: Any) -> Any:
        if self.kind == "iloc" and self.owner.ndim == 1 and isinstance(key, int | np.integer):
            return bare(self.owner)[key]
        return moved(self.owner, lambda each: getattr(each, self.kind)[_plain_key(key)])

    def __setitem__(self, key: Any, item: Any) -> None:
        _refuse_assignment()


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
    if item.ndim == 1 and isinstance(item.name, str):
        current().constants.name(values, item.name)
    return values


def missing_in(item: Any) -> np.ndarray:
    return item.missing if isinstance(item, Labelled) else np.asarray(pd.isna(item))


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


def stand_in(item: Any) -> Any:
    """A real pandas object with the same labels, which holds each cell's position."""
    return _pandas_object(np.arange(item.size, dtype=float).reshape(item.shape), item)


def shell(item: Any) -> Any:
    """Something plain with the item's shape, and its labels if it has any."""
    return stand_in(item) if is_labelled(item) else np.zeros(asarray(item).shape)[()]


def moved(item: Any, action: Callable[[Any], Any]) -> Any:
    """The result of a pandas operation that moves cells, and may make missing ones."""
    if not isinstance(item, Labelled):
        return action(item)
    placed = action(stand_in(item))
    places = np.asarray(placed, float)
    present = ~np.isnan(places)
    positions, values = np.where(present, places, 0).astype(int), bare(item)
    if positions.shape != item.shape or np.any(positions.reshape(-1) != np.arange(item.size)):
        values = getitem(shaped(values, (item.size,)), positions)
    values = copied(guarded(present, values, np.nan))[()]
    if not is_labelled(placed):
        return values
    return labelled_like(placed, values, item, missing=~present | item.missing.reshape(-1)[positions])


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
