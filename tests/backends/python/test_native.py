"""The user's own code reaches a worker from wherever it was written, with x and data in its own form."""

import functools
import subprocess
import sys
import threading
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import adbench
from adbench.backends.registry import runtime_of
from adbench.errors import BackendError, InputError

pytestmark = pytest.mark.parametrize("library", ["torch", "jax"])

X = np.array([0.3, -0.7])
WEIGHT = 3.0


@functools.cache
def weight():
    return WEIGHT


def helper(x):
    return weight() * (x**2).sum()


def through_a_helper(x, data):
    return helper(x)


def gradient(pool, library, code, data=None, x0=X):
    problem = adbench.LogDensity(data=data, x0=x0, native={library: code})
    with adbench.prepare(problem, library, pool=pool) as prepared:
        return prepared.value_and_gradient(problem.x0)[1]


def test_a_warm_worker_sees_the_modules_globals_as_they_are_now(pool, library, monkeypatch):
    assert gradient(pool, library, through_a_helper) == pytest.approx(6 * X)
    monkeypatch.setitem(globals(), "WEIGHT", 5.0)
    assert gradient(pool, library, through_a_helper) == pytest.approx(10 * X)


def test_named_parameters_and_a_table_with_whole_numbers(pool, library):
    table = pd.DataFrame({"y": [1, 0, 1], "group": [0, 1, 1], "t": np.float32([1, 2, 4]), "who": list("abc")})

    def f(p, data):
        assert str(data["t"].dtype).endswith("float64")
        return data["y"] @ (p["level"][data["group"]] + p["slope"] * data["t"])

    assert gradient(pool, library, f, table, {"slope": 0.5, "level": X}) == pytest.approx([5, 1, 1])


def test_data_may_be_an_object_and_may_be_large(pool, library):
    @dataclass(frozen=True)
    class Observed:
        y: np.ndarray
        weights: list
        scale: float

    def f(x, data):
        return (data.y * x[0]).sum() * data.scale + data.weights @ x

    found = gradient(pool, library, f, Observed(np.ones(300_000), [1.0, 2.0], 0.1))
    assert found == pytest.approx([30_001, 2], rel=1e-10)


def test_wrt_holds_the_parameters(pool, library):
    def layer(p, data):
        return data["X"] @ p["w"]

    problem = adbench.Function(data={"X": np.eye(2)}, x0={"w": X}, native={library: layer}).wrt("X")
    with adbench.prepare(problem, library, pool=pool) as prepared:
        assert prepared.vjp(np.eye(2), [1.0, 2.0]) == pytest.approx(np.outer([1, 2], X))


def test_a_file_is_run_with_its_neighbours(pool, library, tmp_path):
    (tmp_path / f"cubes_{library}.py").write_text("def cube(x):\n    return x**3\n")
    (tmp_path / "port.py").write_text(
        f"from cubes_{library} import cube\n\ndef f(x, data):\n    return cube(x).sum()\n"
    )
    assert gradient(pool, library, f"{tmp_path}/port.py:f") == pytest.approx(3 * X**2)
    (tmp_path / f"cubes_{library}.py").write_text("def cube(x):\n    return 2 * x**3\n")
    assert gradient(pool, library, f"{tmp_path}/port.py:f") == pytest.approx(6 * X**2)


def test_a_branch_on_a_parameter_is_followed(pool, library):
    problem = adbench.LogDensity(x0=X, native={library: lambda x, data: x[0] * x[1] if x[0] > 0 else -np.inf})
    with adbench.prepare(problem, library, pool=pool) as prepared:
        assert prepared.value_and_gradient(X)[1] == pytest.approx(X[::-1])
        value, outside = prepared.value_and_gradient(-X)
    assert (value, outside.tolist()) == (-np.inf, [0, 0])


@pytest.mark.parametrize(
    ("code", "message"), [(lambda x, data: x, r"shape \(2,\)"), (lambda x, data: None, "returned None")]
)
def test_a_result_that_is_no_number_is_refused(pool, library, code, message):
    with pytest.raises(adbench.AdbenchError, match=message):
        gradient(pool, library, code)


def test_an_error_in_the_code_names_its_line(pool, library):
    def broken(x, data):
        return data["absent"]

    with pytest.raises(BackendError, match=f"KeyError.*{broken.__code__.co_firstlineno + 1}.*test_native"):
        gradient(pool, library, broken, {})


def test_bad_code_is_refused_before_a_worker_starts(library, tmp_path):
    (tmp_path / "broken.py").write_text("def f(:\n")
    (tmp_path / "other.py").write_text("g = 1\n")
    lock = threading.Lock()
    cases = {
        3: "must be a function",
        "model.jl:f": "file.py:name",
        f"{tmp_path}/absent.py:f": "Cannot read",
        f"{tmp_path}/broken.py:f": "not valid Python",
        f"{tmp_path}/other.py:loglik": "does not define",
        (lambda x, data: lock): "cannot be sent",
    }
    for code, message in cases.items():
        with pytest.raises(InputError, match=message):
            runtime_of(library).native(adbench.LogDensity(x0=X, native={library: code}), False)


def test_packing_and_emitting_load_no_runtime(library):
    script = f"""
import sys, adbench
from adbench.backends.{library}.runtime import RUNTIME
def f(x, data): return x.sum()
RUNTIME.native(adbench.LogDensity(dim=1, native={{{library!r}: f}}), False), RUNTIME.diagnose()
assert not {{"torch", "jax"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
