import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.scipy import linalg, special, stats
from jax.scipy.special import log_ndtr

from adbench.errors import UnsupportedError

AT = np.array([2, 0, 2, -1])


def matrix(x):
    return jnp.outer(x[:3], x[3:]) + 2 * jnp.eye(3)


def positive(x):
    return matrix(x) @ matrix(x).T


def stack(x):
    return jnp.stack([positive(x), positive(x[::-1])])


def grid(x):
    return jnp.sin(x[:4, None, None] + x[None, 1:4, None] * x[4:])


def place(x):
    return jnp.argmax(x[:3])


GROUPS = {
    "elementwise": lambda x: [
        *(f(x) for f in (jnp.exp2, jnp.log2, jnp.arcsin, jnp.cbrt, jnp.square, lax.rsqrt, jnp.sinc, jnp.i0)),
        *(f(x - 0.5) for f in (jax.nn.relu, jax.nn.gelu, jax.nn.elu, jax.nn.silu, special.erfinv, jnp.abs)),
        *(f(7 * x - 3, x[::-1]) for f in (jnp.fmod, jnp.remainder, jnp.floor_divide, jnp.hypot, jnp.arctan2)),
        jnp.round(9 * x) + lax.round(9 * x) + (9 * x - 4).astype(int) // 2 + jnp.clip(x, 0.3, 0.6),
        special.polygamma(2, x) + special.gammainc(x, 2 * x) + special.betainc(2.0, 3.0, x) + special.entr(x),
    ],
    "densities": lambda x: [
        stats.t.logpdf(x, 3 + x[0]) + stats.beta.logpdf(x, 2, x[1]) + stats.norm.logcdf(x)
          + stats.norm.ppf(x),
        stats.multivariate_normal.logpdf(jnp.ones((2, 3)), x[:3], positive(x)),
        stats.poisson.logpmf(np.arange(6), x) + special.logsumexp(x, b=x),
    ],
    "shapes": lambda x: [
        jnp.pad(grid(x), 1)[1:, ::2, ::-1], lax.pad(x, x[0], [(-1, 2, 1)]), jnp.tile(matrix(x), (2, 1)),
        jnp.roll(x, 2), jnp.repeat(x, 2), *jnp.split(x, [1, 4]), jnp.tril(matrix(x)), jnp.diag(x),
        x[:0].sum(), jnp.einsum("ijk,ilk->lj", grid(x), grid(x)), jnp.kron(x, x), jnp.trace(matrix(x)),
        jnp.var(grid(x), 1),
    ],
    "orders": lambda x: [
        jnp.sort(grid(x), 1), jnp.argsort(-x), *lax.top_k(x, 2), jnp.median(x), lax.cummax(x, reverse=True),
        jnp.cumprod(grid(x), 1), lax.cumlogsumexp(x), jnp.interp(x, np.arange(6) / 5, x ** 2),
        jnp.convolve(x, x[:3]), lax.reduce_window(x, -jnp.inf, lax.max, (2,), (2,), "SAME"),
    ],
    "gathers": lambda x: [
        x[AT], grid(x)[:, AT], grid(x)[AT, :, AT % 2], grid(x)[1:3, place(x)], x[4 * place(x)],
        x.at[4 * place(x)].get(mode="fill", fill_value=2.0), jnp.take_along_axis(matrix(x), AT[:3, None], 1),
        lax.dynamic_slice(grid(x), (place(x), 1, 0), (3, 2, 1)), grid(x)[AT[:, None], AT],
        jax.vmap(lambda row, at: lax.dynamic_slice(row, (at,), (2,)))(matrix(x), AT[:3]),
    ],
    "scatters": lambda x: [
        x.at[AT].add(x[:4]), x.at[1:4].set(x[:3]), x.at[::2].multiply(x[3:]), x.at[AT].max(x[2:]),
        grid(x).at[:, 1].set(x[:2]), grid(x).at[AT[:2], 1:].add(x[0]), x.at[4 * place(x)].set(7.0),
        x.at[AT + 4].add(1.0), jax.ops.segment_sum(x, np.array([0, 1, 0, 2, 2, 5]), 3),
        lax.dynamic_update_slice(matrix(x), x[:4].reshape(2, 2), (place(x), 1)),
        jnp.zeros((3, 3)).at[jnp.tril_indices(3)].set(x),
        jax.vmap(lambda r, i: r.at[i].set(0))(matrix(x), AT[:3]),
    ],
    "matrices": lambda x: [
        jnp.linalg.solve(matrix(x), x[:3]), jnp.linalg.solve(stack(x), matrix(x)), jnp.linalg.inv(stack(x)),
        jnp.linalg.det(matrix(x)), *jnp.linalg.slogdet(stack(x)), jnp.linalg.cholesky(stack(x)),
        jax.vmap(jnp.linalg.solve)(stack(x), x.reshape(2, 3)),
        linalg.solve(positive(x), x[:3], assume_a="pos"),
        linalg.cho_solve(linalg.cho_factor(positive(x)), matrix(x)), jnp.linalg.eigvalsh(stack(x)),
        linalg.solve_triangular(matrix(x), x[:3], trans=1, unit_diagonal=True),
        jnp.linalg.norm(grid(x), axis=1),
        jax.vmap(lambda v: linalg.solve_triangular(matrix(x), v, lower=True))(x.reshape(2, 3)),
    ],
    "control": lambda x: [
        *lax.scan(lambda c, y: (c * y + x[0], c), 1.0, x, reverse=True),
        lax.fori_loop(0, 5, lambda i, v: v.at[i + 1].add(v[i]), x), lax.cond(x[0] > 0.5, jnp.sin, jnp.cos, x),
        lax.switch(place(x), [jnp.sin, jnp.cos, jnp.exp], x),
        jax.vmap(lambda v: lax.while_loop(lambda s: s < 3, lambda s: 2 * s + 0.1, v))(x ** 2),
        jax.checkpoint(jnp.tanh)(x), lax.associative_scan(jnp.add, x),
        jax.grad(lambda v: jax.nn.softplus(v).prod())(x), x * jax.random.normal(jax.random.key(0), (6,)),
    ],
    "batched composites": lambda x: [
        jax.vmap(jnp.logaddexp, (0, 1))(matrix(x), positive(x) * x[:3]), jax.vmap(jax.nn.softmax, 1)(grid(x)),
        jax.vmap(special.xlogy, (0, None))(matrix(x), x[:3]), jax.vmap(special.logsumexp, 2)(grid(x)),
    ],
}  # fmt: skip


@pytest.mark.parametrize(
    "group",
    [
        pytest.param(name, marks=() if name in ("gathers", "scatters") else pytest.mark.long)
        for name in GROUPS
    ],
)
def test_operations_give_what_jax_gives(agrees, group):
    parts = GROUPS[group]
    agrees("jax", lambda x, data: jnp.concatenate([jnp.ravel(part) for part in parts(x)]))


def test_library_functions_become_single_primitives(agrees):
    def f(x, data):
        return special.logsumexp(log_ndtr(jax.nn.softplus(x[0] * data["t"])) + jax.nn.log_softmax(x))

    program = agrees("jax", f, {"t": np.arange(6.0)})
    operations = "index multiply softplus log_ndtr log_softmax add logsumexp"
    assert [node.op for node in program.body.nodes] == operations.split()
    assert {node.source.line for node in program.body.nodes} == {f.__code__.co_firstlineno + 1}
    assert [value.name for value in program.data()] == ["t"]


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x, data: x[0] if x[1] > 0 else x[2], "A Python `if`"),
        (lambda x, data: special.zeta(2 + x, 1.0), "`zeta`"),
        (lambda x, data: x.astype(jnp.float32), "Rounding to float32"),
    ],
)
def test_a_refusal_names_the_operation_and_the_line(translated, function, words):
    with pytest.raises(UnsupportedError, match=f"test_jax.py:{function.__code__.co_firstlineno}: .*{words}"):
        translated("jax", function)
