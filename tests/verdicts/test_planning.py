"""The points of a plan, the check of the translation, and backends that do not simply answer."""

import dataclasses
import threading

import numpy as np
import pytest

import adbench
from adbench import verdicts
from adbench.errors import BackendError, CancelledError, InputError, TranslationError
from adbench.frontends.numpy.recording import capture
from adbench.frontends.registry import translate
from adbench.reference import work


def plan_for(problem, program=None, **settings):
    translation = translate(problem)
    translation = dataclasses.replace(translation, program=program or translation.program)
    return verdicts.plan(problem, {"gradient": translation}, ["gradient"], **settings)


def points(plan):
    found = {}
    for row in plan.points_table():
        found.setdefault((row["point"], row["status"]), []).append(row["value"])
    return found


def gamma(x, data):
    return 3 * np.log(x[0]) - x[0] - x[1] ** 2


def test_probes_are_seeded_and_include_the_special_points():
    problem = adbench.LogDensity(lambda x, data: -x @ x, x0=[0.2, 0.6])
    found = points(plan_for(problem))
    assert found["x0", "checked"] == [0.2, 0.6]
    assert [found[name, "checked"] for name in ("zeros", "ones", "ties")] == [[0, 0], [1, 1], [0.4, 0.4]]
    assert found != points(plan_for(problem, seed=1)) and found == points(plan_for(problem))


def test_points_outside_the_support_are_counted_and_never_timed(judged):
    problem = adbench.LogDensity(gamma, x0=[-1.0, 0.5])
    plan = plan_for(problem)
    assert ("x0", "outside the support") in points(plan)
    assert np.isfinite(problem(plan.timing_point))
    found = judged(problem, None, lambda x: np.array([3 / x[0] - 1, -2 * x[1]]), probes=True)
    assert found.verdict == "correct" and "outside the support" in found.checked
    assert plan_for(problem, points=[[-2.0, 0.0]]).timing_point is None
    nothing = judged(problem, [-2.0, 0.0], lambda x: x)
    assert (nothing.verdict, nothing.cause) == ("unverified", "outside-support")


def test_a_probe_where_a_loop_never_ends_is_left_out():
    def f(x, data):
        t = x[0]
        while t < 10:
            t = 2 * t
        return t

    assert min(min(x) for x in points(plan_for(adbench.LogDensity(f, x0=[0.7]))).values()) > 0


def test_a_threshold_is_solved_for_among_many_parameters():
    def f(x, data):
        if x[137] - x[20] > 1e4:
            return x[0]
        return -x @ x

    x = points(plan_for(adbench.LogDensity(f, dim=200)))["branch", "checked"]
    assert x[137] - x[20] > 1e4


def test_no_point_is_solved_for_where_the_function_overflows():
    def f(x, data):
        return np.where(1 / (1 + np.exp(x[0])) > 0, -(x[0] ** 2), 0.0)

    assert max(x[0] for x in points(plan_for(adbench.LogDensity(f, dim=1))).values()) < 709


def test_a_nan_result_is_infinitely_far_out(judged):
    assert judged(gamma, [1.0, 0.5], lambda x: np.array([2.0, np.nan])).max_error == np.inf


def test_a_branch_that_was_never_crossed_is_noted():
    def f(x, data):
        return x[0] if np.sin(x[0]) > 2 else -x[0]

    [note] = plan_for(adbench.LogDensity(f, dim=1)).notes
    assert "Only one arm" in note


def test_a_program_that_is_not_the_function_is_our_fault():
    problem = adbench.LogDensity(gamma, x0=[1.0, 0.5])
    other = adbench.LogDensity(
        lambda x, data: gamma(x, data) + 1e-6 * np.maximum(x[1] - 0.6, 0), x0=[1.0, 0.5]
    )
    plan_for(problem, capture(other), points=[[1.0, 0.5]])
    with pytest.raises(TranslationError, match="No backend is to blame"):
        plan_for(problem, capture(other))


def test_float32_data_is_named_and_not_taken_for_our_fault():
    data = {"y": np.linspace(0, 9, 50, dtype=np.float32)}
    with pytest.raises(InputError, match=r"float32.*astype\(float\)"):
        plan_for(adbench.LogDensity(lambda x, data: np.sum(np.exp(float(x[0]) * data["y"])), data, dim=1))


def test_too_much_work_is_unverified(judged, monkeypatch):
    monkeypatch.setattr(work.Work, "is_too_much", True)
    found = judged(gamma, [1.0, 0.5], lambda x: np.array([3 / x[0] - 1, -2 * x[1]]))
    assert (found.verdict, found.cause) == ("unverified", "too-large")


def test_a_plan_can_be_cancelled():
    cancel = threading.Event()
    cancel.set()
    with pytest.raises(CancelledError):
        plan_for(adbench.LogDensity(gamma, x0=[1.0, 0.25]), cancel=cancel)


class OutOfTime(BackendError):
    verdict = "unverified"


@pytest.mark.parametrize(
    ("factor", "error", "verdict"),
    [(2, OutOfTime("Cut off.", "budget"), "unverified"), (2.001, BackendError("Crashed.", "crash"), "wrong")],
)
def test_a_check_that_is_cut_off_keeps_what_it_found(judged, factor, error, verdict):
    answers = iter([factor] * 2)

    def gradient(x):
        if (slope := next(answers, None)) is None:
            raise error
        return slope * x

    found = judged(lambda x, data: x @ x, [0.3], gradient, probes=True)
    assert found.verdict == verdict and len(found.results) == 2


def test_a_result_of_the_wrong_shape_never_passes(judged):
    found = judged(lambda x, data: np.sum(x), [0.3, 0.4], lambda x: np.ones(1))
    assert found.verdict == "failed" and "shape" in found.detail


def test_a_converging_loop_does_not_excuse_a_fault(judged):
    def root(x, data):
        guess = 3.0
        while abs(guess * guess - x[0]) > 1e-14:
            guess = 0.5 * (guess + x[0] / guess)
        return guess

    for x in (2.0, 4.0, 6.25):
        assert judged(root, [x], lambda x: 0.5 / np.sqrt(x)).verdict == "correct"
        assert judged(root, [x], lambda x: 0.6 / np.sqrt(x)).verdict == "wrong"
