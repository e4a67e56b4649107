"""Matrix products and their relatives, all in terms of `matmul`, `multiply` and `sum`."""

import math
import string
from collections import Counter
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from adbench.frontends.numpy.library.arguments import converted, copied, translation
from adbench.frontends.numpy.library.reductions import group_sums, total
from adbench.frontends.numpy.library.shapes import broadcast_arrays, broadcast_to, diagonal
from adbench.frontends.numpy.tracer import apply, asarray
from adbench.frontends.numpy.views import reshape, transpose


def shaped(array: Any, shape: Any) -> Any:
    return array if array.shape == tuple(shape) else reshape(array, tuple(shape))


def _sparse_product(matrix: Any, dense: Any) -> Any:
    entries = matrix.tocoo()
    if entries.shape[1] != len(dense):
        raise ValueError(f"matmul: shapes {entries.shape} and {dense.shape} are not aligned")
    weights = entries.data.reshape(-1, *[1] * (dense.ndim - 1))
    return group_sums(weights * dense[entries.col], entries.row, entries.shape[0])


@translation(np.matmul, np.linalg.matmul)
def matmul(a: Any, b: Any) -> Any:
    if hasattr(a, "tocoo"):
        return _sparse_product(a, asarray(b))
    if hasattr(b, "tocoo"):
        return _sparse_product(b.T, asarray(a).T).T
    a, b = asarray(a), asarray(b)
    if not (a.ndim and b.ndim) or a.shape[-1] != b.shape[-min(b.ndim, 2)]:
        raise ValueError(f"matmul: shapes {a.shape} and {b.shape} are not aligned")
    if b.ndim <= 2:
        rows = a if a.ndim <= 2 else reshape(a, (-1, a.shape[-1]))
        result = shaped(apply("matmul", rows, b), a.shape[:-1] + b.shape[1:])
    elif a.ndim == 1:
        result = matmul(np.swapaxes(b, -1, -2), a)
    else:
        batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
        stacks = [
            shaped(broadcast_to(each, batch + each.shape[-2:]), (math.prod(batch), *each.shape[-2:]))
            for each in (a, b)
        ]
        result = shaped(apply("matmul", *stacks), (*batch, a.shape[-2], b.shape[-1]))
    dtype = np.result_type(a.dtype, b.dtype)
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
    sizes: dict[Any, int] = {}
    for array, labels in terms:
        for label, size in zip(labels, array.shape, strict=True):
            sizes[label] = np.broadcast_shapes((size,), (sizes.get(label, 1),))[0]
    terms = [_simplified(term, sizes) for term in terms]
    while len(terms) > 1:
        pairs = [(i, j) for j in range(len(terms)) for i in range(j)]
        i, j = min(pairs, key=lambda pair: math.prod(sizes[each] for each in _kept(terms, pair, output)))
        terms[i] = _contracted(terms[i], terms[j], _kept(terms, (i, j), output), sizes)
        del terms[j]
    array, labels = _summed(terms[0], output)
    result = transpose(array, [labels.index(each) for each in output])
    # With one operand and nothing summed, NumPy gives a view.
    return result if len(operands) <= 3 else copied(result)[()]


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


def _simplified(term: Term, sizes: dict[Any, int]) -> Term:
    """Without repeated labels, and without axes that only broadcast."""
    array, labels = term
    for label in dict.fromkeys(labels):
        while labels.count(label) > 1:
            first = labels.index(label)
            second = labels.index(label, first + 1)
            array = diagonal(array, 0, first, second)
            labels = [each for at, each in enumerate(labels) if at not in (first, second)] + [label]
    labels = [label for label, size in zip(labels, array.shape) if size == sizes[label]]
    return shaped(array, [sizes[label] for label in labels]), labels


def _kept(terms: list[Term], pair: tuple[int, int], output: list[Any]) -> list[Any]:
    needed = {*output, *(label for at, term in enumerate(terms) if at not in pair for label in term[1])}
    return [label for label in dict.fromkeys(terms[pair[0]][1] + terms[pair[1]][1]) if label in needed]


def _summed(term: Term, kept: list[Any]) -> Term:
    array, labels = term
    axes = tuple(at for at, label in enumerate(labels) if label not in kept)
    return total(array, axes) if axes else array, [label for label in labels if label in kept]


def _contracted(left: Term, right: Term, kept: list[Any], sizes: dict[Any, int]) -> Term:
    left, right = _summed(left, kept + right[1]), _summed(right, kept + left[1])
    batch = [label for label in left[1] if label in right[1] and label in kept]
    shared = [label for label in left[1] if label not in kept]
    rows = [label for label in left[1] if label not in right[1]]
    columns = [label for label in right[1] if label not in left[1]]

    def arranged(term: Term, *groups: list[Any]) -> Any:
        array, labels = term
        array = transpose(array, [labels.index(each) for group in groups for each in group if each in labels])
        return shaped(array, [math.prod(sizes[each] for each in group if each in labels) for group in groups])

    if not shared or (batch and not (rows and columns)):
        labels = list(
            dict.fromkeys(left[1] + right[1] if left[0].ndim >= right[0].ndim else right[1] + left[1])
        )
        spread = [
            arranged(term, *[[each] for each in labels]) if term[1] else term[0] for term in (left, right)
        ]
        return _summed((spread[0] * spread[1], labels), kept)
    a = arranged(left, *filter(None, (batch, rows, shared)))
    b = arranged(right, *filter(None, (batch, shared, columns)))
    labels = batch + rows + columns
    return shaped(matmul(a, b), [sizes[label] for label in labels]), labels
