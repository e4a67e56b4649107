from types import SimpleNamespace

import numpy as np
import pytest

import adbench
from adbench import verdicts
from adbench.frontends.numpy.fidelity import plain_value
from adbench.frontends.registry import translate
from adbench.problem.definition import Problem


class ClosedForm:
    """A backend that returns NumPy's value and whatever `derivative(x, *vectors)` says."""

    backend, runtime, native, replays = "closed-form", SimpleNamespace(name="numpy"), True, False

    def __init__(self, problem, derivative):
        self._problem, self._derivative = problem, derivative

    def prepare(self, operator, program=None, at=None):
        def evaluate(x, *vectors):
            with np.errstate(all="ignore"):
                return plain_value(self._problem, x, operator == "per-sample"), self._derivative(x, *vectors)

        return evaluate

    def unfused(self, operator):
        return None


@pytest.fixture
def judged():
    """The judgement on a closed-form derivative of a function or a problem, at `x0` or at the probes."""

    def judge(function, x0, derivative, operator="gradient", probes=False):
        problem = function
        if not isinstance(function, Problem):
            problem = adbench.LogDensity(function, x0=x0)
        translation = translate(problem, terms=operator == "per-sample")
        plan = verdicts.plan(problem, {operator: translation}, [operator], points=None if probes else [x0])
        return plan.judge(ClosedForm(problem, derivative), operator)

    return judge


@pytest.fixture
def checked(pool, require):
    """The summary's rows by backend, from the real pipeline."""

    def check(problem, *backends, **settings):
        for backend in backends:
            require(backend)
        summary = adbench.check(problem, backends, pool=pool, **settings).summary
        rows = list(summary.itertuples())
        return rows[0] if len(rows) == 1 else rows

    return check


@pytest.fixture
def closed_form():
    return ClosedForm
