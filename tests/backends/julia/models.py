"""Log-densities of four parameters that between them reach every form of the generated code."""

import numpy as np
import scipy.special as sp
from scipy import linalg

import adbench

X0, X = np.array([0.2, 0.7, 0.4, 0.9]), np.array([0.8, 0.3, 0.6, 0.1])
_RANDOM = np.random.default_rng(0)
DATA = {
    "y": _RANDOM.normal(size=30),
    "X": _RANDOM.normal(size=(30, 3)),
    "pairs": _RANDOM.normal(size=(30, 2)),
    "group": _RANDOM.integers(0, 4, 30),
    "seen": _RANDOM.random(30) < 0.8,
    "long": _RANDOM.normal(size=2500),
}


def elementary(x, data):
    a, b, c, d = x
    numbers = np.log(a) + np.sqrt(b) + np.log1p(c) + np.arcsin(d) + np.tan(a) + b**c + np.hypot(a, d) + c**3
    numbers += np.floor(3 * a) * b + np.sign(c - 0.5) * d + a % b + a // b + np.maximum(a, b) + abs(c - 0.5)
    arrays = np.cos(x) * np.arctan2(x, a) + np.expm1(x) ** x + np.clip(x, 0.25, 0.75) + np.arccosh(1 + x)
    return numbers + np.where(a > b, c, d) + np.linalg.norm(arrays + np.where(x > 0.5, np.sqrt(x - 0.5), x))


def special(x, data):
    def all_of(a, b):
        total = sp.gammaln(a) + sp.betaln(a, b) + sp.digamma(a) + sp.gamma(a) + sp.logit(a) + sp.xlogy(a, b)
        total += sp.log_ndtr(-5 * a) + sp.ndtri(a) + sp.erfinv(a) + sp.gammainc(2.0, a) + sp.i0e(a)
        return total + sp.log_expit(a) + np.logaddexp(a, b) + sp.expit(b) + np.logaddexp(0, a)

    return all_of(x[0], x[1]) + np.prod(all_of(x[2:], x[:2]))


def rearranged(x, data):
    square = np.outer(x, x**2)[:3] + np.broadcast_to(x, (3, 4))
    moved = np.concatenate([square.T.reshape(3, 4), np.stack([x, -x])])
    moved[1, 1:3] = x[:2] ** 3
    totals = np.bincount(data["group"], data["y"] * x[0], 4) * np.sort(x) + np.cumsum(x) * np.cumprod(x)
    lines = moved.max(axis=0) + sp.logsumexp(moved, axis=0) + np.linalg.norm(moved, axis=0) + moved.prod(0)
    weights = sp.softmax(x) * sp.log_softmax(x) + x[np.argsort(x)] * x[np.argmax(x)]
    return np.prod(totals + lines + weights) + np.diag(square).min()


def factorised(x, data):
    matrix = np.exp(-(np.subtract.outer(x, x) ** 2)) + np.diag(x) + 0.1 * np.outer(x, x**2)
    factor = np.linalg.cholesky(matrix @ matrix.T)
    whitened = linalg.solve_triangular(factor, data["y"][:4], lower=True)
    solved = np.linalg.solve(matrix, x) @ np.linalg.inv(matrix) @ whitened
    stacked = np.linalg.det(np.stack([matrix, factor])).sum()
    return solved + np.linalg.slogdet(matrix)[1] + stacked


def regression(x, data):
    eta = data["X"] @ x[1:] + x[data["group"]]
    z = np.where(data["seen"], data["y"] - eta, 0.0)
    scale = np.sum(np.exp(z))  # the sums below wait for this one
    parts = np.stack([z * x[0], z**2 / scale], axis=1) + x[2:]
    mapped = np.array([x[:2] @ pair for pair in data["pairs"]])
    total = z @ z + sp.logsumexp(parts, axis=1).sum() + np.sum(data["pairs"][:, 1] * np.sin(mapped))
    return total + np.sum((data["pairs"] * x[None, :2]) ** 2) + np.sum(np.cos(data["long"][1::1] * x[0]))


def local_trend(x, data):
    step, noise = np.array([[1.0, 1.0], [0.0, x[3]]]), np.diag(np.exp(x[:2]))
    state, spread, total = np.zeros(2), np.eye(2), 0.0
    for y in data["y"]:
        state, spread = step @ state, step @ spread @ step.T + noise
        variance, error = spread[0, 0] + x[2], y - state[0]
        if error < 1:
            gain = spread[:, 0] / variance
            state, spread = state + gain * error, spread - np.outer(gain, spread[0])
        total -= 0.5 * (np.log(variance) + error**2 / variance)
    return total + spread.sum()


def two_series(x, data):
    state, spread, total, states = x[:2], np.diag(x[2:]), 0.0, []
    for pair in data["pairs"]:
        variance, error = spread + np.array([[x[0], 2 * x[1]], [x[2], 3.0]]), pair - state
        gain = spread @ np.linalg.inv(variance)
        whitened = linalg.solve_triangular(np.linalg.cholesky(variance @ variance.T), error, lower=True)
        total += error @ np.linalg.solve(variance, error) + np.linalg.slogdet(variance)[1]
        total += np.cumsum(whitened).max() + np.linalg.det(gain) + sp.logsumexp(error)
        state, spread = state + 0.1 * np.tanh(gain) @ error, 0.5 * spread + 0.1 * np.outer(state, state)
        states.append(state)
    return total + np.sum(np.array(states) * data["pairs"])


def written_in_place(x, data):
    state, counts, a, b, i = x.copy(), np.ones(20), x[0], x[1], 0
    while state.sum() < 9:
        before, first = state.copy(), state[0]
        state[0] = state[1] + 1
        if a > b:
            state[1] = first * x[2] + 1
        state[2] = before[0] * b
        counts[i % 20] += counts[(i + 19) % 20] * a
        a, b, i = b, a * 1.1, i + 1
    return state @ x + a - b + counts @ counts


MODELS = {
    model.__name__: adbench.LogDensity(model, DATA, X0)
    for model in (
        elementary,
        special,
        rearranged,
        factorised,
        regression,
        local_trend,
        two_series,
        written_in_place,
    )
}


def differences(problem, x):
    return np.array([(problem(x + step) - problem(x - step)) / 2e-6 for step in 1e-6 * np.eye(len(x))]).T
