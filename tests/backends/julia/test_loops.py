"""The rewrites for dialects that prefer loops, held against NumPy. Nothing here starts Julia."""

import numpy as np
import pytest

import adbench
from adbench.backends.julia.dialects import DIALECTS
from adbench.backends.julia.rows import fuse_rows
from adbench.backends.julia.runtime import RUNTIME
from adbench.backends.julia.scalars import scalarised
from adbench.frontends.registry import translate
from adbench.program.interpreter import evaluate
from adbench.program.verification import verify
from tests.backends.julia.models import DATA, MODELS, X0, X


def rewritten(problem, backend="forwarddiff"):
    program = scalarised(fuse_rows(translate(problem).program, DIALECTS[backend]))
    verify(program)
    return program


def arrays_made(block):
    return [value.shape for node in block.walk() for value in node.outputs if value.shape]


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("backend", ["forwarddiff", "mooncake"])
@pytest.mark.parametrize("name", MODELS)
def test_the_function_stays_the_same(name, backend):
    assert evaluate(rewritten(MODELS[name], backend), X) == pytest.approx(MODELS[name](X), rel=1e-12)


def test_a_regression_makes_no_array_of_rows():
    def poisson(x, data):
        eta = data["X"] @ x[1:] + x[data["group"]]
        return data["y"] @ eta - np.exp(eta).sum()

    assert not arrays_made(rewritten(adbench.LogDensity(poisson, DATA, X0)).body)


def test_a_filter_makes_no_array_in_its_loop():
    program = rewritten(MODELS["local_trend"])
    (loop,) = [node for node in program.body.nodes if node.blocks]
    assert not arrays_made(loop.blocks[0])


@pytest.mark.parametrize("size", [1, 2, 3])
def test_small_systems_pivot(size):
    matrices = np.random.default_rng(size).normal(size=(30, size, size))
    matrices[:, 0, 0] *= size == 1  # no elimination gets past this without a swap

    def solving(x, data):
        total = 0.0
        for matrix in data:
            sign, magnitude = np.linalg.slogdet(x[0] * matrix)
            solved = np.linalg.solve(x[0] * matrix, x[:size]) @ np.linalg.inv(x[0] * matrix)
            total = 0.9 * total + sign * magnitude + solved[0]
        return total

    problem = adbench.LogDensity(solving, matrices, X0)
    program = rewritten(problem)
    (loop,) = [node for node in program.body.nodes if node.blocks]
    assert not arrays_made(loop.blocks[0])
    assert evaluate(program, X) == pytest.approx(problem(X), rel=1e-10)


def test_a_small_factorisation_that_fails_is_nan_throughout():
    def first_entry(x, data):
        total = 0.0
        for y in data:
            total = 0.9 * total + np.linalg.cholesky(np.array([[2 + y * y, x[0]], [x[0], x[1]]]))[0, 0]
        return total

    assert np.isnan(
        evaluate(rewritten(adbench.LogDensity(first_entry, DATA["y"], [0.1, 1.0])), np.array([9.0, 1]))
    )


def test_resampled_data_gives_the_same_source():
    def source(rows):
        data = {name: column[rows] for name, column in DATA.items() if name != "long"} | {
            "long": DATA["long"]
        }
        return RUNTIME.emit(translate(MODELS["regression"].with_data(data)).program, "forwarddiff").source

    first, second = np.random.default_rng(0).integers(0, 30, (2, 30))
    assert source(first) == source(second)
