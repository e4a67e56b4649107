"""Products of any number of arrays over any axes, lowered to `matmul`, `multiply` and `sum`."""

import math
from collections.abc import Hashable, Sequence

import numpy as np

from adbench.program.builder import Builder
from adbench.program.graph import Value
from adbench.program.selection import diagonal

Labels = Sequence[Hashable]
Term = tuple[Value, Labels]  # an array, and a label for each of its axes
Sizes = dict[Hashable, int]


def matmul(builder: Builder, a: Value, b: Value) -> Value:
    """As `np.matmul`, in floats."""
    if not (a.ndim and b.ndim) or a.shape[-1] != b.shape[-min(b.ndim, 2)]:
        raise ValueError(f"matmul: shapes {a.shape} and {b.shape} are not aligned")
    if b.ndim <= 2:
        rows = a if a.ndim <= 2 else builder.reshape(a, (math.prod(a.shape[:-1]), a.shape[-1]))
        return builder.reshape(builder.apply("matmul", rows, b), a.shape[:-1] + b.shape[1:])
    if a.ndim == 1:
        return matmul(builder, builder.transpose(b, (*range(b.ndim - 2), b.ndim - 1, b.ndim - 2)), a)
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    stacks = [
        builder.reshape(
            builder.broadcast_to(each, batch + each.shape[-2:]), (math.prod(batch), *each.shape[-2:])
        )
        for each in (a, b)
    ]
    return builder.reshape(builder.apply("matmul", *stacks), (*batch, a.shape[-2], b.shape[-1]))


def einsum(builder: Builder, terms: Sequence[Term], output: Labels) -> Value:
    """The sum of the terms' product over every label that `output` lacks. The smallest product goes first."""
    sizes: Sizes = {}
    for array, labels in terms:
        for label, size in zip(labels, array.shape, strict=True):
            sizes[label] = np.broadcast_shapes((size,), (sizes.get(label, 1),))[0]
    terms = [_simplified(builder, term, sizes) for term in terms]
    while len(terms) > 1:
        pairs = [(i, j) for j in range(len(terms)) for i in range(j)]
        i, j = min(pairs, key=lambda pair: math.prod(sizes[each] for each in _kept(terms, pair, output)))
        terms[i] = _contracted(builder, terms[i], terms[j], _kept(terms, (i, j), output), sizes)
        del terms[j]
    array, labels = _summed(builder, terms[0], output)
    return builder.transpose(array, [labels.index(each) for each in output])


def _simplified(builder: Builder, term: Term, sizes: Sizes) -> Term:
    """Without repeated labels, and without axes that only broadcast."""
    array, labels = term
    for label in dict.fromkeys(labels):
        while labels.count(label) > 1:
            first = labels.index(label)
            second = labels.index(label, first + 1)
            array = diagonal(builder, array, first, second)
            labels = [each for at, each in enumerate(labels) if at not in (first, second)] + [label]
    labels = [label for label, size in zip(labels, array.shape) if size == sizes[label]]
    return builder.reshape(array, [sizes[label] for label in labels]), labels


def _kept(terms: Sequence[Term], pair: tuple[int, int], output: Labels) -> Labels:
    needed = {*output, *(label for at, term in enumerate(terms) if at not in pair for label in term[1])}
    return [label for label in dict.fromkeys([*terms[pair[0]][1], *terms[pair[1]][1]]) if label in needed]


def _summed(builder: Builder, term: Term, kept: Labels) -> Term:
    array, labels = term
    axes = [at for at, label in enumerate(labels) if label not in kept]
    return builder.reduce("sum", array, axes), [label for label in labels if label in kept]


def _contracted(builder: Builder, left: Term, right: Term, kept: Labels, sizes: Sizes) -> Term:
    left, right = _summed(builder, left, [*kept, *right[1]]), _summed(builder, right, [*kept, *left[1]])
    batch = [label for label in left[1] if label in right[1] and label in kept]
    shared = [label for label in left[1] if label not in kept]
    rows = [label for label in left[1] if label not in right[1]]
    columns = [label for label in right[1] if label not in left[1]]

    def arranged(term: Term, *groups: Labels) -> Value:
        array, labels = term
        order = [labels.index(each) for group in groups for each in group if each in labels]
        shape = [math.prod(sizes[each] for each in group if each in labels) for group in groups]
        return builder.reshape(builder.transpose(array, order), shape)

    if not shared or (batch and not (rows and columns)):
        larger, smaller = (left, right) if left[0].ndim >= right[0].ndim else (right, left)
        labels = list(dict.fromkeys([*larger[1], *smaller[1]]))
        spread = [
            arranged(term, *[[each] for each in labels]) if term[1] else term[0] for term in (left, right)
        ]
        return _summed(builder, (builder.apply("multiply", *spread), labels), kept)
    a = arranged(left, *filter(None, (batch, rows, shared)))
    b = arranged(right, *filter(None, (batch, shared, columns)))
    labels = batch + rows + columns
    return builder.reshape(matmul(builder, a, b), [sizes[label] for label in labels]), labels
