"""Sample a posterior with nutpie, on the fastest correct backend.

python sample.py [BACKEND,...]
"""

import sys

import numpy as np
import nutpie
from nutpie.compiled_pyfunc import from_pyfunc

import adbench


def log_posterior(x, y):
    mu, log_sigma = x
    z = (y - mu) * np.exp(-log_sigma)
    return -0.5 * z @ z - len(y) * log_sigma - 0.5 * (mu / 10) ** 2


def main(backends="all", **options):
    y = np.random.default_rng(0).normal(3.0, 2.0, size=400)
    problem = adbench.LogDensity(log_posterior, y, dim=2)

    with adbench.fastest(problem, backends, **options) as density:
        model = from_pyfunc(
            problem.dim,
            make_logp_fn=lambda: density,
            make_expand_fn=lambda *seeds: lambda x: {"mu": np.array(x[0]), "sigma": np.array(np.exp(x[1]))},
            expanded_dtypes=[np.dtype(float)] * 2,
            expanded_shapes=[(), ()],
            expanded_names=["mu", "sigma"],
        )
        trace = nutpie.sample(model, chains=2, tune=200, draws=300, seed=1, progress_bar=False)
    means = {name: float(trace.posterior[name].mean()) for name in ("mu", "sigma")}
    print(f"{density.backend}: mu is about {means['mu']:.2f}, and sigma about {means['sigma']:.2f}")
    return means


if __name__ == "__main__":
    main(*sys.argv[1:])
