import xml.etree.ElementTree as ET

import numpy as np
import pandas as pd
import pytest

from adbench.errors import InputError
from adbench.reports import plots
from adbench.sweeps import findings, grid
from tests.reports.samples import HOSTILE, frame, row


def table(times, dims=(2, 8, 32), wrong=(), **held):
    """Equal times tie. `wrong` holds pairs of a backend and a dim."""
    frames = []
    for index, dim in enumerate(dims):
        at = {name: values[index] for name, values in times.items()}
        rows = [
            row(name, t, "wrong" if (name, dim) in wrong else "correct", 1 + sum(u < t for u in at.values()))
            for name, t in at.items()
        ]
        frames.append(frame("summary", rows).assign(dim=dim, run=f"{dim}{held}", **held))
    return pd.concat(frames, ignore_index=True)


def test_a_crossover_is_placed_where_the_lines_cross():
    found = table({"forward": [2.0, 8.0, 32.0], "reverse": [20.0] * 3, "slow": [99.0] * 3})
    assert findings.crossovers(found, ["dim"]) == [
        "reverse overtakes forward between dim=8 and dim=32, at about 20."
    ]
    assert findings.answer(found, ["dim"]) == (
        "Fastest correct backend: forward from dim=2 to 8; reverse at dim=32."
    )


def test_a_tie_is_no_crossover_but_may_lie_inside_one():
    assert findings.crossovers(table({"a": [1.0, 2.0, 1.0], "b": [2.0] * 3}), ["dim"]) == []
    found = table({"a": [1.0, 2.0, 3.0], "b": [2.0] * 3})
    assert findings.crossovers(found, ["dim"]) == [
        "b overtakes a between dim=2 and dim=32; they tie at dim=8."
    ]
    assert "a and b (a tie) at dim=8" in findings.answer(found, ["dim"])


def test_a_wrong_backend_overtakes_nothing():
    found = table({"a": [1.0, 1.0, 3.0], "b": [2.0] * 3}, wrong={("b", 32), ("a", 2), ("b", 2)})
    assert findings.crossovers(found, ["dim"]) == []
    assert findings.answer(found, ["dim"]).endswith(": none at dim=2; a from dim=8 to 32.")


def test_each_size_is_followed_with_the_others_held():
    small = table({"a": [1.0] * 3, "b": [2.0] * 3}, rows=10)
    large = table({"a": [1.0, 1.0, 4.0], "b": [2.0] * 3}, rows=1000)
    assert findings.crossovers(pd.concat([small, large]), ["rows", "dim"]) == [
        "For rows=1000: b overtakes a between dim=8 and dim=32, at about 16.",
        "For dim=32: b overtakes a between rows=10 and rows=1000, at about 100.",
    ]


@pytest.mark.parametrize("dims", [(2, 8, 32), (0, 1, 2), ("a", HOSTILE, "c"), (0.5,), (False, True)])
def test_the_plot_takes_any_kind_of_value(dims):
    found = table({"a": [1e-6, 1e-5, 1e-3], "b": [2e-5, np.nan, 2e-5]}, dims, wrong={("a", dims[0])})
    text = "".join(ET.fromstring(plots.sweep({HOSTILE: found}, "dim")).itertext())
    assert "time per call" in text
    assert "<script>" in text


def test_the_grid_is_sorted_and_has_no_repeats():
    assert grid.points({"n": np.array([8, 2, 8]), "kind": ["b", "a"]}) == [
        {"n": 2, "kind": "b"},
        {"n": 2, "kind": "a"},
        {"n": 8, "kind": "b"},
        {"n": 8, "kind": "a"},
    ]


@pytest.mark.parametrize(
    "bad", [{}, {"n": []}, {"n": 3}, {"n": [np.nan]}, {"n": [[1]]}, {"n": range(40), "m": range(40)}]
)
def test_a_bad_grid_is_refused(bad):
    with pytest.raises(InputError):
        grid.points(bad)
