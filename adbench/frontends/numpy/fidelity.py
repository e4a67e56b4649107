"""The user's function in plain NumPy, which every captured program is held against."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from adbench.errors import InputError, TimedOutError, UserCodeError
from adbench.frontends.numpy.snapshot import CHANGES_DATA
from adbench.frontends.origin import located, raised_at, refusal
from adbench.problem.definition import LogDensity, Problem
from adbench.workers import deadline


def run_plain(problem: Problem, x: np.ndarray) -> np.ndarray:
    """What the function returns at x. Its own errors are raised as the user's, with their line."""
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings(), within_timeout(problem):
            warnings.simplefilter("ignore")
            returned = problem.terms(x)
    except TimedOutError:
        raise
    except (Exception, SystemExit) as error:
        raise as_users_error(problem, error) from error
    return _as_numbers(problem, returned)


@contextmanager
def within_timeout(problem: Problem) -> Iterator[None]:
    """Around one run of the user's function, plain or on tracers."""
    try:
        with deadline.enforced():
            yield
    except deadline.Overtime as overtime:
        message = (
            f"{problem.name} was stopped here, since it had not returned after {deadline.seconds():g} s. "
            "Bound a loop that may not end, or raise --timeout."
        )
        raise TimedOutError(located(message, raised_at(overtime))) from None


def as_users_error(problem: Problem, error: BaseException) -> InputError:
    source = raised_at(error)
    if isinstance(error, ValueError) and "read-only" in str(error):
        return refusal(*CHANGES_DATA, source)
    message = f"{problem.name} raised {type(error).__name__}: {error}"
    if source is None and isinstance(error, TypeError):
        message += ". It is called with two arguments, as f(x, data)."
    elif problem.data is None and "NoneType" in str(error):
        message += ". No data was given: pass it with --data, or as the problem's second argument."
    elif isinstance(error, KeyError | AttributeError) and hasattr(problem.data, "keys"):
        message += f". The data has: {', '.join(map(str, list(problem.data.keys())[:30]))}."
    elif isinstance(error, IndexError) and "integer" in str(error):
        message += ". Convert an index that was read as decimals with .astype(int)."
    return UserCodeError(located(message, source))


def _as_numbers(problem: Problem, returned: Any) -> np.ndarray:
    try:
        numbers = np.asarray(returned)
    except ValueError:
        numbers = np.asarray(None)
    if numbers.dtype.kind not in "biuf" or numbers.size == 0:
        raise InputError(f"{problem.name} must return real numbers, but returned {returned!r:.80}.")
    if isinstance(problem, LogDensity):
        problem.require_scalar(numbers.shape)
    return numbers.astype(float)


def as_output(problem: Problem, returned: np.ndarray, terms: bool) -> np.ndarray:
    """In the form of a program's result."""
    if problem.pointwise:
        return returned.reshape(-1) if terms else np.asarray(returned.sum())
    return returned.reshape(-1) if returned.shape else returned


def plain_value(problem: Problem, x: np.ndarray, terms: bool = False) -> np.ndarray | None:
    """What the program should give at x, or None if the user's function raises there."""
    try:
        return as_output(problem, run_plain(problem, x), terms)
    except TimedOutError:
        raise
    except InputError:
        return None
