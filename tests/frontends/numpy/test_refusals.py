import math
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.optimize

import adbench
from adbench.errors import InputError, UntranslatableError, UserCodeError
from adbench.frontends.numpy.recording import capture
from adbench.frontends.registry import translate


def random_draw(x, data):
    return x[0] + np.random.default_rng(0).normal()  # here


def in_place_on_data(x, data):
    data["y"] -= 1  # here
    return x[0]


def new_entry(x, data):
    data["z"] = 1.0  # here
    return x[0]


def new_column(x, data):
    data["table"]["z"] = 1.0  # here
    return x[0]


def parameter_mask(x, data):
    return np.diff(x[x > 0]).sum()  # here


def parameter_range(x, data):
    return x[: int(x[1])].sum()  # here


def iterator_in_an_arm(x, data):
    weights = iter([1.0, 2.0])
    return (next(weights) if x[0] > 0 else 0.0) + next(weights)  # here


def plain_alias(x, data):
    a, b = np.ones(2), np.zeros(2)
    chosen = a if x[0] > 0 else b
    chosen += x[1]
    return a.sum()  # here


def solver(x, data):
    return scipy.optimize.golden(np.cos, brack=(1.0, 2 + x[0]))  # here


def uneven_lists(x, data):
    terms = []
    if x[0] > 0:
        terms.append(x[0])
    return np.mean(terms)  # here


def swallowed(x, data):
    try:
        return np.diff(x[x > 0]).sum()  # here
    except Exception:
        return 0.0


def conditional_alias(x, data):
    a, b = x * 1, x * 2
    chosen = a if x[0] > 0 else b
    chosen[0] = 0.0
    return a.sum()  # here


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (random_draw, "random numbers"),
        (in_place_on_data, "changes its data"),
        (new_entry, "changes its data"),
        (new_column, "changes its data"),
        (parameter_mask, "np.where"),
        (parameter_range, "`while` loop"),
        (iterator_in_an_arm, "iterator"),
        (plain_alias, ".copy()"),
        (solver, "golden"),
        (uneven_lists, "`terms`"),
        (swallowed, "mask"),
        (conditional_alias, ".copy()"),
    ],
)
def test_a_refusal_names_the_line_and_leaves_the_data_alone(function, words):
    data = {"y": np.ones(2), "table": pd.DataFrame({"a": [1.0]})}
    with pytest.raises(UntranslatableError) as refusal:
        capture(adbench.LogDensity(function, data, dim=2))
    message = str(refusal.value)
    assert message.startswith(__file__) and message.endswith("# here") and words in message
    assert list(data) == ["y", "table"] and data["y"].tolist() == [1, 1] and list(data["table"]) == ["a"]


def test_numpys_own_error_is_the_users():
    with pytest.raises(UserCodeError, match=r"test_refusals.py:\d+: .*IndexError: index 2 is out of bounds"):
        capture(adbench.LogDensity(lambda x, data: x[data].sum(), np.array([1, 2]), dim=2))


def test_an_error_in_the_arm_that_x0_does_not_take_is_the_users():
    with pytest.raises(UserCodeError, match="IndexError"):
        capture(adbench.LogDensity(lambda x, data: x[0] if x[0] > 0 else x[7], None, dim=2))


def test_an_array_is_never_summed_silently():
    with pytest.raises(InputError, match=r"shape \(2,\).*pointwise=True.*Function"):
        capture(adbench.LogDensity(lambda x, data: x, None, dim=2))


def test_a_function_without_source_still_translates_library_calls(agrees):
    namespace = {}
    exec("import math, numpy as np\ndef f(x, data): return np.array([math.exp(x[0]), 1.0]).sum()", namespace)
    agrees(namespace["f"])


def test_a_function_on_the_command_line_has_its_branches_translated():
    script = (
        "import adbench, adbench.frontends.registry as frontends\n"
        "def f(x, data):\n return x[0] if x[0] > 0 else 0.0\n"
        "print(frontends.translate(adbench.LogDensity(f, dim=1)).program.body.nodes[-1].op)"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "cond\n"


SHORT = np.linspace(0.1, 9, 50, dtype=np.float32)


def python_float_with_float32(x, data):
    harmless = x[1] * SHORT
    return np.sum(math.exp(x[0]) * SHORT + harmless)  # here


def series_of_float32(x, data):
    return (pd.Series(SHORT) * x[0]).sum()  # here


def overflow_as_an_error(x, data):
    try:
        with np.errstate(over="raise"):
            return -np.exp(x).sum()
    except FloatingPointError:  # here
        return -1e300


def any_error_while_strict(x, data):
    with np.errstate(all="raise"):
        try:
            return np.log(x).sum()
        except Exception:  # here
            return -np.inf


def warning_as_an_error(x, data):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        try:
            return np.log(x).sum()
        except RuntimeWarning:  # here
            return -np.inf


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (python_float_with_float32, "float32"),
        (series_of_float32, "float32"),
        (overflow_as_an_error, "np.isfinite"),
        (any_error_while_strict, "np.isfinite"),
        (warning_as_an_error, "np.isfinite"),
    ],
)
def test_what_float64_alone_cannot_express_is_refused_at_its_line(function, words):
    with pytest.raises(UntranslatableError) as refusal:
        translate(adbench.LogDensity(function, x0=[0.0, 1.0]))
    assert str(refusal.value).endswith("# here") and words in str(refusal.value)


def test_float32_data_that_numpy_widens_is_translated(agrees):
    def widened(x, data):
        return np.sum(x[0] * SHORT) * math.exp(x[1]) + np.sum(x[1] * SHORT)

    translate(adbench.LogDensity(widened, dim=2))
    agrees(widened)


def test_a_clause_for_an_error_that_numpy_never_raises_is_translated(agrees):
    def cautious(x, data):
        try:
            return np.exp(x).sum()
        except (ValueError, FloatingPointError):
            return -np.inf

    agrees(cautious)
