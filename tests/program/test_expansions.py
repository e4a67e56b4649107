"""Each expansion against the primitive that it stands for, with two derivatives by the reference."""

import functools

import gmpy2
import numpy as np
import pytest

from adbench.errors import UnsupportedError
from adbench.program.builder import Builder
from adbench.program.expansions.bessel import BESSEL
from adbench.program.expansions.beta import betainc
from adbench.program.expansions.exponential import expm
from adbench.program.expansions.fourier import FOURIER
from adbench.program.expansions.terms import expand
from adbench.program.graph import Program, Source, Value
from adbench.program.interpreter import evaluate
from adbench.program.selection import take
from adbench.program.verification import verify
from adbench.reference.machine import Machine

EXPANSIONS = {**BESSEL, **FOURIER, "expm": expm, "betainc": betainc}


def long(*values):
    return [pytest.param(value, marks=pytest.mark.long) for value in values]


def both_programs(op, operands, *, expansion=None, **params):
    """The primitive alone, its expansion, and the point. An operand in a list is a constant."""
    builder = Builder()
    builder.line = Source("model.py", 7)
    point = np.concatenate([np.ravel(each) for each in operands if not isinstance(each, list)])

    def body(x):
        inputs, start = [], 0
        for each in operands:
            if not isinstance(each, list):
                part = take(builder, x, range(start, start := start + np.size(each)), 0)
            inputs.append(
                np.array(each[0], float) if isinstance(each, list) else builder.reshape(part, np.shape(each))
            )
        outputs = builder.apply_all(op, *inputs, **params)
        return [builder.apply("concatenate", *(builder.reshape(out, (out.size,)) for out in outputs), axis=0)]

    program = Program("f", builder.record([Value(point.shape)], body))
    expanded = expand(program, lambda node: (expansion or EXPANSIONS[op]) if node.op == op else None)
    verify(expanded)
    assert op not in {node.op for node in expanded.body.walk()}
    return program, expanded, point


def derivatives(program, x, direction):
    machine = Machine(program, 256)
    middle = machine.start(x)
    with gmpy2.context(precision=256):
        up, down = machine.moved(direction, -70), machine.moved(-direction, -70)
        return np.array([middle, (up - down) * 2**69, (up + down - 2 * middle) * 2**140], float)


ARGUMENTS = np.array([1e-13, 3e-8, 1e-3, 0.4, 1.99, 2.01, 7.0, 33.0, 39.99, 41.0, 600.0, 1e5])


def require_close(op, expected, found, x):
    # J and Y have zeros, and a derivative can cancel, so each is held against the size of all three.
    growth = np.maximum(x if op in ("jv", "yv") else 1, 1) ** np.arange(3.0)[:, None]
    scale = abs(expected / growth).max(0)
    inside = (scale > 1e-280) & (scale < 1e280)
    errors = abs(found[:, inside] - expected[:, inside]) / (scale * growth)[:, inside]
    assert errors.max() < 2e-12, list(zip(np.flatnonzero(inside).tolist(), errors.max(0).round(14).tolist()))


@pytest.mark.parametrize("op", BESSEL)
@pytest.mark.parametrize("order", [2.5, *long(0, 0.3, 1, 12, 60.2, -0.7, -3)])
def test_bessel_functions_and_their_derivatives(op, order):
    program, expanded, x = both_programs(op, [[order], ARGUMENTS])
    expected = derivatives(program, x, x)
    require_close(op, expected, derivatives(expanded, x, x), x)
    usable = (abs(expected[0]) > 1e-280) & (abs(expected[0]) < 1e280)
    np.testing.assert_allclose(evaluate(expanded, x)[usable], expected[0, usable], rtol=2e-11)


@pytest.mark.parametrize("op", ["kve", "ive"])
@pytest.mark.parametrize("order", [-1e-9, *long(1e-9, 1.0, 4.7, 45.0, -2.0)])
def test_bessel_derivatives_in_the_order(op, order):
    program, expanded, x = both_programs(op, [np.array(order), [ARGUMENTS[1:]]])
    require_close(op, *(derivatives(each, x, np.ones(1)) for each in (program, expanded)), 1.0)


@pytest.mark.parametrize("op", BESSEL)
def test_bessel_functions_at_their_edges_and_with_many_orders(op):
    orders = np.array([0, 1, 1.5, 4, -2, 50])[:, None]
    program, expanded, x = both_programs(op, [[orders], np.array([-3.0, 0.0, 0.5, 9.0, np.nan])])
    np.testing.assert_allclose(evaluate(expanded, x), evaluate(program, x), rtol=1e-11)


def test_an_order_of_j_that_is_not_fixed_is_unsupported():
    with pytest.raises(UnsupportedError, match=r"`jv` is used at model\.py:7"):
        both_programs("jv", [np.array(1.0), np.array(2.0)])


@pytest.mark.parametrize(("a", "b"), [(2.5, 0.7), (0.01, 0.5), (1, 1), (3, 40), (500, 0.5), (2000, 3000)])
def test_the_incomplete_beta_function(a, b):
    turn = (a + 1) / (a + b + 2)
    program, expanded, x = both_programs(
        "betainc", [[a], [b], np.array([1e-9, 0.3, turn - 1e-9, turn + 1e-9, 0.999])]
    )
    found, expected = (derivatives(each, x, x * (1 - x)) for each in (expanded, program))
    assert (abs(found - expected) <= 1e-11 * abs(expected).max(0)).all()
    edges = np.array([-0.1, 0.0, 1.0, 1.5, np.nan])
    for points in (x, edges):
        np.testing.assert_allclose(evaluate(expanded, points), evaluate(program, points), rtol=1e-11)


@pytest.mark.parametrize("size", [1, 2, 7, 80, 127, 131, 262, 1000, 37 * 41])
def test_fourier_transforms(size):
    real, imag = np.random.default_rng(size).normal(size=(2, 2, size))
    half = np.s_[:, : size // 2 + 1]
    for program, expanded, x in (
        both_programs("fft", [real, imag]),
        both_programs("rfft", [real[0]]),
        both_programs("irfft", [real[half], imag[half]], size=size),
    ):
        np.testing.assert_allclose(evaluate(expanded, x), evaluate(program, x), atol=1e-12)


def test_a_fourier_transform_takes_n_log_n_steps():
    def products(size):
        nodes = both_programs("rfft", [np.ones(size)])[1].body.walk()
        return sum(node.outputs[0].size * node.inputs[0].shape[-1] for node in nodes if node.op == "matmul")

    assert products(65536) < 16 * 2 * products(4096)
    assert products(65537) < 16 * 2 * products(4099)


@pytest.mark.parametrize("branchless", [False, True])
@pytest.mark.parametrize("scale", [0.0, 0.1, 40.0, np.array([[[0.01]], [[300.0]]])])
def test_the_matrix_exponential(scale, branchless):
    rates = np.array([[-1.0, 1, 0], [0.3, -0.5, 0.2], [0, 0, 0]]) * scale
    program, expanded, x = both_programs(
        "expm", [rates], expansion=functools.partial(expm, branchless=branchless)
    )
    direction = np.cos(np.arange(x.size))
    found, expected = (derivatives(each, x, direction) for each in (expanded, program))
    np.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-13)
    np.testing.assert_allclose(evaluate(expanded, x), expected[0], rtol=1e-12)
