"""Made-up results, for testing what is built on top of a run."""

import numpy as np
import pandas as pd

from adbench.tables.columns import COLUMNS
from adbench.tables.result import Result

HOSTILE = '=1+1 <script>alert("x")</script> [bold red]$\\frac{$ \x1b[2J | `a` 模型'


def frame(name, rows):
    blank = {str: "", float: np.nan, bool: False, int: 0}
    columns = COLUMNS[name]
    filled = [{column: row.get(column, blank[kind]) for column, kind in columns.items()} for row in rows]
    return pd.DataFrame(filled, columns=list(columns)).astype(columns)


def row(backend, seconds=np.nan, verdict="correct", rank=np.nan, spread=0.03, **more):
    figures = {
        "seconds": seconds,
        "seconds_low": seconds * (1 - spread),
        "seconds_high": seconds * (1 + spread),
    }
    if verdict in ("correct", "wrong", "unverified"):
        figures |= {"prepare_seconds": 0.5, "primal_seconds": seconds / 3, "max_error": 3e-14}
    names = {"problem": "model", "backend": backend, "operator": "gradient", "verdict": verdict}
    return names | figures | {"rank": rank} | more


def result(rows, checks=(), environment=None, **run):
    points = [
        {"point": point, "kind": "given", "status": "checked", "component": f"x[{index}]", "value": value}
        for point, values in (("x0", (0.5, 0.25)), ("far", (-3.0, 0.1)))
        for index, value in enumerate(values)
    ]
    about = {
        "id": "20260101-000000-abcdef",
        "created": "2026-01-01T00:00:00+00:00",
        "problem": "model",
        "dim": 2,
        "command": "compare",
        "settings": {"calls": None, "threads": 1, "seed": 0},
        "named": [],
        "notes": [],
        "answer": "The answer.",
        "source_hash": "s",
        "data_hash": "d",
        "elapsed_seconds": 12.0,
    }
    default = {"versions": {"lib": "1.0"}, "machine": {"cpu": "A", "cores": 2}, "seed": 0, "threads": 1}
    return Result(
        about | run,
        frame("summary", rows),
        frame("checks", checks),
        frame("differences", []),
        frame("timings", []),
        frame("points", points),
        default | (environment or {}),
        {"runtime": "def f(x, data):\n    return x[0] < 1\n"},
        {"model.py:7": "    if abs(r) < 1:"},
    )


def check(backend, point, result, reference, verdict="correct", component="x[0]"):
    names = {"backend": backend, "operator": "gradient", "point": point, "component": component}
    figures = {"result": result, "reference": reference, "error": abs(result - reference), "tolerance": 1e-8}
    return names | figures | {"verdict": verdict}


def mixed(**run):
    """The fastest row is wrong, two correct ones tie, and one is missing."""
    fix = "Use np.where."
    fault = {"cause": "frozen-branch", "file": "model.py", "line": 7, "point": "far", "fix": fix}
    rows = [
        row("forwarddiff", 44e-6, rank=2, prepare_seconds=1.4, peak_memory_bytes=2.5e7),
        row("reversediff", 45e-6, rank=2, prepare_seconds=2.2, peak_memory_bytes=3e7),
        row(
            "reversediff-compiled",
            11e-6,
            "wrong",
            1,
            detail=f"It replays model.py:7 (`if abs(r) < 1:`). Fix: {fix}",
            **fault,
        ),
        row("torch", 176e-6, rank=4, prepare_seconds=0.01, peak_memory_bytes=0),
        row("jax", verdict="unavailable", detail="Install it."),
    ]
    checks = [
        check("forwarddiff", "x0", 1.0, 1.0),
        check("forwarddiff", "far", 1 + 2e-13, 1.0),
        check("reversediff-compiled", "x0", 1.0, 1.0),
        check("reversediff-compiled", "far", 3.0, 1.0, "wrong"),
    ]
    return result(rows, checks, **run)
