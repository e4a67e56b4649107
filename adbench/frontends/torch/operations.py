"""ATen's operations in a program's: `(builder, *args, **kwargs)` gives the outputs, with values for tensors.

The recorder casts, reshapes or broadcasts each output to what PyTorch gave, so no rule needs `keepdim` or
`dtype`. An operation that is not here is taken apart by PyTorch's own decompositions.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

from adbench.frontends.native import arrays
from adbench.frontends.native.lowering import Lowering, Refusal, pairs
from adbench.frontends.torch import indexing, matrices, windows
from adbench.program import selection
from adbench.program.graph import Value

Operation = Callable[..., Any]

# Only move the entries of their first argument, or put zeros among them.
MOVES = {
    *("roll", "repeat", "diag_embed", "pixel_shuffle", "pixel_unshuffle", "im2col", "unfold_copy"),
    *("select_backward", "slice_backward", "diagonal_backward", "upsample_nearest1d", "upsample_nearest2d"),
    *(f"{kind}_pad{dimensions}d" for kind in ("reflection", "replication") for dimensions in (1, 2, 3)),
}


def _elementwise(op: str) -> Operation:
    return lambda b, *operands: b.each(op, *operands)


def _axes(a: Value, dim: int | Sequence[int] | None) -> list[int]:
    dims = [dim] if isinstance(dim, int) else dim or range(a.ndim)
    return [each % a.ndim for each in dims if a.ndim]


def _reduction(op: str) -> Operation:
    return lambda b, a, dim=None, *_, **__: b.reduce(op, a, _axes(a, dim))


def _along(op: str) -> Operation:
    def lower(b: Lowering, a: Value, dim: int | None = None, *_: Any, **__: Any) -> Value:
        a = a if dim is not None and a.ndim else b.reshape(a, (a.size,))
        return b.apply(op, a, axis=(dim or 0) % a.ndim)

    return lower


def _extreme(op: str) -> Operation:
    def lower(b: Lowering, a: Value, dim: Any = None, keepdim: bool = False) -> Any:
        if isinstance(dim, Value):
            return b.each(f"{op}imum", a, dim)
        found = _reduction(op)(b, a, dim)
        return found if dim is None else [found, _along(f"arg{op}")(b, a, dim)]

    return lower


def _scaled(op: str, *, reflected: bool = False) -> Operation:
    def lower(b: Lowering, a: Any, other: Any, alpha: Any = 1) -> Value:
        a, other = (other, a) if reflected else (a, other)
        return b.each(op, a, other if alpha == 1 else b.each("multiply", other, alpha))

    return lower


def _bitwise(op: str) -> Operation:
    def lower(b: Lowering, *operands: Any) -> Value:
        if any(b.lift(each).dtype != "bool" for each in operands):
            raise Refusal(f"The bitwise `{op}` of integers")
        return b.each(f"logical_{op}", *operands)

    return lower


def _trunc(b: Lowering, a: Value) -> Value:
    return b.each("multiply", b.each("sign", a), b.each("floor", b.each("abs", a)))


def _div(b: Lowering, a: Any, other: Any, rounding_mode: str | None = None) -> Value:
    quotient = b.each("floor_divide" if rounding_mode == "floor" else "divide", a, other)
    return _trunc(b, quotient) if rounding_mode == "trunc" else quotient


def _pow(b: Lowering, a: Any, exponent: Any) -> Value:
    return b.each("sqrt", a) if exponent == 0.5 else b.each("power", a, exponent)


def _round(b: Lowering, a: Value, decimals: int = 0) -> Value:
    return b.each("divide", b.each("rint", b.each("multiply", a, 10.0**decimals)), 10.0**decimals)


def _clamp(b: Lowering, a: Value, min: Any = None, max: Any = None) -> Value:
    if min is None or max is None:
        return b.each("minimum", a, max) if min is None else b.each("maximum", a, min)
    return b.each("clip", a, min, max)


def _softplus(b: Lowering, a: Value, beta: float = 1, threshold: float = 20) -> Value:
    scaled = b.each("multiply", a, float(beta))
    smooth = b.each("divide", b.each("softplus", scaled), float(beta))
    # From PyTorch's default on, the threshold only stands in for the function's own tail.
    return smooth if threshold >= 20 else b.each("where", b.each("greater", scaled, threshold), a, smooth)


def _logit(b: Lowering, a: Value, eps: float | None = None) -> Value:
    return b.each("logit", a if eps is None else _clamp(b, a, eps, 1 - eps))


def _mean(b: Lowering, a: Value, dim: Any = None, *_: Any, **__: Any) -> Value:
    axes = _axes(a, dim)
    return b.each("divide", b.reduce("sum", a, axes), float(math.prod(a.shape[axis] for axis in axes)))


def _var(b: Lowering, a: Value, dim: Any = None, correction: float | None = None, **_: Any) -> Value:
    axes = _axes(a, dim)
    mean = b.reshape(_mean(b, a, dim), [1 if axis in axes else size for axis, size in enumerate(a.shape)])
    squares = b.reduce("sum", b.each("power", b.each("subtract", a, mean), 2), axes)
    return b.each("divide", squares, a.size / mean.size - (1 if correction is None else correction))


def _norm(b: Lowering, a: Value, ord: float | None = 2, dim: Any = None, *_: Any, **__: Any) -> Value:
    axes, size = _axes(a, dim), b.each("abs", a)
    if ord is None or ord == 2:
        return b.reduce("norm", a, axes) if axes else size
    if math.isinf(ord):
        return b.reduce("max" if ord > 0 else "min", size, axes)
    if ord == 0:
        return b.reduce("sum", b.cast(a, "bool"), axes)
    return b.each("power", b.reduce("sum", b.each("power", size, ord), axes), 1 / ord)


def _distances(b: Lowering, first: Value, second: Value, p: float, *_: Any) -> Value:
    rows = b.reshape(first, (*first.shape[:-1], 1, first.shape[-1]))
    columns = b.reshape(second, (*second.shape[:-2], 1, *second.shape[-2:]))
    return _norm(b, b.each("subtract", rows, columns), p, -1)


def _sort(b: Lowering, a: Value, dim: int = -1, descending: bool = False, stable: Any = None) -> list[Value]:
    axis = dim % a.ndim
    values = arrays.flipped(b, b.apply("sort", a, axis=axis), [axis] * descending)
    return [values, arrays.ranking(b, a, axis, descending=descending)]


def _topk(
    b: Lowering, a: Value, k: int, dim: int = -1, largest: bool = True, sorted: bool = True
) -> list[Value]:
    return [selection.take(b, each, range(k), dim % a.ndim) for each in _sort(b, a, dim, largest)]


def _kth(b: Lowering, a: Value, k: int, dim: int = -1, keepdim: bool = False) -> list[Value]:
    return [selection.take(b, each, k - 1, dim % a.ndim) for each in _sort(b, a, dim)]


def _median(b: Lowering, a: Value, dim: int | None = None, keepdim: bool = False) -> Any:
    if dim is None:
        return _kth(b, b.reshape(a, (a.size,)), (a.size + 1) // 2)[0]
    return _kth(b, a, (a.shape[dim] + 1) // 2, dim)


def _running_extreme(op: str) -> Operation:
    return lambda b, a, dim: [
        arrays.cumulative(b, op, a, dim % a.ndim),
        Refusal("Where a running extreme lies"),
    ]


def _searchsorted(
    b: Lowering, edges: Value, a: Any, *, right: bool = False, side: Any = None, **options: Any
) -> Value:
    if options.get("sorter") is not None:
        raise Refusal("`searchsorted` with a sorter")
    a = b.lift(a)
    edges = b.reshape(edges, (*edges.shape[:-1], 1, edges.shape[-1])) if edges.ndim > 1 else edges
    below = b.each("less_equal" if right or side == "right" else "less", edges, b.reshape(a, (*a.shape, 1)))
    return b.reduce("sum", below, [a.ndim])


def _loss(b: Lowering, terms: Value, weight: Value | None, reduction: int) -> Value:
    terms = terms if weight is None else b.each("multiply", terms, weight)
    return (terms, _mean(b, terms), b.reduce("sum", terms, range(terms.ndim)))[reduction]


def _logistic_loss(
    b: Lowering, logits: Value, target: Value, weight: Any = None, pos_weight: Any = None, reduction: int = 1
) -> Value:
    if pos_weight is None:
        terms = b.each("subtract", b.each("softplus", logits), b.each("multiply", target, logits))
        return _loss(b, terms, weight, reduction)
    ones = b.each(
        "multiply", b.each("multiply", target, pos_weight), b.each("softplus", b.each("negative", logits))
    )
    zeros = b.each("multiply", b.each("subtract", 1.0, target), b.each("softplus", logits))
    return _loss(b, b.each("add", ones, zeros), weight, reduction)


def _polygamma(b: Lowering, order: int, a: Value) -> Value:
    return b.each("polygamma", a, order=order) if order else b.each("digamma", a)


def _bessel(scaled: str) -> Operation:
    return lambda b, a: b.each("multiply", b.each(scaled, a), b.each("exp", b.each("abs", a)))


def _cat(b: Lowering, parts: Sequence[Value], dim: int = 0) -> Value:
    parts = [part for part in parts if part.size]
    return parts[0] if len(parts) == 1 else b.apply("concatenate", *parts, axis=dim % parts[0].ndim)


def _transpose(b: Lowering, a: Value, first: int = 0, second: int = -1) -> Value:
    order = list(range(a.ndim))
    if order:
        order[first], order[second] = order[second], order[first]
    return b.transpose(a, order)


def _broadcast_in_dim(b: Lowering, a: Value, shape: Sequence[int], axes: Sequence[int]) -> Value:
    sizes = dict(zip(axes, a.shape))
    return b.reshape(a, [sizes.get(axis, 1) for axis in range(len(shape))])


_ELEMENTWISE = pairs(
    "mul:multiply neg:negative abs sign sgn:sign maximum minimum floor ceil remainder floor_divide sqrt exp "
    "expm1 log log1p log2 log10 logaddexp hypot sigmoid:expit sin cos tan asin:arcsin acos:arccos "
    "atan:arctan atan2:arctan2 sinh cosh tanh asinh:arcsinh acosh:arccosh atanh:arctanh lgamma:gammaln "
    "digamma erf erfc erfinv special_erfcx:erfcx special_log_ndtr:log_ndtr special_ndtri:ndtri "
    "special_i0e:i0e special_i1e:i1e "
    "xlogy special_xlog1py:xlog1py igamma:gammainc igammac:gammaincc lt:less le:less_equal gt:greater "
    "ge:greater_equal eq:equal ne:not_equal isnan isinf isfinite logical_and logical_or logical_xor "
    "logical_not where clamp_min:maximum clamp_max:minimum"
)
_REDUCTIONS = pairs("sum prod amax:max amin:min any all _is_all_true:all _is_any_true:any logsumexp")
_ALONG = pairs("argmax argmin cumsum cumprod _softmax:softmax _safe_softmax:softmax _log_softmax:log_softmax")
_IDENTITIES = (
    "view _unsafe_view _reshape_alias squeeze unsqueeze expand clone alias detach _to_copy lift_fresh_copy "
    "convert_element_type view_of split_dim collapse_view"
)

OPERATIONS: dict[str, Operation] = {
    **{theirs: _elementwise(ours) for theirs, ours in _ELEMENTWISE.items()},
    **{theirs: _reduction(ours) for theirs, ours in _REDUCTIONS.items()},
    **{theirs: _along(ours) for theirs, ours in _ALONG.items()},
    **{f"bitwise_{name}": _bitwise(name) for name in ("and", "or", "xor", "not")},
    **dict.fromkeys(_IDENTITIES.split(), lambda b, a, *_, **__: a),
    **indexing.OPERATIONS,
    **matrices.OPERATIONS,
    **windows.OPERATIONS,
    "add": _scaled("add"),
    "sub": _scaled("subtract"),
    "rsub": _scaled("subtract", reflected=True),
    "div": _div,
    "pow": _pow,
    "trunc": _trunc,
    "round": _round,
    "fmod": lambda b, a, other: b.each("subtract", a, b.each("multiply", _div(b, a, other, "trunc"), other)),
    "reciprocal": lambda b, a: b.each("divide", 1.0, a),
    "rsqrt": lambda b, a: b.each("divide", 1.0, b.each("sqrt", a)),
    "exp2": lambda b, a: b.each("power", 2.0, a),
    "clamp": _clamp,
    "relu": lambda b, a: b.each("maximum", a, 0),
    "softplus": _softplus,
    "log_sigmoid_forward": lambda b, a: [b.each("log_expit", a), Refusal("The buffer of `logsigmoid`")],
    "logit": _logit,
    "polygamma": _polygamma,
    "i0": _bessel("i0e"),
    "special_i1": _bessel("i1e"),
    "copy": lambda b, a, source, *_: b.lift(source),
    "fill": lambda b, a, value: b.lift(value),
    "masked_fill": lambda b, a, mask, value: b.each("where", mask, value, a),
    "max": _extreme("max"),
    "min": _extreme("min"),
    "mean": _mean,
    "var": _var,
    "std": lambda b, *args, **kwargs: b.each("sqrt", _var(b, *args, **kwargs)),
    "norm": _norm,
    "linalg_vector_norm": _norm,
    "_cdist_forward": _distances,
    "logcumsumexp": lambda b, a, dim: arrays.cumulative(b, "logaddexp", a, dim % a.ndim),
    "cummax": _running_extreme("maximum"),
    "cummin": _running_extreme("minimum"),
    "sort": _sort,
    "topk": _topk,
    "kthvalue": _kth,
    "median": _median,
    "searchsorted": _searchsorted,
    "bucketize": lambda b, a, edges, **options: _searchsorted(b, edges, a, **options),
    "binary_cross_entropy_with_logits": _logistic_loss,
    "cat": _cat,
    "stack": lambda b, parts, dim=0: b.apply("stack", *parts, axis=dim % (parts[0].ndim + 1)),
    "t": _transpose,
    "transpose": lambda b, a, *axes: _transpose(b, a, *axes) if len(axes) == 2 else b.transpose(a, *axes),
    "permute": lambda b, a, dims: b.transpose(a, [dim % a.ndim for dim in dims]),
    "broadcast_in_dim": _broadcast_in_dim,
    "flip": lambda b, a, dims: arrays.flipped(b, a, [dim % a.ndim for dim in dims]),
    "tril": lambda b, a, diagonal=0: arrays.triangle(b, a, lower=True, offset=diagonal),
    "triu": lambda b, a, diagonal=0: arrays.triangle(b, a, lower=False, offset=diagonal),
}
