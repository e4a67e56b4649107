"""Sample a posterior with BlackJAX, on the fastest correct backend.

python sample_blackjax.py [BACKEND,...]
"""

import sys

import blackjax
import jax
import numpy as np

import adbench

jax.config.update("jax_enable_x64", True)


def log_posterior(p, y):
    z = (y - p["mu"]) * np.exp(-p["log_sigma"])
    return -0.5 * z @ z - len(y) * p["log_sigma"] - 0.5 * (p["mu"] / 10) ** 2


def in_jax(density):
    """A JAX function whose value and gradient both come from one call of `density`."""

    def both(x):
        shapes = jax.ShapeDtypeStruct((), x.dtype), jax.ShapeDtypeStruct(x.shape, x.dtype)
        return jax.pure_callback(lambda at: density(np.asarray(at)), shapes, x, vmap_method="sequential")

    log_density = jax.custom_vjp(lambda x: both(x)[0])
    log_density.defvjp(both, lambda gradient, cotangent: (cotangent * gradient,))
    return log_density


def main(backends="all", **options):
    y = np.random.default_rng(0).normal(3.0, 2.0, size=400)
    problem = adbench.LogDensity(log_posterior, y, x0={"mu": 0.0, "log_sigma": 0.0})

    with adbench.fastest(problem, backends, **options) as density:
        log_density = in_jax(density)
        warmup = blackjax.window_adaptation(blackjax.nuts, log_density)
        (state, tuned), _ = warmup.run(jax.random.key(0), jax.numpy.asarray(problem.x0), num_steps=200)
        nuts = blackjax.nuts(log_density, **tuned)

        def step(state, key):
            state, _ = nuts.step(key, state)
            return state, state.position

        _, positions = jax.lax.scan(step, state, jax.random.split(jax.random.key(1), 600))
        draws = problem.label(positions)
    means = {"mu": draws["mu"].mean(), "sigma": np.exp(draws["log_sigma"]).mean()}
    print(f"{density.backend}: mu is about {means['mu']:.2f}, and sigma about {means['sigma']:.2f}")
    return means


if __name__ == "__main__":
    main(*sys.argv[1:])
