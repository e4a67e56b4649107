"""Ordinary models. No fit of the `SOUND` ones meets a wrong gradient, and a fit of each `FAULTY` one does."""

import numpy as np
import scipy.special as sp
from scipy import stats

RANDOM = np.random.default_rng(5)
DESIGN = np.column_stack([np.ones(120), RANDOM.normal(size=(120, 3))])
CHOICE = 1.0 * (DESIGN @ [-0.4, 1.2, 0.7, 0] + RANDOM.logistic(size=120) > 0)
SALARY = DESIGN[:, :3] * [1, 9000, 4] + [0, 52000, 14]
COUNTS = RANDOM.negative_binomial(2, 2 / (2 + np.exp(1 + 0.5 * DESIGN[:, 1])))
NORMAL = RANDOM.normal(size=60)
SKEWED = np.exp(1 + 0.5 * NORMAL)
PEAKS = 3 + RANDOM.gumbel(size=40)
YEARS = np.arange(1900.0, 2020, 5)
SHARE = 0.8 * sp.expit(0.07 * (YEARS - 1965)) + 0.01 * NORMAL[:24]
GROUP = np.arange(120) % 20
GRID = np.linspace(-6, 6, 4001)


def bernoulli(eta):
    p = 1 / (1 + np.exp(-eta))
    return CHOICE * np.log(p) + (1 - CHOICE) * np.log(1 - p)


def mean_log_loss(x, data):
    return -np.mean(bernoulli(DESIGN @ x))


def logit_on_salaries(x, data):
    return np.sum(bernoulli(SALARY @ x))


def textbook_probit(x, data):
    p = sp.ndtr(DESIGN @ x)
    return np.sum(np.where(CHOICE == 1, np.log(p), np.log(1 - p)))


def adoption_curve(x, data):
    return np.sum((SHARE - x[0] / (1 + np.exp(-x[1] * (YEARS - x[2])))) ** 2)


def overdispersed_counts(x, data):
    mu, size = np.exp(DESIGN[:, :2] @ x[:2]), np.exp(x[2])
    ways = sp.gammaln(COUNTS + size) - sp.gammaln(size)
    return np.sum(ways + size * np.log(size / (size + mu)) + COUNTS * np.log(mu / (size + mu)))


def mixture_of_densities(x, data):
    y, weight = np.concatenate([NORMAL - 2, 0.5 * NORMAL + 3]), 1 / (1 + np.exp(-x[4]))
    parts = [stats.norm.pdf(y, x[k], np.exp(x[2 + k])) for k in (0, 1)]
    return np.sum(np.log(weight * parts[0] + (1 - weight) * parts[1]))


def random_intercepts(x, data):
    effects = x[2:]
    return np.sum(bernoulli(x[0] + np.exp(x[1]) * effects[GROUP])) - 0.5 * (effects @ effects + x[1] ** 2)


def median_regression(x, data):
    residual = DESIGN[:, 3] - DESIGN[:, :3] @ x
    return np.sum(np.where(residual > 0, 0.7 * residual, -0.3 * residual))


def interpolated_table(x, data):
    table = np.sin(GRID) + 0.01 * np.sin(977 * GRID)
    return -0.5 * np.sum((np.interp(x[0] + 0.1 * NORMAL, GRID, table) - 0.3) ** 2) / 0.04 - x[0] ** 2


def newton_to_a_tolerance(x, data):
    root = 1.0
    while abs(root**3 + root - x[0]) > 1e-12:
        root = root - (root**3 + root - x[0]) / (3 * root**2 + 1)
    return -0.5 * np.sum((SKEWED - root) ** 2)


def extremes_by_log1p(x, data):
    t = np.log1p(x[2] * (PEAKS - x[0]) / np.exp(x[1])) / x[2]
    return np.sum(-(1 + x[2]) * t - np.exp(-t) - x[1])


def scale_by_logaddexp(x, data):
    scale = np.logaddexp(0, x[0])
    return np.sum(0.5 * (2000 * NORMAL / scale) ** 2 + np.log(scale))


def power_transform(transformed, x):
    return -0.5 * np.sum(((transformed - x[1]) / np.exp(x[2])) ** 2) - 60 * x[2] + x[0] * np.log(SKEWED).sum()


def box_cox_with_a_series(x, data):
    small, logs = np.abs(x[0]) < 1e-3, np.log(SKEWED)
    safe = np.where(small, 1.0, x[0])
    series = sum(logs ** (k + 1) * x[0] ** k / sp.factorial(k + 1) for k in range(5))
    return power_transform(np.where(small, series, (SKEWED**safe - 1) / safe), x)


def bisect(target, steps):
    low, high = 0.0, 10.0
    for _ in range(steps):
        middle = (low + high) / 2
        below = middle**3 + middle < target  # here
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return (low + high) / 2


def bisection_and_a_newton_step(x, data):
    root = bisect(x[0], 40)
    return -0.5 * np.sum((SKEWED - (root - (root**3 + root - x[0]) / (3 * root**2 + 1))) ** 2)


def scale_by_a_naive_softplus(x, data):
    scale = np.log(1 + np.exp(x[0]))  # here
    return np.sum(0.5 * (2000 * NORMAL / scale) ** 2 + np.log(scale))


def guard_that_only_draws_pass(x, data):
    scale = np.where(x[0] > 20, x[0], np.log1p(np.exp(x[0])))  # here
    return np.sum(-0.5 * (620 * NORMAL / NORMAL.std() / scale) ** 2 - np.log(scale))


def guard_among_many_parameters(x, data):
    scale = np.where(x[0] > 20, x[0], np.log1p(np.exp(x[0])))  # here
    return np.sum(-0.5 * ((3000 * DESIGN[:, 1] - x[1:][GROUP]) / scale) ** 2 - np.log(scale)) - x[1:] @ x[1:]


def naive_box_cox(x, data):
    transformed = (SKEWED ** x[0] - 1) / x[0]  # here
    return power_transform(transformed, x)


def box_cox_with_a_flat_case(x, data):
    if abs(x[0]) < 1e-4:  # here
        return power_transform(np.log(SKEWED), x)
    return power_transform(np.expm1(x[0] * np.log(SKEWED)) / x[0], x)


def extremes_by_a_power(x, data):
    t = (1 + x[2] * (PEAKS - x[0]) / np.exp(x[1])) ** (-1 / x[2])  # here
    return np.sum((1 + x[2]) * np.log(t) - t - x[1])


def short_bisection(x, data):
    return -0.5 * np.sum((SKEWED - bisect(x[0], 14)) ** 2) - 1e-3 * x[0] ** 2


def nearest_entry_of_a_table(x, data):
    quantile = GRID[np.searchsorted(sp.ndtr(GRID), sp.expit(x[0]))]  # here
    return -0.5 * np.sum((NORMAL - quantile) ** 2) - 0.5 * x[0] ** 2


def rounded_rate(x, data):
    rate = np.round(np.exp(x[0]), 3)  # here
    return np.sum(COUNTS * np.log(rate) - rate)


def change_point(x, data):
    level = np.where(DESIGN[:, 1] > x[0], x[1], 0.0)  # here
    return -0.5 * np.sum((DESIGN[:, 1] + DESIGN[:, 2] - level) ** 2)


SOUND = [
    (mean_log_loss, [0.0] * 4),
    (logit_on_salaries, [0.0] * 3),
    (textbook_probit, [0.0] * 4),
    (adoption_curve, [1.0, 0.05, 1950.0]),
    (overdispersed_counts, [0.0] * 3),
    (mixture_of_densities, [-1.0, 1.0, 0.0, 0.0, 0.0]),
    (random_intercepts, [0.0] * 22),
    (median_regression, [0.0] * 3),
    (interpolated_table, [0.1]),
    (newton_to_a_tolerance, [5.0]),
    (extremes_by_log1p, [3.0, 0.0, 0.1]),
    (scale_by_logaddexp, [1.0]),
    (box_cox_with_a_series, [1.0, 0.0, 0.0]),
    (bisection_and_a_newton_step, [5.0]),
]
FAULTY = [
    (scale_by_a_naive_softplus, [1.0], "tail-precision"),
    (guard_that_only_draws_pass, [1.0], "masked-nan"),
    (guard_among_many_parameters, [1.0] + [0.0] * 20, "masked-nan"),
    (naive_box_cox, [1.0, 0.0, 0.0], "tail-precision"),
    (box_cox_with_a_flat_case, [1.0, 0.0, 0.0], "kink"),
    (extremes_by_a_power, [3.0, 0.0, 0.1], "tail-precision"),
    (short_bisection, [5.0], "staircase"),
    (nearest_entry_of_a_table, [0.3], "staircase"),
    (rounded_rate, [0.0], "staircase"),
    (change_point, [0.2, 1.0], "staircase"),
]
