import pytest

from adbench.errors import InputError
from adbench.reports.diff import diff as changes_between
from tests.reports.samples import result, row

UPGRADED = {"versions": {"lib": "2.0"}}


def diff(before, after, environment=None, **options):
    return changes_between(result(before), result(after, environment=environment), **options)


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [
        ("correct", "correct", 0),
        ("correct", "wrong", 1),
        ("correct", "unverified", 1),
        ("correct", "unavailable", 1),
        ("unsupported", "failed", 1),
        ("wrong", "wrong", 0),
        ("wrong", "correct", 0),
    ],
)
def test_only_a_verdict_that_got_worse_fails(before, after, status):
    found = diff([row("a", verdict=before)], [row("a", verdict=after)])
    assert found.exit_status == status
    assert (f"a went from {before} to {after}" in found.answer) == (before != after)


@pytest.mark.parametrize(
    ("seconds", "spread", "time"),
    [(1.5, 0.03, "slower"), (0.5, 0.03, "faster"), (1.5, 0.4, "same"), (1.08, 0.01, "same")],
)
def test_a_change_in_time_must_be_both_sure_and_large(seconds, spread, time):
    found = diff([row("a", 1.0, spread=spread)], [row("a", seconds, spread=spread)], UPGRADED)
    assert (found.rows[0].time, found.exit_status) == (time, time == "slower")
    assert found.environment == {"versions.lib": ("1.0", "2.0")}


def test_the_threshold_can_be_raised():
    assert diff([row("a", 1.0)], [row("a", 1.5)], UPGRADED, threshold=0.6).exit_status == 0


def test_the_very_same_work_may_drift_but_only_so_far():
    drifted = diff([row("a", 1.0)], [row("a", 1.7)])
    assert drifted.exit_status == 0
    assert "drift" in drifted.warnings[0]
    assert diff([row("a", 1.0)], [row("a", 3.0)]).answer == "1 regression: a is 3.00× slower."


def test_another_processor_is_warned_of_and_only_verdicts_count():
    other = {"machine": {"cpu": "B", "cores": 2}}
    found = diff([row("a", 1.0)], [row("a", 3.0)], other)
    assert found.exit_status == 0
    assert found.warnings[0].startswith("The machines differ in cpu")
    assert diff([row("a", 1.0)], [row("a", 1.0, "wrong")], other).exit_status == 1


def test_another_host_of_the_same_kind_is_warned_of_and_times_count():
    found = diff([row("a", 1.0)], [row("a", 3.0)], {"machine": {"cpu": "A", "cores": 2, "host": "b"}})
    assert found.exit_status == 1
    assert found.warnings[0].startswith("The machines differ in host")


def test_a_fix_that_costs_time_and_a_row_left_out_are_no_regressions():
    assert diff([row("a", 1.0, "wrong"), row("b", 1.0)], [row("a", 9.0)]).exit_status == 0


def test_runs_with_nothing_in_common_are_refused():
    with pytest.raises(InputError, match="nothing to compare"):
        diff([row("a")], [row("b")])
