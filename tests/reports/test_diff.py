import pytest

from adbench.errors import InputError
from adbench.reports import plots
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


def paired(seconds, spread=0.03):
    """Rows a, b and so on, with their ratios to the fastest."""
    ratios = [each / min(seconds) for each in seconds]
    ends = {"relative": 1, "relative_low": 1 - spread / 2, "relative_high": 1 + spread / 2}
    return [
        row(name, each, spread=spread, **{column: ratio * end for column, end in ends.items()})
        for name, each, ratio in zip("abcd", seconds, ratios)
    ]


@pytest.mark.parametrize(
    ("seconds", "spread", "time"),
    [(1.5, 0.03, "slower"), (0.6, 0.03, "faster"), (1.5, 0.4, "same"), (1.08, 0.01, "same")],
)
@pytest.mark.parametrize("older", [False, True])
def test_a_change_in_time_must_be_both_sure_and_large(seconds, spread, time, older):
    before = [row(name, each, spread=spread) for name, each in zip("abc", (1, 2, 3))]
    found = diff(before if older else paired([1, 2, 3], spread), paired([seconds, 2, 3], spread), UPGRADED)
    assert ([each.time for each in found.rows], found.exit_status) == (
        [time, "same", "same"],
        time == "slower",
    )
    assert found.environment == {"versions.lib": ("1.0", "2.0")}


@pytest.mark.parametrize(
    ("after", "slower"),
    [
        ([1.95, 3.9, 5.85], ""),  # the machine alone
        ([1.9], ""),
        ([1.5, 2], ""),  # or b got faster on a slower machine
        ([1.5, 1.5, 4.5], ""),
        ([1.5, 4.5, 4.5], "b"),
        ([2.5], "a"),
        ([3, 6, 9], "abc"),
    ],
)
def test_the_machines_drift_is_no_regression_even_after_an_upgrade(after, slower):
    found = diff(paired([1, 2, 3][: len(after)], 0.005), paired(after, 0.005), UPGRADED)
    assert "".join(each.backend for each in found.rows if each.regression) == slower


def test_the_threshold_can_be_raised():
    assert diff(paired([1, 2, 3]), paired([1.5, 2, 3]), UPGRADED, threshold=0.6).exit_status == 0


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


def test_a_backend_has_one_colour_whatever_its_company():
    few = plots.styles(["jax", "forwarddiff:chunk=2"])
    many = plots.styles(
        ["torch", "forwarddiff", "forwarddiff:chunk=2", "forwarddiff:chunk=8", "jax", "jax#2"]
    )
    assert few.items() <= many.items() and len({colour for colour, _ in many.values()}) == len(many)
