import numpy as np
import pytest
from numpy.testing import assert_allclose

import adbench
from adbench.frontends.numpy.recording import capture
from adbench.problems import Catalog
from adbench.program.interpreter import evaluate

CATALOG = Catalog()


@pytest.mark.parametrize("id", CATALOG)
def test_each_built_in_is_captured_faithfully(id):
    entry = CATALOG[id]
    for sizes in ({}, {name: size.low for name, size in entry.sizes.items()}):
        problem = entry.build(**sizes)
        x = problem.x0 + np.random.default_rng(0).normal(size=problem.dim)
        assert_allclose(np.ravel(evaluate(capture(problem), x)), np.ravel(problem(x)), rtol=1e-10)


def test_dense_layer_rows_repeat_the_input(backend, pool):
    layer = CATALOG["dense-layer"].build()
    expected = [*np.repeat([2.3, -1.2, 4.7, -2.1, 3.0], 3), 1, 1, 1]
    with adbench.prepare(layer, backend, pool=pool) as prepared:
        assert_allclose(prepared.vjp(layer.x0, np.ones(3)), expected, rtol=1e-14)


def test_the_gradient_of_the_summed_layer_is_that_vjp(require, pool):
    require("torch")
    layer = CATALOG["dense-layer"].build()
    x0 = layer.layout.unflatten(layer.x0)
    summed = adbench.LogDensity(lambda p, data: layer.function(p, data).sum(), layer.data, x0)
    with (
        adbench.prepare(layer, "torch", pool=pool) as each,
        adbench.prepare(summed, "torch", pool=pool) as total,
    ):
        assert_allclose(total.value_and_gradient(layer.x0)[1], each.vjp(layer.x0, np.ones(3)), rtol=1e-14)


@pytest.mark.long_on("forwarddiff", "reversediff", "reversediff-compiled")
def test_double_backward_of_determinants(backend, pool):
    problem = CATALOG["batched-determinant"].build(batch=3, size=2)
    rng = np.random.default_rng(0)
    matrices, cotangent, tangent = problem.x0.reshape(3, 2, 2), rng.normal(size=3), rng.normal(size=(3, 2, 2))

    def cofactors(stack):
        return stack[:, ::-1, ::-1] * [[1, -1], [-1, 1]]

    with adbench.prepare(problem, backend, pool=pool) as prepared:
        in_cotangent = prepared.vjp_cotangent(matrices, cotangent, tangent)
        in_input = prepared.vjp_input(matrices, cotangent, tangent)
    assert_allclose(in_cotangent, (cofactors(matrices) * tangent).sum(axis=(1, 2)), strict=True)
    assert_allclose(in_input, cotangent[:, None, None] * cofactors(tangent), strict=True)


@pytest.mark.long
def test_the_hessian_of_determinants_is_right_away_from_singular_matrices(backend, pool):
    problem = CATALOG["batched-determinant"].build()
    [row] = adbench.check(problem, backend, operators="hessian", pool=pool).summary.itertuples()
    assert row.verdict == "correct" or (row.isolated and row.cause == "degenerate-matrix"), row.detail
