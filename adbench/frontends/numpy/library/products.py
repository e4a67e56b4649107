"""Matrix products and their relatives, all in terms of `matmul`, `multiply` and `sum`."""

import string
from collections import Counter
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from adbench.frontends.numpy.library.arguments import converted, translation
from adbench.frontends.numpy.library.reductions import total
from adbench.frontends.numpy.library.shapes import broadcast_arrays, diagonal
from adbench.frontends.numpy.trace import current
from adbench.frontends.numpy.tracer import Tracer, asarray, is_traced, lift, wrap
from adbench.frontends.numpy.views import reshape
from adbench.program import products
from adbench.program.graph import Value


def shaped(array: Any, shape: Any) -> Any:
    return array if array.shape == tuple(shape) else reshape(array, tuple(shape))


@translation(np.matmul, np.linalg.matmul)
def matmul(a: Any, b: Any) -> Any:
    a, b = asarray(a), asarray(b)
    if not is_traced((a, b)):
        return a @ b
    return _in_type_of(wrap(products.matmul(current(), lift(a), lift(b))), a, b)


def _in_type_of(result: Any, *operands: Any) -> Any:
    dtype = np.result_type(*[each.dtype for each in operands])
    return result if dtype.kind == "f" else converted(result, dtype)[()]


@translation(np.dot, np.ndarray.dot)
def dot(a: Any, b: Any) -> Any:
    a, b = asarray(a), asarray(b)
    if not (a.ndim and b.ndim):
        return a * b
    return matmul(a, b) if b.ndim <= 2 else tensordot(a, b, (-1, -2))


@translation(np.tensordot, np.linalg.tensordot)
def tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    a, b = asarray(a), asarray(b)
    if isinstance(axes, int | np.integer):
        axes = (range(a.ndim - axes, a.ndim), range(axes))
    left, right = normalize_axis_tuple(axes[0], a.ndim), normalize_axis_tuple(axes[1], b.ndim)
    if [a.shape[at] for at in left] != [b.shape[at] for at in right]:
        raise ValueError("shape-mismatch for sum")
    first = list(range(a.ndim))
    second = [left[right.index(at)] if at in right else a.ndim + at for at in range(b.ndim)]
    return einsum(a, first, b, second, [label for label in first + second if label not in left])


@translation(np.inner)
def inner(a: Any, b: Any) -> Any:
    a, b = asarray(a), asarray(b)
    return tensordot(a, b, (-1, -1)) if a.ndim and b.ndim else a * b


@translation(np.outer, np.linalg.outer)
def outer(a: Any, b: Any) -> Any:
    a, b = asarray(a), asarray(b)
    return shaped(a, (a.size, 1)) * shaped(b, (b.size,))


translation(np.vdot)(lambda a, b: matmul(reshape(a, -1), reshape(b, -1)))


@translation(np.vecdot, np.linalg.vecdot)
def vecdot(a: Any, b: Any, axis: int = -1) -> Any:
    return einsum("...i,...i", np.moveaxis(asarray(a), axis, -1), np.moveaxis(asarray(b), axis, -1))


@translation(np.kron)
def kron(a: Any, b: Any) -> Any:
    a, b = asarray(a), asarray(b)
    ndim = max(a.ndim, b.ndim)
    left, right = ((1,) * (ndim - each.ndim) + each.shape for each in (a, b))
    a = shaped(a, [each for size in left for each in (size, 1)])
    b = shaped(b, [each for size in right for each in (1, size)])
    return shaped(a * b, [n * m for n, m in zip(left, right)])


@translation(np.cross, np.linalg.cross)
def cross(a: Any, b: Any) -> Any:
    a, b = broadcast_arrays(a, b)
    if a.shape[-1] == 2:
        return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]
    after, before = [1, 2, 0], [2, 0, 1]
    return a[..., after] * b[..., before] - a[..., before] * b[..., after]


@translation(np.trace, np.ndarray.trace)
def trace(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    return total(diagonal(a, offset, axis1, axis2), -1)


translation(np.linalg.trace)(lambda x, offset=0: trace(x, offset, -2, -1))


@translation(np.linalg.multi_dot)
def multi_dot(arrays: Any) -> Any:
    """Multiplies the cheapest pair of neighbours first."""
    parts = [asarray(each) for each in arrays]
    while len(parts) > 1:
        costs = [a.size * b.size // a.shape[-1] for a, b in zip(parts, parts[1:], strict=False)]  # noqa: RUF007
        at = costs.index(min(costs))
        parts[at : at + 2] = [dot(parts[at], parts[at + 1])]
    return parts[0]


Term = tuple[Any, list[Any]]  # an array, and a label for each of its axes


@translation(np.einsum)
def einsum(*operands: Any) -> Any:
    terms, output = _parse(operands)
    (first, labels), *others = terms

    def lowered(*values: Value) -> Value:
        return products.einsum(current(), [(value, term[1]) for value, term in zip(values, terms)], output)

    if isinstance(first, Tracer) and not others and set(labels) <= set(output) and output:
        # With one operand and nothing summed, NumPy gives a view.
        axes = [output.index(label) for label in labels], list(range(len(output)))
        shape = [first.shape[labels.index(label)] for label in output]
        return first.view_of(tuple(shape), lambda at: np.einsum(at, *axes), lowered)
    arrays = [array for array, _ in terms]
    return _in_type_of(wrap(lowered(*map(lift, arrays))), *arrays)


if hasattr(np, "matvec"):  # from NumPy 2.2
    translation(np.matvec)(lambda a, b: einsum("...ij,...j", a, b))
    translation(np.vecmat)(lambda a, b: einsum("...i,...ij", a, b))


def _parse(operands: tuple[Any, ...]) -> tuple[list[Term], list[Any]]:
    """Labels are letters, and negative numbers for the axes that an ellipsis stands for."""

    def spelled(sublist: Any) -> str:
        letters = string.ascii_uppercase + string.ascii_lowercase
        return "".join("..." if each is Ellipsis else letters[each] for each in sublist)

    if isinstance(operands[0], str):
        subscripts, arrays = operands[0].replace(" ", ""), operands[1:]
    else:
        subscripts, arrays = ",".join(map(spelled, operands[1::2])), operands[:-1:2]
        subscripts += "->" + spelled(operands[-1]) if len(operands) % 2 else ""

    def labelled(text: str, hidden: int) -> list[Any]:
        before, dots, after = text.partition("...")
        return [*before, *(range(-hidden, 0) if dots else ()), *after]

    inputs, arrow, result = subscripts.partition("->")
    terms = [
        (array, labelled(text, array.ndim - len(text) + 3))
        for array, text in zip(map(asarray, arrays), inputs.split(","), strict=True)
    ]
    counts = Counter(label for _, labels in terms for label in labels)
    if not arrow:
        result = "..." + "".join(
            sorted(each for each, n in counts.items() if isinstance(each, str) and n == 1)
        )
    return terms, labelled(result, sum(isinstance(label, int) for label in counts))
