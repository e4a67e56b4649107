"""The array operations of a program. Each is defined by what it does in NumPy.

Capture normalises what it emits, so that an emitter meets few cases:
- The numeric inputs of an operation share one dtype, by explicit `cast` nodes.
- Elementwise operations broadcast as in NumPy. Nothing else does.
- Axes and indices are non-negative and in range. No array is empty. Reductions drop their axes.
- `key` has one entry per axis: a slice with explicit start, stop and positive step, or None for the next
  index input. Index inputs are either all scalars, or one vector.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.linalg
import scipy.special as sp

from adbench.program.graph import NUMPY_TYPES, DType, Node, Shape, Source, Value

Key = tuple[slice | None, ...]


@dataclass(frozen=True)
class Primitive:
    """`shape(*input shapes, **params)` gives the result's shape, or a list with one per output.

    `takes` is what the numeric inputs are: "float", "number" (float or int), "bool" or "any".
    `gives` is the result's dtype, where it is not that of the numeric inputs.
    `indices` picks the inputs that are not numeric: positions, or the condition of `where`.
    """

    numpy: Callable[..., Any]
    shape: Callable[..., Any]
    takes: str = "float"
    gives: DType | None = None
    indices: slice | None = None

    @property
    def elementwise(self) -> bool:
        return self.shape is _broadcast


def fill_key(key: Key, indices: Iterable[Any]) -> tuple[Any, ...]:
    """The NumPy index that a key and its index inputs stand for."""
    remaining = iter(indices)
    return tuple(next(remaining) if entry is None else entry for entry in key)


def _broadcast(*shapes: Shape, **_: Any) -> Shape:
    first = shapes[0]
    return first if shapes.count(first) == len(shapes) else np.broadcast_shapes(*shapes)


def _first(shape: Shape, *_: Shape, **__: Any) -> Shape:
    return shape


def _last(*shapes: Shape, **_: Any) -> Shape:
    return shapes[-1]


def _given(_: Shape, shape: Shape) -> Shape:
    return shape


def _reduced(shape: Shape, axis: int | tuple[int, ...]) -> Shape:
    axes = axis if isinstance(axis, tuple) else (axis,)
    return tuple(size for position, size in enumerate(shape) if position not in axes)


def _indexed(_: Shape, *indices: Shape, key: Key) -> Shape:
    shape: Shape = ()
    for entry in fill_key(key, indices):
        shape += (len(range(entry.start, entry.stop, entry.step)),) if isinstance(entry, slice) else entry
    return shape


def _concatenated(*shapes: Shape, axis: int) -> Shape:
    return (*shapes[0][:axis], sum(shape[axis] for shape in shapes), *shapes[0][axis + 1 :])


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


def _elementwise(module: Any, names: str, takes: str, gives: DType | None = None) -> dict[str, Primitive]:
    return {name: Primitive(getattr(module, name), _broadcast, takes, gives) for name in names.split()}


PRIMITIVES: dict[str, Primitive] = {
    **_elementwise(np, "add subtract multiply negative abs sign maximum minimum clip", "number"),
    **_elementwise(np, "remainder floor_divide", "number"),
    **_elementwise(np, "divide power sqrt cbrt exp expm1 log log1p log2 log10 logaddexp hypot", "float"),
    **_elementwise(np, "sin cos tan arcsin arccos arctan arctan2", "float"),
    **_elementwise(np, "sinh cosh tanh arcsinh arccosh arctanh floor ceil rint", "float"),
    **_elementwise(sp, "expit log_expit logit xlogy xlog1py gamma gammaln digamma betaln", "float"),
    **_elementwise(sp, "erf erfc erfcx erfinv ndtr log_ndtr ndtri", "float"),
    **_elementwise(sp, "gammainc gammaincc betainc i0e i1e", "float"),
    **_elementwise(np, "less less_equal greater greater_equal equal not_equal", "number", "bool"),
    **_elementwise(np, "isnan isinf isfinite", "float", "bool"),
    **_elementwise(np, "logical_and logical_or logical_xor logical_not", "bool"),
    "softplus": Primitive(lambda a: np.logaddexp(0.0, a), _broadcast),
    # The exponent is a Python int, and may be negative.
    "integer_power": Primitive(lambda a, exponent: np.power(a, exponent), _broadcast),
    "polygamma": Primitive(lambda a, order: sp.polygamma(order, a)[()], _broadcast),
    "where": Primitive(np.where, _broadcast, "any", indices=slice(1)),
    # Float to int rounds towards zero.
    "cast": Primitive(lambda a, dtype: np.asarray(a).astype(NUMPY_TYPES[dtype])[()], _broadcast, "any"),
    # The factor is a scalar that does not depend on x. See `adbench.scale_gradient`.
    "scale_gradient": Primitive(lambda a, factor: a, _first),
    # Reductions over `axis`, a sorted tuple that is not empty. `norm` is the Euclidean one.
    "sum": Primitive(np.sum, _reduced, "number"),
    "prod": Primitive(np.prod, _reduced),
    "max": Primitive(np.max, _reduced, "number"),
    "min": Primitive(np.min, _reduced, "number"),
    "any": Primitive(np.any, _reduced, "bool"),
    "all": Primitive(np.all, _reduced, "bool"),
    "logsumexp": Primitive(sp.logsumexp, _reduced),
    "norm": Primitive(lambda a, axis: np.linalg.vector_norm(a, axis=axis), _reduced),
    # Along `axis`, one int. Sorting is ascending and stable.
    "argmax": Primitive(np.argmax, _reduced, "float", "int"),
    "argmin": Primitive(np.argmin, _reduced, "float", "int"),
    "argsort": Primitive(lambda a, axis: np.argsort(a, axis, kind="stable"), _first, "float", "int"),
    "sort": Primitive(np.sort, _first),
    "cumsum": Primitive(np.cumsum, _first, "number"),
    "cumprod": Primitive(np.cumprod, _first),
    "softmax": Primitive(sp.softmax, _first),
    "log_softmax": Primitive(sp.log_softmax, _first),
    # Structure, in row-major order.
    "reshape": Primitive(lambda a, shape: np.reshape(a, shape), _given, "any"),
    "broadcast_to": Primitive(np.broadcast_to, _given, "any"),
    "transpose": Primitive(np.transpose, lambda shape, axes: tuple(shape[axis] for axis in axes), "any"),
    "concatenate": Primitive(lambda *arrays, axis: np.concatenate(arrays, axis), _concatenated, "any"),
    "stack": Primitive(
        lambda *arrays, axis: np.stack(arrays, axis),
        lambda *shapes, axis: (*shapes[0][:axis], len(shapes), *shapes[0][axis:]),
        "any",
    ),
    "diagonal": Primitive(np.diagonal, lambda shape: (min(shape),), "any"),  # of one matrix
    "index": Primitive(lambda a, *at, key: a[fill_key(key, at)], _indexed, "any", indices=slice(1, None)),
    # A copy of the array with `value`, of exactly the selected shape, at positions that do not repeat.
    "put": Primitive(_put, _first, "any", indices=slice(2, None)),
    # Row i of the values is added to row indices[i] of `size` rows of zeros.
    "scatter_add": Primitive(
        _scatter_add, lambda values, _, size: (size, *values[1:]), indices=slice(1, None)
    ),
    # Vectors and matrices, or two stacks of matrices [B, n, k] and [B, k, m].
    "matmul": Primitive(np.matmul, lambda a, b: a[:-1] + (b[-1:] if len(b) > 1 else ())),
    # One square matrix, or a stack [B, n, n]. `cholesky` and `eigh` read the lower triangle alone.
    "cholesky": Primitive(np.linalg.cholesky, _first),  # the lower factor
    "inv": Primitive(np.linalg.inv, _first),
    "det": Primitive(np.linalg.det, lambda a: a[:-2]),
    "slogdet": Primitive(lambda a: tuple(np.linalg.slogdet(a)), lambda a: [a[:-2], a[:-2]]),
    # One matrix. The right side is a vector or a matrix.
    "eigh": Primitive(lambda a: tuple(np.linalg.eigh(a)), lambda a: [a[:-1], a]),
    "eigvalsh": Primitive(np.linalg.eigvalsh, lambda a: a[:-1]),
    "solve": Primitive(np.linalg.solve, _last),
    "solve_triangular": Primitive(_solve_triangular, _last),  # reads only the triangle named by `lower`
}


def make_node(op: str, *inputs: Value, source: Source | None = None, **params: Any) -> Node:
    """Build a primitive's node, with new output values, from inputs that are normalised already."""
    primitive = PRIMITIVES[op]
    dtype = params.get("dtype") or primitive.gives or inputs[1 if op == "where" else 0].dtype
    shape = primitive.shape(*[value.shape for value in inputs], **params)
    outputs = tuple(Value(each, dtype) for each in shape) if type(shape) is list else (Value(shape, dtype),)
    return Node(op, inputs, outputs, params, (), source)
