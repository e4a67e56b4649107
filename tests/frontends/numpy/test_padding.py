"""Loops whose steps differ in size fold into a program that does not grow with the data."""

import numpy as np
import pytest
from scipy import special, stats

import adbench
from adbench.frontends.numpy.recording import capture


def make_data(n):
    rng = np.random.default_rng(n)
    sizes = rng.permutation(np.arange(2, n // 4))
    g = np.repeat(np.arange(len(sizes)), sizes)
    return {
        "t": rng.gamma(2, size=n),
        "event": rng.random(n) < 0.7,
        "X": rng.normal(size=(n, 3)),
        "g": g,
        "Z": rng.normal(size=(len(g), 3)),
        "y": rng.gamma(2, size=len(g)),
    }


def cox(x, data):
    eta, t, total = data["X"] @ x, data["t"], 0.0
    for i in np.flatnonzero(data["event"]):
        total += eta[i] - np.log(np.exp(eta[t >= t[i]]).sum())
    return total


def cox_on_rows(x, data):
    X, t = data["X"], data["t"]
    return sum(X[i] @ x - special.logsumexp(X[t >= t[i]] @ x) for i in range(len(t)) if data["event"][i])


def hawkes(x, data):
    t, (base, jump, decay) = np.sort(data["t"]), np.exp(x)
    return sum(np.log(base + jump * np.exp(-decay * (t[i] - t[:i])).sum()) for i in range(len(t)))


def tails(x, data):
    eta = data["X"] @ x
    return np.array([eta[i:].mean() + eta[i:].max() - eta[: i + 1].min() for i in range(len(eta))])


def groups(x, data):
    total = 0.0
    for j in np.unique(data["g"]):
        Z, y = data["Z"][data["g"] == j], data["y"][data["g"] == j]
        r = y - Z @ x
        total += r @ r + r.var() + np.linalg.norm(Z.T @ r) + np.prod(np.tanh(r)) + np.cumsum(r)[-1]
        total += stats.norm.logpdf(y, x[0], np.exp(x[1])).sum() + np.log(y * np.exp(x[2])).sum()
    return total


def pairs(x, data):
    r = data["y"] - data["Z"] @ x
    members = [np.flatnonzero(data["g"] == j) for j in np.unique(data["g"])]
    return sum(np.tanh(r[at][:, None] - r[at] ** 2).sum() + (r[at] > 0).any() for at in members)


def choices(x, data):
    utility, g = data["Z"] @ x, data["g"]
    return sum(np.log(special.softmax(utility[g == j])) @ data["y"][g == j] for j in np.unique(g))


def guarded(x, data):
    eta, t, total = data["X"] @ x, data["t"], 0.0
    for i in range(len(t)):
        risk = np.exp(eta[t >= t[i]])
        if risk.sum() < 1e-3:
            return -np.inf
        total += np.log(risk.mean()) if x[0] > 0 else risk.max()
    return total


FOLDED = [guarded, cox, cox_on_rows, hawkes, tails, groups, pairs, choices]


@pytest.mark.parametrize("function", FOLDED)
def test_it_folds(function, agrees):
    small, large = (agrees(function, make_data(n), points=2) for n in (48, 80))
    assert not large.notes
    assert len(list(large.body.walk())) < 1.5 * len(list(small.body.walk()))


def test_parts_that_outlive_their_step_keep_their_size(agrees):
    def joined(x, data):
        return np.concatenate([np.exp(data["Z"][data["g"] == j] @ x) for j in np.unique(data["g"])])

    agrees(joined, make_data(60), points=2)


def test_one_large_group_does_not_set_the_size_of_all():
    parts = [np.ones(size) * size for size in [*range(1, 30), 5000, 5001, *range(30, 60)]]
    program = capture(
        adbench.LogDensity(lambda x, data: sum(np.sin(x * y).sum() for y in data), parts, dim=1)
    )
    assert not program.notes
    assert sum(value.size for value in program.data()) < 4 * sum(map(len, parts))


@pytest.mark.long
def test_gradients(backend, pool):
    problem = adbench.LogDensity(lambda x, d: cox(x, d) + groups(x, d) + choices(x, d), make_data(40), dim=3)
    slopes = [(problem(problem.x0 + step) - problem(problem.x0 - step)) / 2e-6 for step in 1e-6 * np.eye(3)]
    with adbench.prepare(problem, backend, pool=pool) as prepared:
        np.testing.assert_allclose(prepared.value_and_gradient(problem.x0)[1], slopes, rtol=1e-6)
