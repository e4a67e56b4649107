"""A fault in native code is named by its line, and never by a harmless cut or rule beside it."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch

import adbench

Y = np.array([0.2, 1.5, -0.4])


def half_held(x, y):
    shift = jax.lax.stop_gradient(x.max())
    total = jnp.log(jnp.exp(x - shift).sum()) + shift + jax.nn.logsumexp(x, b=y[:2])
    return total + jnp.sum((y - x[0]) * jax.lax.stop_gradient(y - x[0]))  # here


def rebuilt(x, y):
    scales = torch.tensor([x[0].exp(), x[1].exp(), 1.0], dtype=torch.float64)  # here
    return torch.distributions.Normal(x[0], scales).log_prob(y).sum()


def without_grad(x, y):
    with torch.no_grad():
        scale = x[1].exp()  # here
    return ((y - x[0]) ** 2 / scale).sum()


def detached(x, y):
    scale = x.detach()  # here
    return ((y - x[0]) ** 2 * scale[1]).sum()


def taken_out(x, y):
    scale = x[1].item()  # here
    return ((y - x[0]) ** 2 * scale).sum()


class Square(torch.autograd.Function):
    @staticmethod
    def forward(ctx, r):
        ctx.save_for_backward(r)
        return r.detach() ** 2 + 0 * r

    @staticmethod
    def backward(ctx, cotangent):
        return 2 * ctx.saved_tensors[0] * cotangent


class Cube(torch.autograd.Function):
    @staticmethod
    def forward(ctx, r):
        ctx.save_for_backward(r)
        return r**3

    @staticmethod  # here
    def backward(ctx, cotangent):
        return 2 * ctx.saved_tensors[0] ** 2 * cotangent


@jax.custom_jvp
def wave(r):
    return jnp.sin(r)


@jax.custom_jvp
def bell(r):
    return jnp.exp(-(r**2))


wave.defjvp(lambda r, t: (wave(r[0]), jnp.cos(r[0]) * t[0]))
bell.defjvp(lambda r, t: (bell(r[0]), -r[0] * bell(r[0]) * t[0]))  # here


def guarded_root(x, y):
    root = jnp.sqrt(y * x[0] ** 2)  # here
    return jnp.where(y > 0, root, 0.0).sum() + x[1]


@pytest.mark.parametrize(
    ("runtime", "function", "cause", "words"),
    [
        ("jax", half_held, "cut-gradient", "is cut"),
        ("jax", lambda x, y: jnp.sum(wave(x[0]) + bell(y - x[1])), "custom-rule", "rule of `bell`"),
        ("torch", rebuilt, "cut-gradient", "torch.stack"),
        (
            "torch",
            lambda x, y: Cube.apply(Square.apply(y - x[0]) + x[1]).sum(),
            "custom-rule",
            "`Cube.backward`",
        ),
        pytest.param("jax", guarded_root, "masked-nan", "sqrt", marks=pytest.mark.long),
        pytest.param("torch", without_grad, "cut-gradient", "is cut", marks=pytest.mark.long),
        pytest.param("torch", detached, "cut-gradient", "is cut", marks=pytest.mark.long),
        pytest.param("torch", taken_out, "cut-gradient", "is cut", marks=pytest.mark.long),
    ],
)
def test_a_fault_has_its_line(pool, keeps_reading, runtime, function, cause, words):
    keeps_reading(runtime)
    problem = adbench.LogDensity(native={runtime: function}, data=Y, x0=[0.3, 0.6])
    row = adbench.check(problem, runtime, pool=pool, points=[[0.3, 0.6]]).summary.iloc[0]
    assert (row.verdict, row.cause) == ("wrong", cause), row.detail
    assert words in row.detail
    assert row.detail.count("# here") == 1, row.detail


@pytest.mark.long
def test_the_other_rows_keep_the_cut(pool, keeps_reading):
    keeps_reading("jax")
    problem = adbench.LogDensity(native={"jax": half_held}, data=Y, x0=[0.3, 0.6])
    row = adbench.check(problem, "torch", pool=pool, points=[[0.3, 0.6]]).summary.iloc[0]
    assert (row.verdict, row.cause) == ("wrong", "cut-gradient")
    assert "# here" in row.detail


@pytest.mark.long
def test_a_cut_is_wrong_even_where_no_fit_goes(pool):
    def clipped(x, y):
        return -jnp.where(x[0] < 300, x[0] ** 2, 300 * jax.lax.stop_gradient(x[0]))  # here

    row = adbench.check(adbench.LogDensity(native={"jax": clipped}, x0=[0.5]), "jax", pool=pool).summary.iloc[
        0
    ]
    assert (row.verdict, row.cause) == ("wrong", "cut-gradient")
    assert "# here" in row.detail
