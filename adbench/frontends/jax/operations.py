"""Each of JAX's primitives in a program's: `(builder, *inputs, **params)` gives the outputs."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from adbench.frontends.jax import indexing
from adbench.frontends.native import arrays
from adbench.frontends.native.lowering import Lowering, Refusal, only_number, pairs
from adbench.program import products, selection
from adbench.program.graph import Shape, Value

Operation = Callable[..., Value | Sequence[Value]]


def dtype_of(dtype: Any) -> Any:
    """The program's dtype for one of JAX's, or None for complex numbers and random keys."""
    kinds = {"float": jax.numpy.floating, "int": np.integer, "bool": np.bool_}
    return next((name for name, kind in kinds.items() if jax.dtypes.issubdtype(dtype, kind)), None)


def _elementwise(op: str) -> Operation:
    return lambda b, *operands, **_: b.each(op, *operands)


def _reduction(op: str) -> Operation:
    return lambda b, a, axes, **_: b.reduce(op, a, [int(axis) for axis in axes])


def _logical(op: str) -> Operation:
    def lower(b: Lowering, *operands: Value) -> Value:
        if operands[0].dtype == "bool":
            return b.each(f"logical_{op}", *operands)
        if all(each.constant is not None for each in operands):
            return b.lift(getattr(np, f"bitwise_{op}")(*[each.constant for each in operands]))
        raise Refusal(f"The bitwise `{op}` of integers")

    return lower


def _running(op: str) -> Operation:
    def lower(b: Lowering, a: Value, axis: int, reverse: bool) -> Value:
        a = arrays.flipped(b, a, [axis] * reverse)
        a = b.apply(op, a, axis=axis) if op.startswith("cum") else arrays.cumulative(b, op, a, axis)
        return arrays.flipped(b, a, [axis] * reverse)

    return lower


def _rem(b: Lowering, a: Value, c: Value) -> Value:
    return b.each("multiply", b.each("sign", a), b.each("remainder", b.each("abs", a), b.each("abs", c)))


def _round(b: Lowering, a: Value, rounding_method: Any) -> Value:
    if rounding_method == jax.lax.RoundingMethod.TO_NEAREST_EVEN:
        return b.each("rint", a)
    return b.each("multiply", b.each("sign", a), b.each("floor", b.each("add", b.each("abs", a), 0.5)))


def _polygamma(b: Lowering, order: Value, a: Value) -> Value:
    if (number := only_number(order)) is None:
        raise Refusal("`polygamma` of more than one order")
    a = b.broadcast_to(a, np.broadcast_shapes(order.shape, a.shape))
    return b.each("polygamma", a, order=int(number)) if number else b.each("digamma", a)


def _select(b: Lowering, which: Value, first: Value, *others: Value) -> Value:
    for at, case in enumerate(others, 1):
        first = b.each("where", b.at_least(which, at), case, first)
    return first


def _broadcast_in_dim(b: Lowering, a: Value, shape: Shape, broadcast_dimensions: Shape, **_: Any) -> Value:
    sizes = dict(zip(broadcast_dimensions, a.shape))
    return b.broadcast_to(b.reshape(a, [sizes.get(axis, 1) for axis in range(len(shape))]), shape)


def _reshape(b: Lowering, a: Value, new_sizes: Shape, dimensions: Shape | None, **_: Any) -> Value:
    return b.reshape(b.transpose(a, dimensions or ()), _ints(new_sizes))


def _slice(b: Lowering, a: Value, start_indices: Shape, limit_indices: Shape, strides: Shape | None) -> Value:
    return selection.select(b, a, list(map(range, start_indices, limit_indices, strides or [1] * a.ndim)))


def _split(b: Lowering, a: Value, sizes: Shape, axis: int) -> list[Value]:
    ends = np.cumsum(sizes)
    return [selection.take(b, a, range(end - size, end), axis) for size, end in zip(sizes, ends)]


def _pad(b: Lowering, a: Value, fill: Value, padding_config: Any) -> Value:
    for axis, (before, after, between) in enumerate(padding_config):
        if between and (count := a.shape[axis]) > 1:
            origins = np.full(count + (count - 1) * between, count)
            origins[:: between + 1] = np.arange(count)
            a = selection.take(b, arrays.padded(b, a, fill, axis, 0, 1), b.lift(origins), axis)
        a = arrays.padded(b, a, fill, axis, int(before), int(after))
    return a


def _iota(b: Lowering, shape: Shape, dimension: int, **_: Any) -> Value:
    return b.broadcast_to(b.lift(np.indices(shape, sparse=True)[dimension]), shape)


def _tile(b: Lowering, a: Value, reps: Shape) -> Value:
    for axis, count in enumerate(reps):
        a = selection.take(b, a, b.lift(np.tile(np.arange(a.shape[axis]), count)), axis)
    return a


def _dot_general(b: Lowering, left: Value, right: Value, dimension_numbers: Any, **_: Any) -> Value:
    (summed, summed_right), (batch, batch_right) = dimension_numbers
    shared = dict(zip((*summed_right, *batch_right), (*summed, *batch)))
    first, second = range(left.ndim), [shared.get(axis, left.ndim + axis) for axis in range(right.ndim)]
    free = [label for label in (*first, *second) if label not in shared.values()]
    return products.einsum(b, [(left, list(first)), (right, second)], [*batch, *free])


def _sort(b: Lowering, *operands: Value, dimension: int, num_keys: int, **_: Any) -> list[Value]:
    values = list(operands)
    if len(values) == 1:
        return [b.apply("sort", values[0], axis=dimension)]
    for key in reversed(range(num_keys)):
        order = arrays.ranking(b, values[key], dimension, descending=False)
        values = [selection.take_along(b, each, order, dimension) for each in values]
    return values


def _top_k(b: Lowering, a: Value, k: int, axis: int = -1) -> list[Value]:
    axis %= a.ndim
    order = selection.take(b, arrays.ranking(b, a, axis, descending=True), range(k), axis)
    return [selection.take_along(b, a, order, axis), order]


def _convolution(
    b: Lowering, a: Value, kernel: Value, *, dimension_numbers: Any, padding: Any, **params: Any
) -> Value:
    if params["batch_group_count"] > 1:
        raise Refusal("A convolution with batch groups")
    a, kernel = b.transpose(a, dimension_numbers.lhs_spec), b.transpose(kernel, dimension_numbers.rhs_spec)
    config = [(*ends, step - 1) for ends, step in zip(padding, params["lhs_dilation"])]
    a = _pad(b, a, b.zeros((), a.dtype), [(0, 0, 0)] * 2 + config)
    result = arrays.convolved(
        b, a, kernel, params["window_strides"], params["rhs_dilation"], params["feature_group_count"]
    )
    return b.transpose(result, _ints(np.argsort(dimension_numbers.out_spec)))


def _over_windows(op: str, neutral: float) -> Operation:
    def lower(b: Lowering, a: Value, *, window_dimensions: Shape, padding: Any, **params: Any) -> Value:
        config = [(*ends, step - 1) for ends, step in zip(padding, params["base_dilation"])]
        a = _pad(b, a, b.lift(neutral), config)
        for axis, window in enumerate(
            zip(window_dimensions, params["window_strides"], params["window_dilation"])
        ):
            a = b.reduce(op, arrays.windows(b, a, axis, *window), [axis + 1])
        return a

    return lower


def _triangular_solve(
    b: Lowering, a: Value, right: Value, *, left_side: bool, lower: bool, transpose_a: bool, **params: Any
) -> Value:
    a = arrays.swapped(b, a) if transpose_a else a
    return arrays.solved_triangular(
        b, a, right, lower=lower != transpose_a, left=left_side, unit=params["unit_diagonal"]
    )


def _eigh(b: Lowering, a: Value, lower: bool, subset_by_index: Any = None, **_: Any) -> list[Value]:
    if subset_by_index not in (None, (0, a.shape[-1])):
        raise Refusal("`eigh` of a subset")
    return arrays.factorised(b, "eigh", a if lower else arrays.swapped(b, a))[::-1]


def _svd(b: Lowering, a: Value, full_matrices: bool, compute_uv: bool, **_: Any) -> list[Value]:
    if not compute_uv:
        return arrays.factorised(b, "svdvals", a)
    arrays.require_thin("svd", a, full_matrices)
    left, values, right = arrays.factorised(b, "svd", a)
    return [values, left, right]


def _qr(b: Lowering, a: Value, full_matrices: bool, pivoting: bool = False, **_: Any) -> list[Value]:
    if pivoting:
        raise Refusal("`qr` with pivoting")
    arrays.require_thin("qr", a, full_matrices)
    return arrays.factorised(b, "qr", a)


def _tridiagonal_solve(
    b: Lowering, below: Value, middle: Value, above: Value, right: Value, **_: Any
) -> Value:
    size = middle.shape[-1]
    bands = [
        b.each("where", np.eye(size, k=offset, dtype=bool), b.reshape(band, (*band.shape, 1)), 0.0)
        for offset, band in zip((-1, 0, 1), (below, middle, above))
    ]
    return arrays.solved(b, "solve", functools.reduce(functools.partial(b.each, "add"), bands), right)


def _ints(numbers: Any) -> Shape:
    return tuple(map(int, numbers))


_ELEMENTWISE = pairs(
    "add add_any:add sub:subtract mul:multiply neg:negative abs sign max:maximum min:minimum floor ceil "
    "pow:power sqrt cbrt exp expm1 log log1p logistic:expit sin cos tan asin:arcsin acos:arccos atan:arctan "
    "atan2:arctan2 sinh cosh tanh asinh:arcsinh acosh:arccosh atanh:arctanh lgamma:gammaln digamma erf erfc "
    "erf_inv:erfinv igamma:gammainc igammac:gammaincc regularized_incomplete_beta:betainc bessel_i0e:i0e "
    "bessel_i1e:i1e lt:less le:less_equal gt:greater ge:greater_equal eq:equal lt_to:less le_to:less_equal "
    "eq_to:equal ne:not_equal is_finite:isfinite"
)
_REDUCTIONS = pairs("sum prod max min or:any and:all")
_RUNNING = pairs("cumsum cumprod cummax:maximum cummin:minimum cumlogsumexp:logaddexp")
_IDENTITIES = (
    "convert_element_type copy device_put name stage optimization_barrier sharding_constraint reshard"
)

OPERATIONS: dict[str, Operation] = {
    **{theirs: _elementwise(ours) for theirs, ours in _ELEMENTWISE.items()},
    **{f"reduce_{theirs}": _reduction(ours) for theirs, ours in _REDUCTIONS.items()},
    **{theirs: _running(ours) for theirs, ours in _RUNNING.items()},
    **{name: _logical(name) for name in ("and", "or", "xor", "not")},
    **dict.fromkeys(_IDENTITIES.split(), lambda b, *values, **_: values),
    **indexing.OPERATIONS,
    "stop_gradient": lambda b, a: b.detach(a),
    # A quotient of integers is then cast, which rounds towards zero as `lax.div` does.
    "div": _elementwise("divide"),
    "rem": _rem,
    "round": _round,
    "square": lambda b, a: b.each("power", a, 2),
    "integer_pow": lambda b, a, y: b.each("power", a, y),
    "rsqrt": lambda b, a, **_: b.each("divide", 1.0, b.each("sqrt", a)),
    "exp2": lambda b, a, **_: b.each("exp", b.each("multiply", a, math.log(2))),
    "clamp": lambda b, low, a, high: b.each("clip", a, low, high),
    "polygamma": _polygamma,
    "select_n": _select,
    "argmax": lambda b, a, axes, **_: b.apply("argmax", a, axis=int(axes[0])),
    "argmin": lambda b, a, axes, **_: b.apply("argmin", a, axis=int(axes[0])),
    "broadcast_in_dim": _broadcast_in_dim,
    "reshape": _reshape,
    "squeeze": lambda b, a, dimensions: b.reshape(a, _ints(np.delete(a.shape, list(dimensions)))),
    "transpose": lambda b, a, permutation: b.transpose(a, _ints(permutation)),
    "concatenate": lambda b, *parts, dimension: b.apply("concatenate", *parts, axis=int(dimension)),
    "stack": lambda b, *parts, axis: b.apply("stack", *parts, axis=int(axis)),
    "unstack": lambda b, a, axis: [selection.take(b, a, at, axis) for at in range(a.shape[axis])],
    "rev": lambda b, a, dimensions: arrays.flipped(b, a, dimensions),
    "slice": _slice,
    "split": _split,
    "pad": _pad,
    "iota": _iota,
    "tile": _tile,
    "dot_general": _dot_general,
    "sort": _sort,
    "top_k": _top_k,
    "conv_general_dilated": _convolution,
    "reduce_window_sum": _over_windows("sum", 0.0),
    "reduce_window_max": _over_windows("max", -np.inf),
    "reduce_window_min": _over_windows("min", np.inf),
    "cholesky": lambda b, a: arrays.factorised(b, "cholesky", a),
    "triangular_solve": _triangular_solve,
    "tridiagonal_solve": _tridiagonal_solve,
    "eigh": _eigh,
    "svd": _svd,
    "qr": _qr,
}
