import numpy as np
import pytest

from adbench.timing import estimates


def rounds(values):
    return dict(enumerate(values))


@pytest.mark.parametrize("count", [3, 6, 10, 25])
def test_a_ratios_interval_covers_the_truth_19_times_in_20(count):
    rng = np.random.default_rng(count)
    covered = 0
    for _ in range(600):
        drift = rng.lognormal(0, 0.4, count)
        top, bottom = (size * drift * rng.lognormal(0, 0.05, count) for size in (3.0, 2.0))
        found = estimates.ratio(rounds(top), rounds(bottom))
        covered += found.low <= 1.5 <= found.high
    assert covered / 600 >= 0.93


def test_drift_cancels_in_a_ratio():
    drift = np.linspace(1, 1.8, 12)
    found = estimates.ratio(rounds(1.2 * drift), rounds(drift))
    assert (found.low, found.high) == pytest.approx((1.2, 1.2))
    assert not found.is_tie


def test_a_times_interval_covers_what_other_runs_measure():
    """Each run has its own offset, and wanders: an interval from the samples' scatter alone would miss."""
    rng = np.random.default_rng(0)
    covered = 0
    for _ in range(300):
        wander = np.cumsum(rng.normal(0, 0.015, 12))
        samples = np.exp(rng.normal(0, 0.03) + wander + rng.normal(0, 0.01, 12))
        found = estimates.times({"a": rounds(samples)})["a"]
        covered += found.low <= 1 <= found.high
    assert covered / 300 >= 0.93


def test_times_keep_the_ratio_that_the_rounds_showed_on_a_machine_with_two_speeds():
    a = [1.0] * 5 + [1.0] + [1.8] * 5
    b = [2.0] * 5 + [3.6] + [3.6] * 5
    assert np.median(b) / np.median(a) == 3.6
    found = estimates.times({"a": rounds(a), "b": rounds(b)})
    assert found["b"].middle / found["a"].middle == pytest.approx(2)
    assert found["a"].low <= np.median(a) and np.median(b) <= found["b"].high


def test_one_sample_has_a_wide_interval():
    found = estimates.times({"a": {0: 3.0}})["a"]
    assert found.middle == pytest.approx(3) and found.low < 1.6 and found.high > 5.9


def rank(**costs):
    return estimates.ranks(costs, lambda a, b: abs(np.log(costs[a] / costs[b])) < np.log(1.1))


def test_ties_share_a_rank():
    assert rank(a=1, b=1.02, c=2, d=5, e=5.1) == {"a": 1, "b": 1, "c": 3, "d": 4, "e": 4}


def test_a_chain_of_ties_is_cut_at_its_widest_gap():
    assert rank(a=1, b=1.09, twin=1.11) == {"a": 1, "b": 2, "twin": 2}
