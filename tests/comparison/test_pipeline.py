import json
import os
import threading
import time

import numpy as np
import pytest

import adbench
from adbench.backends import pool as pool_module
from adbench.backends import registry
from adbench.comparison import pipeline
from adbench.comparison.settings import Settings
from adbench.errors import CancelledError, InputError, UnavailableError
from adbench.tables.columns import COLUMNS
from adbench.workers import machine

DATA = {"y": np.array([0.3, -1.2, 2.0])}


def waves(x, data):
    return np.sum(np.sin(x * data["y"]))


def right(x, data):
    return data["y"] * np.cos(x * data["y"])


def problem_with(gradient=right):
    return adbench.LogDensity(waves, DATA, dim=3, gradient=gradient)


def rows(result):
    return {row.backend: row for row in result.summary.itertuples()}


@pytest.fixture(scope="module")
def compared(pool):
    messages = []
    problem = problem_with(lambda x, data: right(x, data) * (1 + 1e-6))
    return adbench.compare(problem, "jax,gradient,jax", pool=pool, progress=messages.append), messages


def test_a_comparison_fills_every_table(compared):
    result, messages = compared
    for name, columns in COLUMNS.items():
        assert list(getattr(result, name)) == list(columns) and len(getattr(result, name))
    summary = result.summary
    assert list(summary["backend"]) == ["jax", "gradient", "jax#2"]
    assert list(summary["verdict"]) == ["correct", "wrong", "correct"]
    assert summary["seconds"].between(summary["seconds_low"], summary["seconds_high"]).all()
    measured = ["seconds", "primal_seconds", "prepare_seconds", "startup_seconds", "rank"]
    assert (summary[measured] > 0).all(axis=None) and (summary["peak_memory_bytes"] >= 0).all()
    assert set(result.checks["point"]) <= set(result.points["point"])
    assert result.timings.groupby("backend").size().min() >= 10
    largest = result.differences.groupby(["backend", "other_backend"])["max_error"].max()
    assert largest["jax", "jax#2"] == 0 and 1e-7 < largest["jax", "gradient"] < 1e-5
    assert "jax" in result.environment["versions"] and "sin" in result.code["jax"]
    assert json.loads(json.dumps([result.run, result.environment], allow_nan=False))
    assert "Timing the gradient" in messages


def test_a_wrong_backend_is_timed_but_not_recommended(compared):
    result, _ = compared
    recommended = result.answer.partition("fastest correct")[0]
    assert "jax" in recommended and "gradient" not in recommended
    assert result.exit_status == 0
    assert "<table" in result._repr_html_() and repr(result).endswith(result.answer)


def test_a_check_times_nothing_and_fails_on_a_wrong_row(pool):
    problem = problem_with(lambda x, data: -right(x, data))
    result = adbench.check(problem, ["jax", "gradient"], points=[[1, 2, 3]], pool=pool)
    assert result.timings.empty and result.summary["seconds"].isna().all()
    assert list(result.points["value"]) == [1, 2, 3]
    assert (result.answer, result.exit_status) == ("jax is correct; gradient is wrong.", 1)


@pytest.mark.parametrize("calls_before_crash", [0, 2, 200], ids=["prepared", "checked", "timed"])
def test_a_crash_spares_the_other_backend_of_the_same_worker(pool, tmp_path, request, calls_before_crash):
    crashed, count = tmp_path / "crashed", [0]

    def crashes_once(x, data):
        count[0] += 1
        if count[0] > calls_before_crash and not os.path.exists(crashed):
            crashed.touch()
            os.abort()
        return right(x, data)

    points = [[1, 2, k] for k in range(5)]
    result = adbench.compare(problem_with(crashes_once), ["gradient"] * 2, points=points, pool=pool)
    spared, failed = result.summary.sort_values("verdict").itertuples()
    assert (failed.verdict, failed.cause) == ("failed", "crash") and np.isnan(failed.seconds)
    assert "SIGABRT" in failed.detail and request.node.callspec.id in failed.detail
    assert spared.verdict == "correct" and spared.seconds > 0


def test_a_slow_backend_is_cut_off_by_its_budget_and_still_timed(pool):
    problem = problem_with(lambda x, data: time.sleep(0.3) or right(x, data))
    result = adbench.compare(
        problem, "gradient", points=[[1, 2, k] for k in range(9)], timeout=1.5, pool=pool
    )
    row = rows(result)["gradient"]
    assert (row.verdict, row.cause) == ("unverified", "budget") and "--timeout" in row.detail
    assert row.seconds >= 0.29 and "time budget" in row.note
    assert result.exit_status == 1


def test_notes_say_what_preparation_gained_from_and_cold_gains_from_nothing(pool):
    options = {"points": [[1, 2, 3]], "pool": pool}
    adbench.check(problem_with(), "gradient", **options)
    assert "warm process" in rows(adbench.check(problem_with(), "gradient", **options))["gradient"].note
    shared = rows(adbench.check(problem_with(), "gradient,gradient", points=[[1, 2, 3]]))
    assert "after gradient in one process" in shared["gradient#2"].note
    cold = adbench.check(problem_with(), "gradient,gradient", cold=True, **options).summary
    assert not cold["note"].str.contains("process").any() and cold["startup_seconds"].nunique() == 2


def test_each_operator_has_its_rows_and_its_answer(pool):
    problem = adbench.Function(lambda x, data: np.sin(x * data["y"]), DATA, dim=3)
    result = adbench.check(problem, "jax", operators="vjp,hvp", points=[[1, 2, 3]], pool=pool)
    assert result.answer.splitlines() == ["vjp: jax is correct.", "hvp: jax is correct."]


def test_native_code_alone_leaves_the_other_runtimes_unsupported_and_unstarted(pool):
    messages = []
    problem = adbench.LogDensity(native={"jax": lambda x, data: (x**3).sum() if x[0] > 0 else x[1]}, dim=2)
    result = adbench.check(problem, points=[[1, 2]], pool=pool, progress=messages.append)
    assert list(result.summary["verdict"]) == ["unsupported"] * 4 + ["correct"]
    assert "A Python `if`" in result.summary["detail"][0]
    assert {message for message in messages if message.startswith("Starting")} <= {"Starting jax"}
    assert result.exit_status == 0


def test_a_backend_that_is_named_must_be_available(pool, monkeypatch):
    def missing(*_):
        raise UnavailableError("Install it.")

    for runtime in registry.runtimes():
        if runtime.backends:
            monkeypatch.setattr(type(runtime), "environment", missing)
    options = {"points": [[1, 2, 3]], "threads": 3}
    result = adbench.check(problem_with(), **options)
    assert list(result.summary["verdict"]) == ["unavailable"] * 5 + ["correct"]
    assert rows(result)["torch"].detail == "Install it." and result.exit_status == 0
    assert adbench.check(problem_with(), "torch,gradient", **options).exit_status == 1


def test_nothing_is_timed_where_the_density_is_not_finite(pool):
    problem = adbench.LogDensity(lambda x, data: np.log(x[0]), dim=1, gradient=lambda x, data: 1 / x)
    result = adbench.compare(problem, "gradient", points=[[-1.0]], pool=pool)
    assert result.summary["verdict"][0] == "unverified" and result.exit_status == 1
    assert result.timings.empty == any("Nothing was timed" in note for note in result.run["notes"])


def test_cancelling_stops_a_hung_backend_and_frees_the_machine(pool, tmp_path, monkeypatch):
    monkeypatch.setenv(machine.LOCK_VARIABLE, str(tmp_path / "lock"))
    cancel = threading.Event()

    def progress(message):
        if message.startswith("Preparing"):
            threading.Timer(0.3, cancel.set).start()

    hung = problem_with(lambda x, data: time.sleep(600))
    with pytest.raises(CancelledError):
        pipeline.run(hung, Settings("gradient", timeout=600), pool=pool, progress=progress, cancel=cancel)
    with machine.alone(pytest.fail):
        pass
    assert adbench.check(problem_with(), "gradient", pool=pool).exit_status == 0


@pytest.mark.parametrize(
    ("problem", "settings", "words"),
    [
        (waves, {}, "LogDensity"),
        (problem_with(), {"backend": "jax"}, "Unknown setting 'backend'"),
        (problem_with(), {"operators": "grad"}, "Unknown operator 'grad'.*gradient"),
        (problem_with(), {"operators": "per-sample"}, "pointwise=True"),
        (problem_with(), {"points": [1.0, 2.0, 3.0]}, r"points=\[x\]"),
        (problem_with(), {"points": [[1.0, 2.0]]}, "Point 1 has 2 numbers, but needs 3"),
        (problem_with(), {"points": [[1.0, np.nan, 2.0]]}, r"x\[1\] is nan"),
        (problem_with(), {"points": []}, "empty"),
        (problem_with(), {"threads": 0}, "threads"),
        (problem_with(), {"timeout": float("nan")}, "timeout"),
        (problem_with(), {"calls": 1.5}, "calls"),
        (problem_with(), {"seed": -1}, "seed"),
        (adbench.LogDensity(lambda x, data: x**2, dim=3), {}, r"shape \(3,\)"),
        (adbench.LogDensity(lambda x, data: x[5], dim=3), {}, "out of bounds"),
    ],
)
def test_bad_input_is_refused_before_any_runtime_starts(monkeypatch, problem, settings, words):
    monkeypatch.setattr(pool_module, "Worker", lambda *_: pytest.fail("a worker started"))
    with pytest.raises(InputError, match=words):
        adbench.compare(problem, "jax", **settings)


@pytest.mark.skipif(len(machine.cores()) < 2, reason="pinning needs Linux and two cores")
def test_workers_are_timed_on_one_core_and_all_are_free_afterwards(pool, tmp_path):
    def gradient(x, data):
        (tmp_path / str(len(os.sched_getaffinity(0)))).touch()
        return right(x, data)

    def progress(message):
        if message.startswith("Timing"):
            for file in tmp_path.iterdir():
                file.unlink()

    before = machine.cores()
    adbench.compare(problem_with(gradient), "jax,gradient", points=[[1, 2, 3]], pool=pool, progress=progress)
    assert [file.name for file in tmp_path.iterdir()] == ["1"]
    assert machine.cores() == before
    assert all(sorted(os.sched_getaffinity(worker.pid)) == before for worker in pool._workers if worker.alive)
