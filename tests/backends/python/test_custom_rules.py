"""Faults planted in the user's own derivative rules are caught, each with its cause."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch

import adbench

X = np.array([0.3, -0.7, 1.1])


def cubes(x, data):
    return np.sum(np.sin(x**3))


def torch_port(backward):
    class Cube(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            return x**3

    Cube.backward = staticmethod(backward)
    return lambda x, data: Cube.apply(x).sin().sum()


def right(ctx, cotangent):
    return 3 * ctx.saved_tensors[0] ** 2 * cotangent


class SquareWithWrongBackward(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x**2

    @staticmethod
    def backward(ctx, cotangent):
        return 2.001 * ctx.saved_tensors[0] * cotangent


class SquareWithWrongShape(SquareWithWrongBackward):
    @staticmethod
    def backward(ctx, cotangent):
        return (2 * ctx.saved_tensors[0] * cotangent)[:2]


def through(square):
    return lambda ctx, cotangent: 3 * square.apply(ctx.saved_tensors[0]) * cotangent


def jax_port(backward):
    @jax.custom_vjp
    def cube(x):
        return x**3

    cube.defvjp(lambda x: (cube(x), x), lambda x, cotangent: (backward(x, cotangent),))
    return lambda x, data: jnp.sin(cube(x)).sum()


def outside_jax(x, cotangent):
    return (
        jax.pure_callback(lambda x: 3 * np.square(x), jax.ShapeDtypeStruct(x.shape, x.dtype), x) * cotangent
    )


def outside_torch(ctx, cotangent):
    return torch.from_numpy(right(ctx, cotangent).detach().numpy())


once = torch.autograd.function.once_differentiable

# name: the library, its code, and the verdicts on the gradient and on the Hessian.
CASES = {
    "backward-right": ("torch", torch_port(right), "correct", "correct"),
    "backward-off": ("torch", torch_port(lambda ctx, g: 1.000001 * right(ctx, g)), "wrong", "wrong"),
    "backward-shape": ("torch", torch_port(lambda ctx, g: right(ctx, g)[:2]), "failed", "failed"),
    "backward-count": ("torch", torch_port(lambda ctx, g: (right(ctx, g), g)), "failed", "failed"),
    "backward-once": ("torch", torch_port(once(right)), "correct", "failed"),
    "backward-numpy": ("torch", torch_port(outside_torch), "correct", "failed"),
    "double-backward-off": ("torch", torch_port(through(SquareWithWrongBackward)), "correct", "wrong"),
    "double-backward-shape": ("torch", torch_port(through(SquareWithWrongShape)), "correct", "failed"),
    "vjp-right": ("jax", jax_port(lambda x, g: 3 * x**2 * g), "correct", "correct"),
    "vjp-off": ("jax", jax_port(lambda x, g: 3.000003 * x**2 * g), "wrong", "wrong"),
    "vjp-shape": ("jax", jax_port(lambda x, g: (3 * x**2 * g)[:2]), "failed", "failed"),
    "vjp-stopped": ("jax", jax_port(lambda x, g: 3 * jax.lax.stop_gradient(x) ** 2 * g), "correct", "wrong"),
    "vjp-callback": ("jax", jax_port(outside_jax), "correct", "failed"),
}


def summary(pool, library, code, operators, backend=None):
    problem = adbench.LogDensity(cubes, x0=X, native={library: code})
    result = adbench.check(problem, backends=[backend or library], operators=operators, points=[X], pool=pool)
    return result.summary.set_index("operator").loc[operators]


@pytest.mark.parametrize("name", CASES)
def test_a_planted_fault_is_caught_at_the_order_that_it_spoils(pool, name):
    library, code, *verdicts = CASES[name]
    rows = summary(pool, library, code, ["gradient", "hessian"])
    assert rows.verdict.tolist() == verdicts, rows.detail.tolist()
    assert set(rows.cause[rows.verdict != "correct"]) <= {"custom-rule"}, rows.detail.tolist()


@pytest.mark.parametrize("name", ["backward-right", "vjp-right"])
def test_a_rule_for_reverse_mode_alone_serves_every_operator(pool, name):
    rows = summary(pool, *CASES[name][:2], ["jvp", "vjp", "hvp", "vjp-input", "vjp-cotangent"])
    assert set(rows.verdict) == {"correct"}, rows.detail.tolist()


def test_forward_mode_alone_cannot_pass_a_custom_vjp(pool):
    (row,) = summary(pool, *CASES["vjp-right"][:2], ["gradient"], "jax:forward").itertuples()
    assert row.verdict == "unsupported"
    assert "custom_jvp" in row.detail


def test_the_users_line_is_named(pool):
    (row,) = summary(pool, *CASES["backward-once"][:2], ["hessian"]).itertuples()
    assert f"{__file__}:{right.__code__.co_firstlineno}" in row.detail


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        (lambda x, data: (x**3).cos().sum(), "value-differs"),
        (lambda x, data: (x.float() ** 3).sin().sum(), "low-precision"),
        (lambda x, data: torch.zeros(3).copy_(x**3).sin().sum(), "low-precision"),
    ],
)
def test_a_port_that_is_not_the_function_is_not_blamed_on_a_rule(pool, code, cause):
    (row,) = summary(pool, "torch", code, ["gradient"]).itertuples()
    assert (row.verdict, row.cause) == ("wrong", cause)
