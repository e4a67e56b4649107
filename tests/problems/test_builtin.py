import subprocess
import sys

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, huber, softmax

from adbench.errors import InputError
from adbench.problems import Catalog

CATALOG = Catalog()


def parts(id, **sizes):
    problem = CATALOG[id].build(**sizes)
    return problem(problem.x0), problem.layout.unflatten(problem.x0), problem.data


@pytest.mark.parametrize("id", CATALOG)
def test_each_builds_repeatably_at_its_default_and_smallest_sizes(id):
    entry = CATALOG[id]
    for sizes in ({}, {name: size.low for name, size in entry.sizes.items()}):
        first, second = entry.build(**sizes), entry.build(**sizes)
        assert first.name == id
        assert np.isfinite(first(first.x0)).all()
        np.testing.assert_array_equal(first(first.x0), second(second.x0))


def test_listing_imports_no_model_and_no_scipy():
    code = (
        "import sys, adbench.problems as p; p.catalog();"
        "sys.exit(any(m in sys.modules for m in ('scipy', 'pandas', 'adbench.problems.loglik')))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_loglik_is_a_bernoulli_likelihood():
    value, beta, data = parts("loglik")
    assert data["X"].shape == (1000, 10)
    assert value == pytest.approx(stats.bernoulli.logpmf(data["y"], expit(data["X"] @ beta)).sum())


def test_gaussian_process_is_a_multivariate_normal():
    value, p, data = parts("gaussian-process", rows=6)
    amplitude, length, noise = np.exp(list(p.values()))
    distance = data["t"][:, None] - data["t"]
    covariance = amplitude**2 * np.exp(-0.5 * (distance / length) ** 2) + noise**2 * np.eye(6)
    expected = stats.multivariate_normal.logpdf(data["y"], cov=covariance) + 3 * np.log(2 * np.pi)
    assert value == pytest.approx(expected)


def test_hmm_sums_over_every_path():
    value, p, data = parts("hmm", steps=4, states=3)
    transition = softmax(p["transition"], axis=1)
    paths = np.array(list(np.ndindex(3, 3, 3, 3)))
    emission = stats.norm.pdf(data["y"], p["mean"][paths], np.exp(p["log_scale"])).prod(axis=1)
    assert value == pytest.approx(np.log(emission @ transition[paths[:, :-1], paths[:, 1:]].prod(axis=1) / 3))


def test_robust_regression_takes_both_arms_of_the_huber_loss():
    value, beta, data = parts("robust-regression")
    residuals = data["y"] - data["X"] @ beta
    assert 0.1 < np.mean(abs(residuals) > 1.345) < 0.9
    assert value == pytest.approx(-huber(1.345, residuals).sum())


def test_per_sample_has_a_term_per_sample_and_logits_of_its_input():
    problem, logits = CATALOG["per-sample"].build(), CATALOG["per-sample-logits"].build()
    np.testing.assert_array_equal(logits.x0.reshape(16, 10), problem.data["X"])
    chosen = softmax(logits(logits.x0), axis=1)[np.arange(16), problem.data["y"]]
    np.testing.assert_allclose(problem.terms(problem.x0), np.log(chosen))


def test_limits_admit_many_rows_or_many_parameters_but_not_both():
    entry = CATALOG["loglik"]
    assert entry.resolve({"rows": 1e6}) == {"rows": 1_000_000, "dim": 10}
    assert entry.resolve({"dim": 10_000}) == {"rows": 1000, "dim": 10_000}
    with pytest.raises(InputError, match="rows × dim"):
        entry.build(rows=1_000_000, dim=10_000)


@pytest.mark.parametrize("value", [0, 2.5, True, "3", None, float("nan"), 10**400], ids=range(7))
def test_bad_sizes_are_refused_with_the_limits(value):
    with pytest.raises(InputError, match="whole number from 1 to 100,000 for dim"):
        CATALOG["loglik"].build(dim=value)


def test_unknown_names_list_the_valid_ones():
    with pytest.raises(InputError, match="rows, dim"):
        CATALOG["loglik"].build(columns=3)
    with pytest.raises(InputError, match="loglik, varying-intercepts"):
        CATALOG.require("logit")
