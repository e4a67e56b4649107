"""Models of the kinds in NumPyro's gallery. `MODELS` maps a name to (model, arguments)."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax.scipy.special import logsumexp
from numpyro import factor, handlers, plate, sample
from numpyro.distributions import constraints, transforms
from numpyro.infer.reparam import LocScaleReparam

rng = np.random.default_rng(11)
X, y = rng.normal(size=(40, 4)), rng.normal(size=40)
group, counts = rng.integers(0, 4, 40), rng.poisson(1.5, 40)


def varying_slopes(group, t, y):
    scales = sample("scales", dist.HalfNormal(jnp.ones(2)))
    correlation = sample("correlation", dist.LKJ(2, 2.0))
    with plate("groups", int(group.max()) + 1):
        effects = sample("effects", dist.MultivariateNormal(0.0, jnp.outer(scales, scales) * correlation))
    sample(
        "y",
        dist.Normal(effects[group, 0] + effects[group, 1] * t, sample("noise", dist.Exponential())),
        obs=y,
    )


def ordinal(X, grade):
    slopes = sample("slopes", dist.Laplace().expand([4]))
    ordered = dist.TransformedDistribution(dist.Normal(0, 2).expand([3]), transforms.OrderedTransform())
    sample("grade", dist.OrderedLogistic(X @ slopes, sample("cuts", ordered)), obs=grade)


def gaussian_process(t, y):
    length, size, noise = (sample(name, dist.InverseGamma(3, 2)) for name in ("length", "size", "noise"))
    kernel = size * jnp.exp(-0.5 * ((t[:, None] - t) / length) ** 2) + noise * jnp.eye(len(t))
    sample("y", dist.MultivariateNormal(jnp.zeros(len(t)), kernel), obs=y)


def stochastic_volatility(returns):
    walk = sample("walk", dist.GaussianRandomWalk(sample("step", dist.Exponential(5.0)), len(returns)))
    sample("returns", dist.StudentT(sample("freedom", dist.Gamma(2, 0.1)), 0.0, jnp.exp(walk)), obs=returns)


def hidden_markov(y):
    moves = sample("moves", dist.Dirichlet(jnp.ones((3, 3))))
    means = sample("means", dist.ImproperUniform(constraints.ordered_vector, (), (3,)))

    def forward(belief, now):
        return logsumexp(belief[:, None] + jnp.log(moves), axis=0) + dist.Normal(means).log_prob(now), None

    factor("y", logsumexp(jax.lax.scan(forward, jnp.zeros(3), y)[0]))


@handlers.reparam(config={"slopes": LocScaleReparam(0)})
def horseshoe(X, passed):
    overall, local = sample("overall", dist.HalfCauchy()), sample("local", dist.HalfCauchy(jnp.ones(4)))
    sample("passed", dist.Bernoulli(logits=X @ sample("slopes", dist.Normal(0, overall * local))), obs=passed)


def zero_inflated(X, counts):
    gate, slopes = sample("gate", dist.Beta(2, 3)), sample("slopes", dist.Normal().expand([4]))
    sample("counts", dist.ZeroInflatedPoisson(gate, jnp.exp(X @ slopes)), obs=counts)
    sample("more", dist.BetaBinomial(gate, 1 + jnp.exp(slopes[0]), 12), obs=counts)


def censored_survival(X, time, seen):
    shape = sample("shape", dist.TruncatedNormal(1.0, 1.0, low=0.0))
    life = dist.Weibull(jnp.exp(X @ sample("slopes", dist.Normal().expand([4]))), shape)
    factor("time", jnp.where(seen, life.log_prob(time), jnp.log1p(-life.cdf(time))).sum())


MODELS = {
    "varying_slopes": (varying_slopes, (group, X[:, 0], y)),
    "ordinal": (ordinal, (X, group)),
    "gaussian_process": (gaussian_process, (X[:12, 0], y[:12])),
    "stochastic_volatility": (stochastic_volatility, (y,)),
    "hidden_markov": (hidden_markov, (y,)),
    "horseshoe": (horseshoe, (X, (y > 0).astype(int))),
    "zero_inflated": (zero_inflated, (X, counts)),
    "censored_survival": (censored_survival, (X / 3, abs(y) / 2, group > 0)),
}
