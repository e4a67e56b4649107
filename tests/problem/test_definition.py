from collections import namedtuple
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import adbench
from adbench.frontends.numpy.recording import capture
from adbench.program.interpreter import evaluate


def line(x, data):
    return (x[0] * data.t).sum()


def test_named_parameters_are_flattened_in_order_and_named():
    problem = adbench.LogDensity(
        lambda p, data: p["w"][1, 0] * p["s"], None, {"w": [[1, 2], [3, 4]], "s": 5.0}
    )
    assert problem.x0.tolist() == [1, 2, 3, 4, 5]
    assert problem.layout.names() == ["w[0,0]", "w[0,1]", "w[1,0]", "w[1,1]", "s"]
    assert problem(problem.x0) == problem({"s": 5, "w": [[1, 2], [3, 4]]}) == 15
    assert evaluate(capture(problem), problem.x0 * 2) == 60


def test_dim_alone_gives_the_same_generic_point_each_time():
    first, second = (adbench.LogDensity(line, dim=50).x0 for _ in range(2))
    assert np.array_equal(first, second)
    assert len(set(first)) == 50 and 0 not in first


@pytest.mark.parametrize(
    ("start", "words"),
    [
        ({}, "x0= or"),
        ({"dim": 0}, "at least 1"),
        ({"dim": 2.5}, "whole number"),
        ({"x0": []}, "empty"),
        ({"x0": [1, 2], "dim": 3}, "dim is 3"),
        ({"x0": [1, np.nan]}, r"x\[1\] is nan"),
        ({"x0": ["a"]}, "real numbers"),
        ({"x0": [1j]}, "real numbers"),
    ],
)
def test_a_bad_start_is_refused(start, words):
    with pytest.raises(adbench.InputError, match=words):
        adbench.LogDensity(line, None, **start)


def test_pointwise_terms_are_summed_for_the_value_alone():
    problem = adbench.LogDensity(lambda x, data: x[0] * data, np.arange(3.0), [2.0], pointwise=True)
    assert problem([2.0]) == evaluate(capture(problem), problem.x0) == 6
    assert evaluate(capture(problem, terms=True), problem.x0).tolist() == [0, 2, 4]


@pytest.mark.parametrize("make", [SimpleNamespace, namedtuple("Data", "t"), lambda t: pd.DataFrame({"t": t})])
def test_wrt_makes_a_data_entry_the_variable(make):
    data = make(t=np.array([1.0, 2.0]))
    problem = adbench.LogDensity(line, data, [3.0]).wrt("t")
    assert problem.layout.names() == ["t[0]", "t[1]"]
    assert problem([10, 20]) == evaluate(capture(problem), np.array([10.0, 20.0])) == 90
    assert list(data.t) == [1, 2]


def test_wrt_lists_the_entries_when_the_name_is_unknown():
    with pytest.raises(adbench.InputError, match="It has: t, y"):
        adbench.LogDensity(line, {"t": 1, "y": 2}, [3.0]).wrt("X")
