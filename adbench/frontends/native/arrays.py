"""Array operations that both libraries have and a program lacks, in terms of its primitives."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from adbench.frontends.native.lowering import Lowering, Refusal
from adbench.program import selection
from adbench.program.graph import Value
from adbench.program.primitives import PRIMITIVES
from adbench.program.products import einsum

_TAKE_STACKS = ("cholesky", "inv", "det", "slogdet", "expm")


def swapped(b: Lowering, a: Value) -> Value:
    return b.transpose(a, (*range(a.ndim - 2), a.ndim - 1, a.ndim - 2))


def moved_axis(b: Lowering, a: Value, source: int, target: int) -> Value:
    order = [axis for axis in range(a.ndim) if axis != source]
    return b.transpose(a, [*order[:target], source, *order[target:]])


def flipped(b: Lowering, a: Value, axes: Sequence[int]) -> Value:
    return selection.select(b, a, [range(n)[:: -1 if at in axes else 1] for at, n in enumerate(a.shape)])


def triangle(b: Lowering, a: Value, *, lower: bool, offset: int = 0) -> Value:
    mask = (np.tril if lower else np.triu)(np.ones(a.shape[-2:], bool), offset)
    return b.each("where", mask, a, b.zeros((), a.dtype))


def cumulative(b: Lowering, op: str, a: Value, axis: int) -> Value:
    """The running result of a binary primitive."""
    rows, count = moved_axis(b, a, axis, 0), a.shape[axis]
    if count < 2:
        return a
    first, rest = selection.take(b, rows, 0, 0), selection.take(b, rows, range(1, count), 0)
    _, later = b.scan(lambda total, row: [b.each(op, total, row)] * 2, [first], [rest], count - 1)
    return moved_axis(b, b.apply("concatenate", b.reshape(first, (1, *first.shape)), later, axis=0), 0, axis)


def ranking(b: Lowering, a: Value, axis: int, *, descending: bool) -> Value:
    """The positions that sort `a`. Equal entries keep their order."""
    return b.apply("argsort", b.each("negative", a) if descending else a, axis=axis)


def padded(b: Lowering, a: Value, fill: Value, axis: int, before: int, after: int) -> Value:
    """A negative amount takes entries off."""
    a = selection.take(b, a, range(max(-before, 0), a.shape[axis] + min(after, 0)), axis)
    ends = [b.broadcast_to(fill, (*a.shape[:axis], max(n, 0), *a.shape[axis + 1 :])) for n in (before, after)]
    return b.apply("concatenate", ends[0], a, ends[1], axis=axis) if before > 0 or after > 0 else a


def windows(b: Lowering, a: Value, axis: int, size: int, stride: int, dilation: int) -> Value:
    """The axis gives way to two: one for each place of a sliding window, and one along it."""
    starts = np.arange(0, a.shape[axis] - dilation * (size - 1), stride)
    return selection.take(b, a, b.lift(starts[:, None] + dilation * np.arange(size)), axis)


def scatter_with(b: Lowering, op: str, a: Value, positions: Sequence[Value], updates: Value) -> Value:
    """As `ufunc.at`, for multiply, maximum or minimum."""
    reduction, neutral = {"multiply": ("prod", 1.0), "maximum": ("max", -np.inf), "minimum": ("min", np.inf)}[
        op
    ]
    indexed, rest = a.shape[: len(positions)], a.shape[len(positions) :]
    count = math.prod(indexed)
    row = selection.gather(b, b.lift(np.arange(count).reshape(indexed)), positions)
    updates = b.reshape(b.broadcast_to(updates, row.shape + rest), (row.size, *rest))
    hits = b.each("equal", np.arange(count)[:, None], b.reshape(row, (row.size,)))
    spread = b.each("where", b.reshape(hits, (*hits.shape, *[1] * len(rest))), updates, neutral)
    return b.convert(b.each(op, a, b.reshape(b.reduce(reduction, spread, [1]), a.shape)), a.dtype)


def _each_matrix(b: Lowering, one: Callable[..., Sequence[Value]], *arrays: Value) -> list[Value]:
    """`one` on the last two axes, for every position along the others."""
    batch = np.broadcast_shapes(*[each.shape[:-2] for each in arrays])
    count = math.prod(batch)
    if count == 1:
        results = one(*[b.reshape(each, each.shape[-2:]) for each in arrays])
        return [b.reshape(result, batch + result.shape) for result in results]
    stacks = [
        b.reshape(b.broadcast_to(each, batch + each.shape[-2:]), (count, *each.shape[-2:])) for each in arrays
    ]
    return [b.reshape(result, batch + result.shape[1:]) for result in b.scan(one, [], stacks, count)]


def factorised(b: Lowering, op: str, a: Value) -> list[Value]:
    """A primitive of one matrix, on any batch of them."""
    if op not in PRIMITIVES:
        raise Refusal(f"The matrix function `{op}`")
    batch = a.shape[:-2]
    if op not in _TAKE_STACKS or math.prod(batch) == 1:
        return _each_matrix(b, lambda matrix: b.apply_all(op, matrix), a)
    results = b.apply_all(op, b.reshape(a, (math.prod(batch), *a.shape[-2:])))
    return [b.reshape(result, batch + result.shape[1:]) for result in results]


def solved(b: Lowering, op: str, a: Value, right: Value, **params: bool) -> Value:
    """`solve` or `solve_triangular` on batches of matrices, which broadcast."""

    def one(matrix: Value, columns: Value) -> list[Value]:
        plain = b.reshape(columns, columns.shape[:1]) if columns.shape[1] == 1 else columns
        return [b.reshape(b.apply(op, matrix, plain, **params), columns.shape)]

    shape = np.broadcast_shapes(a.shape[:-2], right.shape[:-2]) + right.shape[-2:]
    small = b.compact(a)
    if small.shape[-2:] != a.shape[-2:] or math.prod(small.shape[:-2]) > 1:
        return _each_matrix(b, one, a, right)[0]
    # One matrix serves them all, so the right sides stand beside each other.
    columns = moved_axis(b, right, right.ndim - 2, 0)
    (found,) = one(
        b.reshape(small, a.shape[-2:]), b.reshape(columns, (a.shape[-1], columns.size // a.shape[-1]))
    )
    return b.broadcast_to(moved_axis(b, b.reshape(found, columns.shape), 0, right.ndim - 2), shape)


def solved_triangular(b: Lowering, a: Value, right: Value, *, lower: bool, left: bool, unit: bool) -> Value:
    """The X of `a @ X = right` if `left`, and otherwise of `X @ a = right`."""
    if unit:
        a = b.each("where", np.eye(a.shape[-1], dtype=bool), 1.0, a)
    if left:
        return solved(b, "solve_triangular", a, right, lower=lower)
    return swapped(b, solved(b, "solve_triangular", swapped(b, a), swapped(b, right), lower=not lower))


def require_thin(op: str, a: Value, full: bool) -> None:
    if full and a.shape[-1] != a.shape[-2]:
        raise Refusal(f"`{op}` with full matrices")


def convolved(
    b: Lowering, a: Value, kernel: Value, strides: Sequence[int], dilations: Sequence[int], groups: int
) -> Value:
    """Correlate `a` [batch, channels, *space] with `kernel` [features, channels / groups, *window]."""
    for at, window in enumerate(zip(kernel.shape[2:], strides, dilations)):
        a = windows(b, a, 2 + 2 * at, *window)
    space, features = range(kernel.ndim - 2), kernel.shape[0]
    a = b.reshape(a, (a.shape[0], groups, kernel.shape[1], *a.shape[2:]))
    kernel = b.reshape(kernel, (groups, features // groups, *kernel.shape[1:]))
    terms = [
        (a, ["batch", "group", "channel", *[(kind, at) for at in space for kind in ("place", "offset")]]),
        (kernel, ["group", "feature", "channel", *[("offset", at) for at in space]]),
    ]
    result = einsum(b, terms, ["batch", "group", "feature", *[("place", at) for at in space]])
    return b.reshape(result, (result.shape[0], features, *result.shape[3:]))
