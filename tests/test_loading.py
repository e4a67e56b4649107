import inspect
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest

from adbench import Function, InputError
from adbench.errors import UserCodeError
from adbench.loading import load_factory, load_problem

MODEL = """\
import dataclasses
import adbench

@dataclasses.dataclass
class Model:
    scale: float
    def density(self, x, data):
        return self.scale * x.sum()

def loglik(x, data):
    return data["a"] * (x @ x)

def terms(x, data=None):
    return x**2

def wrapped(*arguments):
    return loglik(*arguments)

def unary(x):
    return x @ x

def make(dim=2, a=1):
    return adbench.LogDensity(loglik, {"a": a}, dim=dim)

def from_table(data):
    return adbench.LogDensity(loglik, {"a": sum(data)}, x0=[1])

model = Model(2.0)
problem = adbench.LogDensity(loglik, {"a": 1}, x0=[1, 2])
named = adbench.LogDensity(lambda p, data: p["b"] @ p["b"] + p["s"], x0={"b": [1, 2], "s": 3})
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("model.py").write_text(MODEL)


@pytest.mark.parametrize(
    ("spec", "options", "value"),
    [
        ("model.py", {}, 5),
        ("model.py:problem", {"data": {"a": 2}}, 10),
        ("model.py:problem", {"x0": [1, 1, 1]}, 3),
        ("model.py:problem", {"dim": 2}, 5),
        ("model.py:named", {"x0": [0, 1, 5]}, 6),
        ("model.py:named", {"x0": {"s": 1, "b": [1, 1, 1]}}, 4),
        ("model.py:loglik", {"data": {"a": 3}, "x0": [2]}, 12),
        ("model.py:wrapped", {"data": {"a": 3}, "x0": [2]}, 12),
        ("model.py:terms", {"x0": [1, 3], "pointwise": True}, 10),
        ("model.py:model.density", {"x0": [1, 3]}, 8),
        ("model.py:make", {"sizes": {"a": 4}, "x0": [1, 1]}, 8),
        ("model.py:from_table", {"data": [3, 4]}, 7),
    ],
)
def test_specs_and_overrides(spec, options, value):
    problem = load_problem(spec, **options)
    assert problem(problem.x0) == value


def test_dim_and_kind():
    assert [load_problem(spec, dim=4).dim for spec in ("loglik", "model.py:make", "model.py:problem")] == [
        4
    ] * 3
    assert load_problem("loglik", dim=4).data["X"].shape == (1000, 4)
    assert isinstance(load_problem("model.py:terms", dim=2, array_valued=True), Function)
    matrices = load_problem("batched-determinant", sizes={"batch": 1, "size": 2}, x0=[1, 2, 3, 4])
    np.testing.assert_allclose(matrices(matrices.x0), [-2])


@pytest.mark.parametrize(
    ("spec", "options", "message"),
    [
        ("logit", {}, "problems are: loglik"),
        ("absent.py:f", {}, "no file absent.py"),
        ("model:loglik", {}, "Did you mean model.py:loglik"),
        ("model.py:logp", {}, "It has: problem, named, Model, loglik"),
        ("model.py:adbench", {}, "neither a function nor a problem"),
        ("model.py:loglik", {}, "--x0 .* --dim"),
        ("model.py:unary", {"dim": 2}, r"must take \(x, data\)"),
        ("model.py:make", {"sizes": {"rows": 2}}, r"'rows'.*\(dim=2, a=1\)"),
        ("model.py:problem", {"sizes": {"rows": 2}}, "no size 'rows'"),
        ("model.py:problem", {"x0": [1], "dim": 2}, "x0 has 1 numbers, but dim is 2"),
        ("model.py:named", {"x0": [1, 2]}, "3 numbers"),
        ("model.py:named", {"x0": {"b": [1, 2]}}, "keys"),
        ("model.py:problem", {"array_valued": True}, "LogDensity already"),
        ("loglik", {"x0": [1, 2]}, "10 parameters here, not 2"),
        ("loglik", {"dim": 2, "sizes": {"dim": 3}}, "both 2 and 3"),
    ],
)
def test_refusals(spec, options, message):
    with pytest.raises(InputError, match=message):
        load_problem(spec, **options)


def test_an_error_points_at_the_users_deepest_line():
    Path("shapes.py").write_text("import numpy as np\ndef grid():\n    return np.linalg.inv(np.ones(3))\n")
    Path("bad.py").write_text("import shapes\nshapes.grid()\n")
    with pytest.raises(UserCodeError, match=r"shapes.py:3: LinAlgError.*\n    return np.linalg.inv"):
        load_problem("bad.py:problem")


def test_each_folder_gets_its_own_helpers():
    for value in (1, 2):
        Path(f"lab{value}").mkdir()
        Path(f"lab{value}/priors.py").write_text(f"SCALE = {value}")
        Path(f"lab{value}/model.py").write_text("import priors\ndef f(x, data): return priors.SCALE * x[0]")
    assert [load_problem(f"lab{value}/model.py:f", x0=[1])([1]) for value in (1, 2)] == [1, 2]


def test_source_stays_the_text_that_ran_until_the_file_is_loaded_again():
    function = load_problem("model.py:problem").function
    Path("model.py").write_text("\n" + MODEL.replace("(x @ x)", "(x @ x + 1)"))
    assert inspect.getsource(function) == 'def loglik(x, data):\n    return data["a"] * (x @ x)\n'
    assert load_problem("model.py:problem")([1, 2]) == 6


def test_native_files_go_to_the_runtime_with_their_suffix():
    Path("model.jl").write_text("loglik(x, data) = sum(x)")
    problem = load_problem("model.jl:loglik", dim=3)
    assert (problem.name, problem.native) == ("loglik", {"julia": f"{Path('model.jl').resolve()}:loglik"})
    Path("model.stan").touch()
    with pytest.raises(InputError, match=r"\.jl or \.py"):
        load_problem("model.stan:loglik", dim=3)


def test_factories_travel_without_their_file():
    pickled = [pickle.dumps(load_factory(spec)) for spec in ("loglik", "model.py:make")]
    with pytest.raises(InputError, match="has no sizes"):
        load_factory("model.py:problem")
    Path("model.py").unlink()
    assert [pickle.loads(each)(dim=3).dim for each in pickled] == [3, 3]
