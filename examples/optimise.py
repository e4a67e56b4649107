"""Fit a logistic regression with SciPy, on the fastest correct backend.

python optimise.py [BACKEND,...]
"""

import sys

import numpy as np
from scipy.optimize import minimize

import adbench


def negative_loglik(beta, data):
    log_odds = data["X"] @ beta
    return np.sum(np.logaddexp(0.0, log_odds)) - data["y"] @ log_odds


def main(backends="all", **options):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 3))
    y = (X @ [1.0, -2.0, 0.5] + rng.logistic(size=2000) > 0).astype(float)
    problem = adbench.LogDensity(negative_loglik, {"X": X, "y": y}, dim=3)

    with adbench.fastest(problem, backends, **options) as objective:
        fit = minimize(objective, problem.x0, jac=True)
    print(f"{objective.backend} found {fit.x.round(2)} in {fit.nfev} calls")
    return fit


if __name__ == "__main__":
    main(*sys.argv[1:])
