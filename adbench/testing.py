"""Check gradients in your own tests."""

from collections.abc import Sequence
from typing import Any

from adbench.comparison.pipeline import check
from adbench.problem.definition import Problem
from adbench.tables.result import Result

__all__ = ["assert_gradients"]


def assert_gradients(problem: Problem, backends: str | Sequence[str] = "all", **settings: Any) -> Result:
    """Raise `AssertionError`, with each fault's cause, line and fix, where `adbench check` would exit with 1.

    That is, unless some backend is correct and none is wrong or failed. A backend that is named must be
    installed. The other keywords are those of `adbench.check`, such as `points` and `operators`.
    """
    __tracebackhide__ = True  # pytest shows the caller's line and not this one
    result = check(problem, backends, **settings)
    if result.exit_status == 0:
        return result
    rows = result.summary[result.summary["verdict"] != "correct"]
    faults = (
        f"{row.backend} ({row.operator}) is {row.verdict}{f' [{row.cause}]' if row.cause else ''}: "
        f"{row.detail}"
        for row in rows.itertuples()
    )
    raise AssertionError("\n\n".join([f"The derivatives of {problem.name} are not verified.", *faults]))
