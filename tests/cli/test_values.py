import pytest

from adbench.cli import values
from adbench.errors import InputError


@pytest.mark.parametrize(
    "text", ["-1,2e-3", "-1, .002", "-1 0.002", "[-1, 0.002]", "(−1,0.002,)", "[-1. .002]"]
)
def test_a_point_as_people_write_it(text):
    assert values.point(text, "--at") == [-1, 0.002]


def test_named_and_shaped_points_are_json():
    assert values.point('{"mu": -1, "b": [[1, 2]]}', "--x0") == {"mu": -1, "b": [[1, 2]]}
    assert values.point("[[1, 2], [3, 4]]", "--x0") == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    "text", ["", "[]", "1,,2", "1,a", "0,5 1,5", "0,5;1,5", "{mu: 1}", '{"a": 1, "a": 2}']
)
def test_a_point_that_could_be_misread_is_refused(text):
    with pytest.raises(InputError, match="--at"):
        values.point(text, "--at")


def test_sizes_keep_their_types():
    found = values.grid(["n=2, 1e6", "scale=0.5,1e-3", "kind=logit,true"])
    assert repr(found) == repr({"n": [2, 1000000], "scale": [0.5, 0.001], "kind": ["logit", True]})


@pytest.mark.parametrize("given", [["n"], ["=2"], ["n=1,"], ["n=1,m=2"], ["n=1", "n=2"], ["n=1,2"]])
def test_bad_sizes_are_refused(given):
    with pytest.raises(InputError, match="--set"):
        values.sizes(given)
