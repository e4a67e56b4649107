"""The array operations of a program. Each is defined by what it does in NumPy.

Front ends normalise what they emit, so that an emitter meets few cases:
- The numeric inputs of an operation share one dtype, by explicit `cast` nodes.
- Elementwise operations broadcast as in NumPy. Nothing else does.
- Axes and indices are non-negative and in range. No array is empty. Reductions drop their axes.
- `key` has one entry per axis: a slice with explicit start, stop and positive step, or None for the next
  index input. Index inputs are either all scalars, or one vector.

A new primitive is one row here, one in the reference's kernels, and one in each runtime's table.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg
import scipy.special as sp

from adbench.program import shape_rules as rules
from adbench.program.facts import (
    BASIC,
    COPYING,
    MULTIPLYING,
    TRANSFORMING,
    Cost,
    Kind,
    Trait,
    cubic,
    per_entry,
)
from adbench.program.graph import NUMPY_TYPES, DType, Node, Shape, Source, Value
from adbench.program.shape_rules import Key, ShapeError, fill_key

__all__ = ["PRIMITIVES", "Key", "Primitive", "fill_key", "has", "make_node", "output_shapes"]


@dataclass(frozen=True)
class Primitive:
    """`shape(*input shapes, **params)` gives the result's shape, or a list with one per output.

    `arity` is the number of inputs, or None if the shape rule decides. `params` names the parameters.
    `takes` is what the numeric inputs are: "float", "number" (float or int), "bool" or "any".
    `gives` is the result's dtype, where it is not that of the numeric inputs.
    `indices` picks the inputs that are not numeric: positions, or the condition of `where`.
    `signs` is empty if the result is unique. Otherwise it has, for each output, the axis along which the
    library chooses signs, or None. Slice k of every such output changes its sign together.
    """

    numpy: Callable[..., Any]
    shape: Callable[..., Any]
    arity: int | None
    kind: Kind
    cost: Cost
    traits: Trait
    params: tuple[str, ...] = ()
    takes: str = "float"
    gives: DType | None = None
    indices: slice | None = None
    signs: tuple[int | None, ...] = ()

    @property
    def elementwise(self) -> bool:
        return self.shape is rules.broadcast


PRIMITIVES: dict[str, Primitive] = {}


def _define(
    names: str, numpy: Any, shape: Any, arity: int | None, kind: Kind, cost: Cost, traits: Trait, **more: Any
) -> None:
    """`numpy` is the function, or the module that has one of each name."""
    for name in names.split():
        function = numpy if callable(numpy) else getattr(numpy, name)
        PRIMITIVES[name] = Primitive(function, shape, arity, kind, cost, traits, **more)


def _each(names: str, numpy: Any, arity: int, kind: Kind, cost: Cost, traits: Trait, **more: Any) -> None:
    _define(names, numpy, rules.broadcast, arity, kind, cost, traits, **more)


def _over_axes(names: str, numpy: Any, kind: Kind, cost: Cost, traits: Trait, **more: Any) -> None:
    _define(names, numpy, rules.reduced, 1, kind, cost, traits, params=("axis",), **more)


def _along_axis(names: str, numpy: Any, kind: Kind, cost: Cost, traits: Trait, **more: Any) -> None:
    shape = more.pop("shape", rules.along)
    _define(names, numpy, shape, 1, kind, cost, traits, params=("axis",), **more)


def _moving(name: str, numpy: Any, shape: Any, arity: int | None, *params: str) -> None:
    _define(name, numpy, shape, arity, Kind.MOVE, COPYING, Trait.NONE, params=params, takes="any")


def _factorising(
    name: str, numpy: Any, shape: Any, arity: int, cost: Cost, traits: Trait, *, signs: Any, **more: Any
) -> None:
    _define(name, numpy, shape, arity, Kind.FACTORISATION, cost, traits, signs=signs, **more)


def _cast(a: Any, dtype: DType) -> Any:
    return np.asarray(a).astype(NUMPY_TYPES[dtype])[()]


def _put(array: Any, value: Any, *indices: Any, key: Key) -> Any:
    changed = np.array(array, dtype=np.result_type(np.asarray(array), np.asarray(value)))
    changed[fill_key(key, indices)] = value
    return changed


def _scatter_add(values: Any, indices: Any, size: int) -> Any:
    totals = np.zeros((size, *values.shape[1:]), values.dtype)
    np.add.at(totals, indices, values)
    return totals


def _solve_triangular(matrix: Any, right: Any, lower: bool) -> Any:
    return scipy.linalg.solve_triangular(matrix, right, lower=lower, check_finite=False)


def _in_parts(*arrays: Any) -> tuple[Any, ...]:
    return tuple(part for array in arrays for part in (array.real, array.imag))


def _joined(real: Any, imag: Any) -> Any:
    return np.stack([real, imag], -1).view(complex)[..., 0]


def _finite(function: Callable[..., Any]) -> Callable[..., Any]:
    """Some of LAPACK's routines print, or never end, for a matrix that is not finite."""

    def checked(matrix: Any, *right: Any, **params: Any) -> Any:
        if not np.isfinite(matrix).all():
            raise np.linalg.LinAlgError("The matrix is not finite")
        return function(matrix, *right, **params)

    return checked


K, T = Kind, Trait
_SPECTRAL = T.SPECTRAL | T.NORMWISE
_BASIC, _QUICK, _ELEMENTARY = per_entry(BASIC), per_entry(0.6), per_entry(7)
_SPECIAL, _SLOW, _SLOWEST = per_entry(25), per_entry(80), per_entry(200, paired=False)

# fmt: off
_each("add subtract", np, 2, K.ARITHMETIC, _BASIC, T.ANY_SCALE, takes="number")
_each("multiply", np, 2, K.ARITHMETIC, _BASIC, T.ANY_SCALE | T.GROWS, takes="number")
_each("divide", np, 2, K.ARITHMETIC, _BASIC, T.ANY_SCALE)
_each("negative", np, 1, K.EXACT, _BASIC, T.ANY_SCALE, takes="number")
_each("abs sign", np, 1, K.EXACT, _BASIC, T.BY_SIDE, takes="number")
_each("maximum minimum", np, 2, K.SELECT, _BASIC, T.BY_SIDE, takes="number")
_each("clip", np, 3, K.SELECT, _BASIC, T.BY_SIDE, takes="number")
_each("remainder", np, 2, K.FUNCTION, _ELEMENTARY, T.BY_STEP, takes="number")
_each("floor_divide", np, 2, K.EXACT, _ELEMENTARY, T.BY_STEP, takes="number")
_each("floor ceil rint", np, 1, K.EXACT, _QUICK, T.BY_STEP)
_each("power", np, 2, K.FUNCTION, _ELEMENTARY, T.STEEP_AT_ZERO | T.GROWS)
# The exponent is a Python int, and may be negative.
_each("integer_power", lambda a, exponent: np.power(a, exponent), 1, K.FUNCTION, _QUICK, T.GROWS,
      params=("exponent",))
_each("sqrt", np, 1, K.FUNCTION, _QUICK, T.STEEP_AT_ZERO)
_each("cbrt", np, 1, K.FUNCTION, _ELEMENTARY, T.STEEP_AT_ZERO)
_each("hypot", np, 2, K.FUNCTION, _ELEMENTARY, T.STEEP_AT_ORIGIN)
_each("exp", np, 1, K.FUNCTION, _ELEMENTARY, T.GROWS | T.SHRINKS)
_each("expm1", np, 1, K.FUNCTION, _ELEMENTARY, T.GROWS | T.SATURATES)
_each("log log1p log2 log10 sin cos tan arctan arcsinh arctanh", np, 1, K.FUNCTION, _ELEMENTARY, T.NONE)
_each("arcsin arccos arccosh", np, 1, K.FUNCTION, _ELEMENTARY, T.STEEP_AT_ONE)
_each("arctan2", np, 2, K.FUNCTION, per_entry(7, paired=False), T.STEEP_AT_ZERO)
_each("sinh cosh", np, 1, K.FUNCTION, _ELEMENTARY, T.GROWS)
_each("tanh", np, 1, K.FUNCTION, _ELEMENTARY, T.SATURATES)
_each("logaddexp", np, 2, K.FUNCTION, _ELEMENTARY, T.CURVED | T.SHIFTED)
_each("softplus", lambda a: np.logaddexp(0.0, a), 1, K.FUNCTION, _ELEMENTARY, T.CURVED)
_each("expit", sp, 1, K.FUNCTION, _ELEMENTARY, T.SHRINKS | T.SATURATES)
_each("log_expit", sp, 1, K.FUNCTION, _ELEMENTARY, T.CURVED)
_each("logit", sp, 1, K.FUNCTION, _ELEMENTARY, T.NONE)
_each("xlogy xlog1py", sp, 2, K.FUNCTION, _ELEMENTARY, T.STEEP_AT_ZERO)

_each("gamma", sp, 1, K.SERIES, _SLOW, T.GROWS)
_each("gammaln digamma", sp, 1, K.SERIES, _SPECIAL, T.NONE)
_each("polygamma", lambda a, order: sp.polygamma(order, a)[()], 1, K.SERIES, _SLOW, T.NONE, params=("order",))
_each("betaln", sp, 2, K.SERIES, _SLOW, T.NONE)
_each("gammainc gammaincc", sp, 2, K.SERIES, _SLOWEST, T.SHRINKS)
_each("betainc", sp, 3, K.SERIES, _SLOWEST, T.SHRINKS)
# Bessel functions: the order, then the argument.
_each("kve", sp, 2, K.SERIES, per_entry(200), T.GROWS)
_each("ive jv", sp, 2, K.SERIES, per_entry(100), T.NONE)
_each("yv", sp, 2, K.SERIES, per_entry(200), T.GROWS)
_each("erf", sp, 1, K.FUNCTION, _SPECIAL, T.NONE)
_each("erfc ndtr", sp, 1, K.FUNCTION, _SPECIAL, T.SHRINKS)
_each("erfcx", sp, 1, K.FUNCTION, _SPECIAL, T.GROWS)
_each("log_ndtr", sp, 1, K.FUNCTION, _SPECIAL, T.SHIFTED)
_each("erfinv ndtri i0e i1e", sp, 1, K.FUNCTION, _SLOW, T.NONE)

_each("less less_equal greater greater_equal equal not_equal", np, 2, K.EXACT, _BASIC, T.COMPARES,
      takes="number", gives="bool")
_each("isnan isinf isfinite", np, 1, K.EXACT, _BASIC, T.NONE, gives="bool")
_each("logical_and logical_or logical_xor", np, 2, K.EXACT, _BASIC, T.NONE, takes="bool")
_each("logical_not", np, 1, K.EXACT, _BASIC, T.NONE, takes="bool")
_each("where", np, 3, K.SELECT, _BASIC, T.BY_INDEX, takes="any", indices=slice(1))
# Float to int rounds towards zero.
_each("cast", _cast, 1, K.SELECT, _BASIC, T.BY_STEP | T.BY_INDEX, params=("dtype",), takes="any")
# The factor is a scalar that does not depend on x. See `adbench.scale_gradient`.
_define("scale_gradient", lambda a, factor: a, rules.with_scalar, 2, K.SELECT, _BASIC, T.NONE)
# A library's own `stop_gradient` or `detach`. Backends cut the derivative here, and the reference does not.
_define("detach", lambda a: a, lambda a: a, 1, K.SELECT, _BASIC, T.NONE)

# Reductions over `axis`, a sorted tuple that is not empty. `norm` is the Euclidean one.
_over_axes("sum", np, K.SUM, _BASIC, T.ANY_SCALE, takes="number")
_over_axes("prod", np, K.ARITHMETIC, _BASIC, T.STEEP_AT_ZERO | T.GROWS)
_over_axes("max min", np, K.SELECT, _BASIC, T.BY_RANK, takes="number")
_over_axes("any all", np, K.EXACT, _BASIC, T.NONE, takes="bool")
_over_axes("logsumexp", sp, K.FUNCTION, _ELEMENTARY, T.CURVED | T.SHIFTED | T.LOG_OF_SUM)
_over_axes("norm", np.linalg.vector_norm, K.ARITHMETIC, _BASIC, T.STEEP_AT_ORIGIN)

# Along `axis`, one int. Sorting is ascending and stable.
_along_axis("argmax argmin", np, K.EXACT, _BASIC, T.BY_RANK, shape=rules.without_axis, gives="int")
_along_axis("argsort", lambda a, axis: np.argsort(a, axis, kind="stable"), K.EXACT, _BASIC, T.BY_ORDER,
            gives="int")
_along_axis("sort", np, K.SELECT, _BASIC, T.BY_ORDER)
_along_axis("cumsum", np, K.SUM, _BASIC, T.NONE, takes="number")
_along_axis("cumprod", np, K.ARITHMETIC, _BASIC, T.STEEP_AT_ZERO)
_along_axis("softmax", sp, K.FUNCTION, _ELEMENTARY, T.SHRINKS | T.SATURATES)
_along_axis("log_softmax", sp, K.FUNCTION, _ELEMENTARY, T.SATURATES | T.SHIFTED | T.LOG_OF_SUM)

# Structure, in row-major order.
_moving("reshape", lambda a, shape: np.reshape(a, shape), rules.reshaped, 1, "shape")
_moving("broadcast_to", np, rules.spread, 1, "shape")
_moving("transpose", np, rules.transposed, 1, "axes")
_moving("concatenate", lambda *arrays, axis: np.concatenate(arrays, axis), rules.concatenated, None, "axis")
_moving("stack", lambda *arrays, axis: np.stack(arrays, axis), rules.stacked, None, "axis")
_moving("diagonal", np, rules.diagonal, 1)
_define("index", lambda a, *at, key: a[fill_key(key, at)], rules.indexed, None, K.MOVE, COPYING, T.BY_INDEX,
        params=("key",), takes="any", indices=slice(1, None))
# A copy of the array with `value`, of exactly the selected shape, at positions that do not repeat.
_define("put", _put, rules.written, None, K.SELECT, COPYING, T.BY_INDEX,
        params=("key",), takes="any", indices=slice(2, None))
# Row i of the values is added to row indices[i] of `size` rows of zeros.
_define("scatter_add", _scatter_add, rules.scattered, 2, K.SUM, per_entry(BASIC, paired=False), T.BY_INDEX,
        params=("size",), indices=slice(1, None))

# Vectors and matrices, or two stacks of matrices [B, n, k] and [B, k, m].
_define("matmul", np, rules.product, 2, K.SUM, MULTIPLYING, T.ANY_SCALE)
# One square matrix, or a stack [B, n, n]. `cholesky` reads the lower triangle, and gives the lower factor.
_factorising("cholesky", np.linalg, rules.squares, 1, cubic(0.4), T.NONE, signs=())
_factorising("inv", np.linalg, rules.squares, 1, cubic(2.7), T.PIVOTED, signs=())
_factorising("det", np.linalg, lambda a: rules.squares(a)[:-2], 1, cubic(0.7), T.PIVOTED, signs=())
_factorising("slogdet", lambda a: tuple(np.linalg.slogdet(a)), lambda a: [rules.squares(a)[:-2]] * 2, 1,
             cubic(0.7), T.PIVOTED | T.BY_DETERMINANT, signs=())
# One matrix, of which these read the lower triangle alone.
_factorising("eigh", lambda a: tuple(np.linalg.eigh(a)), lambda a: [rules.square(a)[1:], a], 1,
             cubic(30, paired=False), _SPECTRAL, signs=(None, 1))
_factorising("eigvalsh", np.linalg, lambda a: rules.square(a)[1:], 1, cubic(30, paired=False), _SPECTRAL,
             signs=())
# One matrix, and a right side that is a vector or a matrix. The second reads the triangle named by `lower`.
_factorising("solve", np.linalg, rules.solved, 2, cubic(0.7), T.PIVOTED, signs=())
_factorising("solve_triangular", _solve_triangular, rules.solved, 2, cubic(0), T.TRIANGULAR, signs=(),
             params=("lower",))
# One matrix of any shape, in thin factors. Singular values up to `cutoff` times the largest count as zero.
_factorising("qr", _finite(lambda a: tuple(np.linalg.qr(a))), lambda a: list(rules.thin(a)[::2]), 1,
             cubic(10, paired=False), T.NONE, signs=(1, 0))
_factorising("svd", _finite(lambda a: tuple(np.linalg.svd(a, False))), lambda a: list(rules.thin(a)), 1,
             cubic(40, paired=False), _SPECTRAL, signs=(1, None, 0))
_factorising("svdvals", _finite(np.linalg.svdvals), lambda a: rules.thin(a)[1], 1, cubic(30, paired=False),
             _SPECTRAL, signs=())
_factorising("pinv", _finite(lambda a, cutoff: np.linalg.pinv(a, cutoff)), rules.inverted, 1,
             cubic(40, paired=False), T.BY_SVD | T.NORMWISE, signs=(), params=("cutoff",))
_factorising("lstsq", _finite(lambda a, b, cutoff: np.linalg.lstsq(a, b, cutoff)[0]), rules.fitted, 2,
             cubic(40, paired=False), T.BY_SVD | T.NORMWISE, signs=(), params=("cutoff",))
# One square matrix, or a stack.
_factorising("expm", _finite(scipy.linalg.expm), rules.squares, 1, cubic(20, paired=False), T.GROWS, signs=())

# A complex number is two floats: its real part, then its imaginary one.
# One square matrix. Values come in LAPACK's order. A vector has length one and a real largest entry.
_factorising("eig", lambda a: _in_parts(*np.linalg.eig(a)), lambda a: [rules.square(a)[1:]] * 2 + [a] * 2, 1,
             cubic(300, paired=False), _SPECTRAL | T.UNORDERED, signs=(None, None, 1, 1))
_factorising("eigvals", lambda a: _in_parts(np.linalg.eigvals(a)), lambda a: [rules.square(a)[1:]] * 2, 1,
             cubic(300, paired=False), _SPECTRAL | T.UNORDERED, signs=())
# Along the last axis, with NumPy's scaling.
_define("fft", lambda *parts: _in_parts(np.fft.fft(_joined(*parts))), rules.complex_rows, 2, K.TRANSFORM,
        TRANSFORMING, T.ANY_SCALE)
_define("rfft", lambda a: _in_parts(np.fft.rfft(a)), rules.half_spectrum, 1, K.TRANSFORM, TRANSFORMING,
        T.ANY_SCALE)
_define("irfft", lambda *parts, size: np.fft.irfft(_joined(*parts), size), rules.signal, 2, K.TRANSFORM,
        TRANSFORMING, T.ANY_SCALE, params=("size",))
# fmt: on


def has(node: Node, traits: Trait) -> bool:
    """Whether the node is a primitive with any of these traits."""
    return not node.blocks and bool(PRIMITIVES[node.op].traits & traits)


def output_shapes(op: str, shapes: list[Shape], params: dict[str, Any]) -> list[Shape]:
    """One shape per output. Raises `ShapeError` if the primitive does not take such inputs or parameters."""
    primitive = PRIMITIVES[op]
    try:
        rules.require(shapes and primitive.arity in (None, len(shapes)), "another number of inputs")
        rules.require(params.keys() == set(primitive.params), f"the parameters {primitive.params}")
        shape = primitive.shape(*shapes, **params)
    except ShapeError as needed:
        given = ", ".join([*map(str, shapes), *(f"{name}={each}" for name, each in params.items())])
        raise ShapeError(f"{op} needs {needed}, and was given {given or 'nothing'}") from None
    return shape if type(shape) is list else [shape]


def make_node(op: str, *inputs: Value, source: Source | None = None, **params: Any) -> Node:
    """Build a primitive's node, with new output values, from inputs that are normalised already."""
    shapes = output_shapes(op, [value.shape for value in inputs], params)
    dtype = params.get("dtype") or PRIMITIVES[op].gives or inputs[1 if op == "where" else 0].dtype
    return Node(op, inputs, tuple(Value(shape, dtype) for shape in shapes), params, (), source)
