"""Functions that give another view of one array, and questions about shapes and types."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple
from numpy.lib.stride_tricks import sliding_window_view

from adbench.frontends.numpy import views
from adbench.frontends.numpy.library.arguments import copied, known, refuse_argument, translation
from adbench.frontends.numpy.memory import order_of, zeros_like
from adbench.frontends.numpy.registry import translates
from adbench.frontends.numpy.trace import current
from adbench.frontends.numpy.tracer import Tracer, apply, asarray, is_traced, lift
from adbench.frontends.numpy.views import blank


@translation(np.reshape)
def reshape(a: Any, shape: Any = None, order: str = "C", *, newshape: Any = None, copy: Any = None) -> Any:
    shape = newshape if shape is None else shape
    if order == "A" and isinstance(a := asarray(a), Tracer):
        order = "F" if np.isfortran(a.positions) else "C"
    if order == "F":
        target = blank(asarray(a).shape).reshape(shape).shape
        result = views.transpose(views.reshape(views.transpose(a), target[::-1]))
    elif order in ("C", None):
        result = views.reshape(a, shape)
    else:
        refuse_argument(np.reshape, f"order={order!r}")
    return copied(result) if copy else result


@translation(np.ndarray.reshape)
def reshape_method(a: Any, *shape: Any, order: str = "C", copy: Any = None) -> Any:
    return reshape(a, shape[0] if len(shape) == 1 else shape, order, copy=copy)


@translation(np.ravel, np.ndarray.ravel)
def ravel(a: Any, order: str = "C") -> Any:
    a = asarray(a)
    if not isinstance(a, Tracer):
        return a.ravel(order)
    flat = (
        reshape(views.transpose(a, order_of(a) or range(a.ndim)), -1)
        if order == "K"
        else reshape(a, -1, order)
    )
    # Unlike `reshape`, `ravel` copies whatever is not contiguous.
    is_plain = order == "C" and not (a.is_view or a.buffer.order)
    return flat if is_plain or np.may_share_memory(a.positions, a.positions.ravel(order)) else copied(flat)  # type: ignore[arg-type]


class _Flat(Tracer):
    """`a.flat`. It writes into any array, and reads copies."""

    def __getitem__(self, key: Any) -> Any:
        found = super().__getitem__(key)
        return copied(found) if getattr(found, "is_view", False) else found

    def __setitem__(self, key: Any, item: Any) -> None:
        if np.ndim(item) and not is_traced(key):  # the values are repeated or cut to fit
            item = np.resize(asarray(item), blank(self.shape)[key].shape)
        super().__setitem__(key, item)


@translates(np.ndarray.flat)
def flat(a: Any) -> Any:
    a = asarray(a)
    if not isinstance(a, Tracer):
        return Tracer(lift(a.ravel()))
    view = a.view_of((a.size,), np.ravel, lambda value: current().reshape(value, (a.size,)))
    view.__class__ = _Flat
    return view


translation(np.ndarray.view)(lambda a: asarray(a)[...])


@translation(np.ndarray.flatten)
def flatten(a: Any, order: str = "C") -> Any:
    return copied(ravel(a, order))


translation(np.transpose)(views.transpose)


@translation(np.ndarray.transpose)
def transpose_method(a: Any, *axes: Any) -> Any:
    return views.transpose(a, axes[0] if len(axes) == 1 and not np.isscalar(axes[0]) else axes or None)


def _moves_axes(function: Callable[..., Any]) -> Callable[..., Any]:
    def moved(a: Any, *args: Any, **kwargs: Any) -> Any:
        a = asarray(a)
        return views.transpose(a, function(blank(tuple(range(a.ndim))), *args, **kwargs).shape)

    return moved


def _changes_unit_axes(function: Callable[..., Any]) -> Callable[..., Any]:
    def changed(a: Any, *args: Any, **kwargs: Any) -> Any:
        a = asarray(a)
        shape = function(blank(a.shape), *args, **kwargs).shape
        return a if shape == a.shape else views.reshape(a, shape)

    return changed


def _on_each(one: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arrays: one(arrays[0]) if len(arrays) == 1 else tuple(map(one, arrays))


def _asks(function: Callable[..., Any]) -> Callable[..., Any]:
    def stand_in(item: Any) -> Any:
        if not is_traced(item):
            return item
        array = asarray(item)
        if function is np.zeros_like or function is np.ones_like:
            return zeros_like(array)
        return np.broadcast_to(np.zeros((), array.dtype), array.shape)[()]

    return lambda *args, **kwargs: function(*map(stand_in, args), **kwargs)


_function: Any
for _function in (np.swapaxes, np.ndarray.swapaxes, np.moveaxis, np.rollaxis):
    translates(_function)(_moves_axes(_function))
translates(np.matrix_transpose, np.linalg.matrix_transpose)(_moves_axes(np.matrix_transpose))
for _function in (np.squeeze, np.ndarray.squeeze, np.expand_dims):
    translates(_function)(_changes_unit_axes(_function))
for _function in (np.atleast_1d, np.atleast_2d, np.atleast_3d):
    translates(_function)(_on_each(_changes_unit_axes(_function)))
for _function in (
    *(np.shape, np.ndim, np.size, np.isscalar, np.iterable, np.result_type, np.isrealobj, np.iscomplexobj),
    np.common_type,
    *(np.zeros_like, np.ones_like, np.triu_indices_from, np.tril_indices_from, np.diag_indices_from),
):
    translates(_function)(_asks(_function))
translates(np.empty_like)(_asks(np.zeros_like))


@translation(np.broadcast_to)
def broadcast_to(array: Any, shape: Any) -> Any:
    array = asarray(array)
    if not isinstance(array, Tracer):
        return np.broadcast_to(array, shape)
    target = np.broadcast_to(blank(array.shape), shape).shape
    if target == array.shape:
        return array
    if 0 in target or not array.shape:
        return apply("broadcast_to", array, shape=target) if all(target) else np.empty(target, array.dtype)
    return array.view_of(
        target,
        lambda at: np.broadcast_to(at, target),
        lambda value: current().emit("broadcast_to", value, shape=target),
    )


@translation(np.broadcast_arrays)
def broadcast_arrays(*arrays: Any) -> tuple[Any, ...]:
    parts = [asarray(each) for each in arrays]
    shape = np.broadcast_shapes(*[each.shape for each in parts])
    return tuple(broadcast_to(each, shape) for each in parts)


def cut(array: Any, axis: int, entry: Any) -> Any:
    """`array[entry]` along one axis."""
    return array[(*[slice(None)] * normalize_axis_index(axis, array.ndim), entry)]


@translation(np.flip)
def flip(m: Any, axis: Any = None) -> Any:
    m = asarray(m)
    axes = range(m.ndim) if axis is None else normalize_axis_tuple(axis, m.ndim)
    return m[tuple(slice(None, None, -1 if at in axes else 1) for at in range(m.ndim))]


translation(np.flipud)(lambda m: flip(m, 0))
translation(np.fliplr)(lambda m: flip(m, 1))


def _splits(function: Callable[..., Any]) -> Callable[..., Any]:
    def split(ary: Any, sections: Any, axis: int = 0) -> list[Any]:
        ary = asarray(ary)
        parts = function(np.arange(ary.shape[axis]), known(sections, "A place to split"))
        return [cut(ary, axis, slice(part[0], part[-1] + 1) if len(part) else slice(0)) for part in parts]

    return split


split = translation(np.split)(_splits(np.split))
translation(np.array_split)(_splits(np.array_split))
translation(np.vsplit)(lambda ary, sections: split(ary, sections, 0))
translation(np.hsplit)(lambda ary, sections: split(ary, sections, min(asarray(ary).ndim - 1, 1)))
translation(np.dsplit)(lambda ary, sections: split(ary, sections, 2))
translation(np.unstack)(lambda x, axis=0: tuple(np.moveaxis(asarray(x), axis, 0)))


def _looks_at(function: Callable[..., Any]) -> Callable[..., Any]:
    def view(array: Any, *args: Any, **kwargs: Any) -> Any:
        array = asarray(array)
        shape = function(blank(array.shape), *args, **kwargs).shape
        if 0 in shape:
            return np.empty(shape, array.dtype)
        return array.view_of(shape, lambda at: function(at, *args, **kwargs), None)

    return view


translates(np.rot90)(_looks_at(np.rot90))
translates(sliding_window_view)(_looks_at(sliding_window_view))


@translation(np.diagonal, np.ndarray.diagonal)
def diagonal(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    a = asarray(a)
    if not isinstance(a, Tracer):
        return a.diagonal(offset, axis1, axis2)
    if a.ndim != 2 or offset or axis1 % 2 == axis2 % 2:
        return _looks_at(np.diagonal)(a, offset, axis1, axis2)
    return a.view_of((min(a.shape),), np.diagonal, lambda value: current().emit("diagonal", value))


translation(np.linalg.diagonal)(lambda x, offset=0: diagonal(x, offset, -2, -1))
