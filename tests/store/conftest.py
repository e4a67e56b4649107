import math

import pandas as pd
import pytest

from adbench.store import Store
from adbench.tables.columns import COLUMNS
from adbench.tables.result import Result, new_run_id

BLANK = {str: "", float: math.nan, int: 0, bool: False}
AWKWARD_NUMBERS = [math.nan, math.inf, -math.inf, -0.0, 5e-324, 0.1 + 0.2, 1.7976931348623157e308, 3.0]


def table(name, *rows):
    kinds = COLUMNS[name]
    filled = [{column: row.get(column, BLANK[kind]) for column, kind in kinds.items()} for row in rows]
    return pd.DataFrame(filled, columns=list(kinds)).astype(kinds)


def make_result(run_id=None, problem="toy", checks=1):
    row = {"problem": problem, "operator": "gradient"}
    where = {"backend": "jax", "operator": "gradient"}
    times = {"seconds": 2e-5, "seconds_low": 1e-5, "seconds_high": 3e-5, "prepare_seconds": 0.5, "rank": 1}
    return Result(
        run={
            "id": run_id or new_run_id(),
            "created": "2026-01-05T09:30:00+00:00",
            "problem": problem,
            "dim": 1,
            "command": "compare",
            "settings": {"backends": "all", "calls": None},
            "named": [],
            "notes": ["σ was '); DROP TABLE runs; --"],
            "answer": "jax is the only correct backend.",
            "source_hash": "ab",
            "data_hash": "cd",
            "elapsed_seconds": 1.5,
        },
        summary=table(
            "summary",
            row | times | {"backend": "jax", "verdict": "correct", "max_error": 0.0},
            row | {"backend": "torch", "verdict": "wrong", "max_error": math.inf, "isolated": True},
            row | {"backend": "forwarddiff", "verdict": "unavailable", "detail": "007"},
        ),
        checks=table(
            "checks",
            *(
                where | {"point": "x0", "component": f"x[{index}]", "result": number, "verdict": "correct"}
                for index, number in enumerate(AWKWARD_NUMBERS * checks)
            ),
        ),
        differences=table("differences"),
        timings=table("timings", where | {"round": 1, "calls": 2**40, "seconds": 2e-5}),
        points=table(
            "points", {"point": "x0", "kind": "x0", "status": "checked", "component": "x[0]", "value": 1}
        ),
        environment={"versions": {"jax": "0.10.2"}, "machine": {"cpu": "any"}, "seed": 0, "threads": 1},
        code={"jax": "def toy(x, data):\n    return x[0]\n"},
        excerpts={"model.py:3": "return x[0]"},
    )


@pytest.fixture(name="make_result")
def make_result_fixture():
    return make_result


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "out")


@pytest.fixture
def plain_report(monkeypatch):
    """Skip the plots, which are most of the time that a save takes."""
    monkeypatch.setattr("adbench.reports.html.render", lambda result: "<p>report</p>")


@pytest.fixture
def assert_same():
    def check(found, expected):
        for name in ("run", "environment", "code", "excerpts"):
            assert getattr(found, name) == getattr(expected, name)
        for name in COLUMNS:
            pd.testing.assert_frame_equal(getattr(found, name), getattr(expected, name), check_exact=True)

    return check
