import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import adbench
from adbench.frontends.numpy.recording import capture
from adbench.program.interpreter import evaluate


@st.composite
def indexed(draw):
    shape = draw(arrays.array_shapes(max_dims=3, max_side=4))
    mixed = st.tuples(
        *[
            st.slices(size)
            | st.integers(-size, size - 1)
            | st.lists(st.integers(-size, size - 1), min_size=2, max_size=2)
            for size in shape
        ]
    )
    keys = (
        arrays.basic_indices(shape, allow_newaxis=True)
        | arrays.integer_array_indices(shape)
        | arrays.arrays(bool, shape)
        | arrays.arrays(bool, shape[:1])
        | mixed
    )
    return shape, draw(keys)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(indexed())
def test_reading_and_writing_follow_numpy(case):
    shape, key = case

    def function(x, data):
        a = x.reshape(shape) * 1.0
        taken = a[key]
        a[key] = 2 * taken + 1  # a view sees this, and a copy does not
        plain = np.ones(shape)
        plain[key] += x[0]
        return np.concatenate([np.ravel(taken), a.ravel(), np.ravel(a[key]), plain.ravel()])

    problem = adbench.Function(function, None, dim=int(np.prod(shape)))
    x = np.arange(problem.dim) + 0.5
    np.testing.assert_array_equal(evaluate(capture(problem), x), problem(x))


def aliases(x, data):
    a = np.zeros((2, 3))
    row, column, flat, apart = a[0], a.T[2], a.reshape(-1), a.T.reshape(-1)
    a[0] = x
    column += 1
    flat[3] = row[2]
    return np.concatenate([row, column, flat, apart])


def fortran_order(x, data):
    a = np.zeros((2, 3), order="F")
    a[1, :] = x
    return a * np.arange(6).reshape(2, 3)


def scalars_are_copies(x, data):
    first = total = x[0]
    total += 1
    x[0] = 5
    return first * total + x[0]


def integer_arrays_truncate(x, data):
    a = np.zeros(3, dtype=int)
    a[:] = 3 * x
    return a + x


def lists_in_arithmetic(x, data):
    return np.eye(2) @ [x[0], 1.0] + (x[1], x[2]) * np.ones(2)


@pytest.mark.parametrize(
    "function", [aliases, fortran_order, scalars_are_copies, integer_arrays_truncate, lists_in_arithmetic]
)
def test_memory_is_shared_exactly_where_numpy_shares_it(function, agrees):
    agrees(function)
