import dataclasses
import math
from collections import namedtuple

import numpy as np
import pandas as pd
import pytest
from adbench.api import owndata

from adbench.errors import InputError

DATA = {
    "y": np.zeros(2),
    "group": np.array([0, 1]),
    "seen": np.array([True]),
    "n": 2,
    "list": [1.5],
    "name": "a",
}


def test_entries_keep_the_form_that_the_function_expects():
    given = {"y": [1, "NaN", "-Infinity"], "group": [2.0, 0], "seen": [0, True], "n": 3, "list": [1, 2]}
    new = owndata.replaced(DATA, given)
    np.testing.assert_array_equal(new["y"], [1, math.nan, -math.inf])
    assert (new["group"].dtype, new["seen"].tolist()) == (np.int64, [False, True])
    assert repr([new["n"], new["list"], new["name"]]) == "[3, [1.0, 2.0], 'a']"
    assert DATA["n"] == 2


def test_a_fraction_is_never_cut_to_a_whole_number():
    assert owndata.replaced(DATA, {"group": [0.5, 1]})["group"].tolist() == [0.5, 1]


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"name": 1}, "may give: y, group, seen, n, list"),
        ({"y": [[1], [2]]}, r"shape \(2, 1\)"),
        ({"y": [[1], [2, 3]]}, "ragged"),
        ({"y": [1, [2]]}, r"holds \[2\]"),
        ({"y": [1, None]}, "missing value"),
        ({"y": ["1.5"]}, "holds '1.5'"),
        ({"y": {"a": 1}}, "must be a number"),
        ({"seen": [2]}, "true and false"),
    ],
)
def test_what_does_not_fit_is_refused(given, words):
    with pytest.raises(InputError, match=words):
        owndata.replaced(DATA, given)


def test_a_table_stays_a_table():
    frame = pd.DataFrame({"x": [1.0, 2.0], "y": [3.0, 4.0]}, index=[7, 8])
    assert owndata.replaced(frame, {"y": [5, 6]}).to_dict("list") == {"x": [1, 2], "y": [5, 6]}
    assert owndata.replaced(frame, {"y": [5], "x": [6]}).to_dict("split")["data"] == [[6, 5]]
    assert list(frame["y"]) == [3, 4]
    with pytest.raises(InputError, match="one length"):
        owndata.replaced(frame, {"x": [1], "y": [1, 2]})


@pytest.mark.parametrize(
    "kind",
    [
        namedtuple("Data", "y n"),
        dataclasses.make_dataclass("Data", ["y", "n"], frozen=True),
        dataclasses.make_dataclass("Data", ["y", "n"], frozen=True, slots=True),
    ],
)
def test_an_object_stays_an_object(kind):
    data = kind(np.zeros(1), 1)
    new = owndata.replaced(data, {"y": [4, 5]})
    assert (type(new), new.y.tolist(), new.n, data.y.tolist()) == (kind, [4, 5], 1, [0])


def test_bare_data_and_no_data():
    assert owndata.replaced(np.zeros(2), {"data": [1, 2, 3]}).tolist() == [1, 2, 3]
    assert owndata.describe(None) == {}
