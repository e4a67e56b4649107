"""Models of the kinds in PyMC's gallery. Each of `MODELS` fills the model that is open."""

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt

rng = np.random.default_rng(12)
X, y = rng.normal(size=(30, 3)), rng.normal(size=30)
group = rng.integers(0, 4, 30)


def covariance():
    factor, _, _ = pm.LKJCholeskyCov("factor", n=3, eta=2, sd_dist=pm.Exponential.dist(1.0, shape=3))
    pm.MvNormal("X", pm.ZeroSumNormal("mean", shape=3), chol=factor, observed=X)


def tobit():
    mean = pm.Data("X", X) @ pm.Normal("slopes", shape=3)
    latent = pm.Normal.dist(mean, pm.TruncatedNormal("noise", 1, 1, lower=0))
    pm.Censored("y", latent, lower=-1, upper=1, observed=y.clip(-1, 1))


def matern_process():
    kernel = pm.HalfNormal("size") ** 2 * pm.gp.cov.Matern52(1, pm.Gamma("length", 2, 2))
    pm.gp.Marginal(cov_func=kernel).marginal_likelihood(
        "y", X[:10, :1], y[:10], sigma=pm.HalfCauchy("noise", 1)
    )


def counts_and_grades():
    level = pm.GaussianRandomWalk(
        "level", sigma=pm.Uniform("step", 0, 2), init_dist=pm.Normal.dist(), steps=3
    )
    rate = pt.exp(level[group])
    pm.ZeroInflatedNegativeBinomial("counts", pm.Beta("psi", 2, 2), mu=rate, alpha=3, observed=group[::-1])
    cuts = pm.Normal("cuts", [-1, 0, 1], transform=pm.distributions.transforms.ordered)
    pm.OrderedLogistic("grade", level[0] * y, cuts, observed=group)


def smoothing():
    memory = pm.Beta("memory", 2, 2)
    levels, _ = pytensor.scan(
        lambda now, before, memory: memory * before + (1 - memory) * now,
        sequences=[pt.as_tensor(y[:-1])],
        outputs_info=[pm.Normal("start")],
        non_sequences=[memory],
    )
    pm.Normal("y", levels, pm.LogNormal("noise"), observed=y[1:])


MODELS = {each.__name__: each for each in (covariance, tobit, matern_process, counts_and_grades, smoothing)}
