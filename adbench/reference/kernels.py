"""Every primitive in a given arithmetic."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from adbench.program.facts import Kind
from adbench.program.graph import Node
from adbench.program.primitives import PRIMITIVES, fill_key
from adbench.reference import balls, linalg, orthogonal
from adbench.reference.arithmetic import PRECISE, Arithmetic, rough
from adbench.reference.scalars import FUNCTIONS

Axes = tuple[int, ...]

_OPERATORS = {
    "negative": operator.neg,
    "less": operator.lt,
    "less_equal": operator.le,
    "greater": operator.gt,
    "greater_equal": operator.ge,
    "equal": operator.eq,
    "not_equal": operator.ne,
}


def _select(condition: Any, chosen: Any, other: Any) -> Any:
    return np.where(condition, chosen, other)[()]


def _is_nan(a: Any) -> Any:
    return np.not_equal(a, a)


def _is_infinite(a: Any) -> Any:
    return np.equal(a, np.inf) | np.equal(a, -np.inf)


def _maximum(a: Any, b: Any) -> Any:
    return _select((a >= b) | (a != a), a, b)


def _minimum(a: Any, b: Any) -> Any:
    return _select((a <= b) | (a != a), a, b)


def _flattened(a: Any, axis: Axes) -> Any:
    """The reduced axes as one, at the end."""
    moved = np.moveaxis(a, axis, range(-len(axis), 0))
    return moved.reshape(*moved.shape[: -len(axis)], -1)


def _argument(find: Callable[..., Any], a: Any, axis: int) -> Any:
    missing = _is_nan(a)
    return _select(missing.any(axis), missing.argmax(axis), find(a, axis))


def _extreme(find: Callable[..., Any], a: Any, axis: Axes) -> Any:
    flat = _flattened(a, axis)
    return np.take_along_axis(flat, _argument(find, flat, -1)[..., None], -1)[..., 0][()]


def _argsort(numbers: Arithmetic, a: Any, axis: int) -> Any:
    missing = _is_nan(a)
    order = np.argsort(np.where(missing, numbers.lift(np.inf), a), axis, kind="stable")
    last = np.argsort(np.take_along_axis(missing, order, axis), axis, kind="stable")
    return np.take_along_axis(order, last, axis)


def _logsumexp(numbers: Arithmetic, a: Any, axis: Axes) -> Any:
    top = rough(_extreme(np.argmax, a, axis))
    shift = np.where(np.isfinite(top), top, 0.0)
    terms = numbers.map("exp", numbers.subtract(a, numbers.lift(np.expand_dims(shift, axis))))
    return numbers.add(numbers.map("log", numbers.sum(terms, axis)), numbers.lift(shift))


def _log_softmax(numbers: Arithmetic, a: Any, axis: int) -> Any:
    return numbers.subtract(a, np.expand_dims(_logsumexp(numbers, a, (axis,)), axis))


def _cast(numbers: Arithmetic, a: Any, dtype: str) -> Any:
    if dtype == "float":
        return numbers.lift(a)
    if dtype == "bool":
        return np.not_equal(a, 0)
    whole = _select(a < 0, numbers.map("ceil", a), numbers.map("floor", a))
    return rough(whole).astype(np.int64)[()]


def _put(numbers: Arithmetic, array: Any, value: Any, *indices: Any, key: Any) -> Any:
    changed = numbers.copy(array)
    changed[fill_key(key, indices)] = value
    return changed


def _stacked(factorise: Callable[..., Any]) -> Callable[..., Any]:
    def on_each(numbers: Arithmetic, matrices: Any) -> Any:
        if matrices.ndim == 2:
            return factorise(numbers, matrices)
        results = [factorise(numbers, matrix) for matrix in matrices]
        return tuple(map(np.array, zip(*results))) if type(results[0]) is tuple else np.array(results)

    return on_each


# Each takes the arithmetic, then the node's inputs and parameters.
_COMPOSITES: dict[str, Callable[..., Any]] = {
    "abs": lambda n, a: _select(a < 0, -a, a),
    "sign": lambda n, a: _select(a != a, a, n.lift(np.greater(a, 0) * 1.0 - np.less(a, 0))),
    "maximum": lambda n, a, b: _maximum(a, b),
    "minimum": lambda n, a, b: _minimum(a, b),
    "clip": lambda n, a, low, high: _minimum(_maximum(a, low), high),
    "isnan": lambda n, a: _is_nan(a),
    "isinf": lambda n, a: _is_infinite(a),
    "isfinite": lambda n, a: ~(_is_nan(a) | _is_infinite(a)),
    "where": lambda n, *inputs: _select(*inputs),
    "cast": _cast,
    "scale_gradient": lambda n, a, factor: a,
    "detach": lambda n, a: a,
    "sum": lambda n, a, axis: n.sum(a, axis),
    "prod": lambda n, a, axis: n.accumulate("multiply", _flattened(a, axis), -1)[..., -1][()],
    "max": lambda n, a, axis: _extreme(np.argmax, a, axis),
    "min": lambda n, a, axis: _extreme(np.argmin, a, axis),
    "logsumexp": _logsumexp,
    "norm": lambda n, a, axis: n.map("sqrt", n.sum(n.multiply(a, a), axis)),
    "argmax": lambda n, a, axis: _argument(np.argmax, a, axis),
    "argmin": lambda n, a, axis: _argument(np.argmin, a, axis),
    "argsort": _argsort,
    "sort": lambda n, a, axis: np.take_along_axis(a, _argsort(n, a, axis), axis),
    "cumsum": lambda n, a, axis: n.accumulate("add", a, axis),
    "cumprod": lambda n, a, axis: n.accumulate("multiply", a, axis),
    "softmax": lambda n, a, axis: n.map("exp", _log_softmax(n, a, axis)),
    "log_softmax": _log_softmax,
    "put": _put,
    "scatter_add": lambda n, values, indices, size: n.scatter_add(values, indices, size),
    "matmul": lambda n, a, b: n.matmul(a, b),
    **{name: _stacked(getattr(linalg, name)) for name in ("cholesky", "inv", "det", "slogdet")},
    "eigh": linalg.eigh,
    "eigvalsh": lambda n, a: linalg.eigh(n, a)[0],
    **{name: getattr(orthogonal, name) for name in ("qr", "svd", "svdvals", "pinv", "lstsq")},
    **{name: getattr(balls, name) for name in ("fft", "rfft", "irfft", "eig")},
    "eigvals": lambda n, a: balls.eig(n, a)[:2],
    "expm": _stacked(balls.expm),
    "solve": linalg.solve,
    "solve_triangular": linalg.solve_triangular,
}


def kernel(node: Node, numbers: Arithmetic) -> Callable[..., Any]:
    """The function from a node's inputs to its outputs, with every float in `numbers`."""
    op = node.op
    function: Any
    if all(value.dtype != "float" for value in (*node.inputs, *node.outputs)):
        function = PRIMITIVES[op].numpy
    elif PRIMITIVES[op].kind is Kind.MOVE:
        rearrange = functools.partial(PRIMITIVES[op].numpy, **node.params)
        if op == "index" or node.outputs[0].shape:
            return rearrange
        return lambda *inputs: np.asarray(rearrange(*inputs))[()]
    elif op in ("add", "subtract", "multiply", "divide"):
        function = getattr(numbers, op)
    elif op in FUNCTIONS:
        scalar = numbers is PRECISE and not node.outputs[0].shape
        function = FUNCTIONS[op] if scalar else functools.partial(numbers.map, op)
    else:
        function = _OPERATORS.get(op) or functools.partial(_COMPOSITES[op], numbers)
    return functools.partial(function, **node.params) if node.params else function
