"""The user's own Julia code."""

import numpy as np
import pandas as pd
import pytest

import adbench
from adbench.backends.julia.runtime import RUNTIME
from adbench.errors import BackendError, InputError

MODELS = """\
using LinearAlgebra
import LogDensityProblems
include("weights.jl")

function huber(x, table)
    total = zero(x[1])
    for (y, site) in zip(table.y, table[Symbol("site \\$name")])
        r = y - x[1]
        total -= WEIGHTS[site] * (abs(r) <= 1 ? r^2 / 2 : abs(r) - 0.5)
    end
    return total
end

named(p, data) = p.scale .* (p.W * data.z)
broken(x, data) = x[3]

struct Bowl end
LogDensityProblems.capabilities(::Type{Bowl}) = LogDensityProblems.LogDensityOrder{0}()
LogDensityProblems.dimension(::Bowl) = 2
LogDensityProblems.logdensity(::Bowl, x) = log(x[1]) - dot(x, x)
bowl = Bowl()
"""


@pytest.fixture
def file(tmp_path, require):
    require("forwarddiff")
    (tmp_path / "weights.jl").write_text('const WEIGHTS = Dict("Zürich" => 1.0, "Bern" => 2.0)')
    (tmp_path / "model.jl").write_text(MODELS)
    return tmp_path / "model.jl"


def test_a_compiled_tape_of_a_branching_likelihood_is_wrong(file, pool):
    table = pd.DataFrame({"y": [0.5, 3.0], "site $name": ["Zürich", "Bern"]})
    problem = adbench.LogDensity(native={"julia": f"{file}:huber"}, data=table, x0=[0.2])
    result = adbench.check(problem, backends="reversediff,reversediff-compiled", points=[[2.6]], pool=pool)
    assert list(result.summary.verdict) == ["correct", "wrong"]
    assert result.checks.query("component == 'x[0]'").reference.tolist() == pytest.approx(
        [-0.2] * 2, rel=1e-14
    )


def test_a_log_density_problem_is_nan_where_julia_throws(file, pool):
    problem = adbench.LogDensity(native={"julia": f"{file}:bowl"}, dim=2)
    with adbench.prepare(problem, "forwarddiff", pool=pool) as prepared:
        assert np.isnan(prepared.value_and_gradient([-1.0, 3.0])[0])
        assert prepared.value_and_gradient([1.0, 3.0])[1].tolist() == [-1.0, -6.0]


def test_named_parameters_keep_their_shapes(file, pool):
    x0 = {"W": np.arange(6.0).reshape(2, 3), "scale": 2.0}
    problem = adbench.Function(native={"julia": f"{file}:named"}, data={"z": [1.0, 2.0, 3.0]}, x0=x0)
    with adbench.prepare(problem, "forwarddiff", pool=pool) as prepared:
        assert prepared.jacobian(problem.x0).tolist() == [[2, 4, 6, 0, 0, 0, 8], [0, 0, 0, 2, 4, 6, 26]]


@pytest.mark.parametrize(("name", "said"), [("broken", r"model.jl:15: BoundsError"), ("absent", "absent")])
def test_an_error_names_its_cause(name, said, file, pool):
    with pytest.raises(BackendError, match=said):
        adbench.prepare(
            adbench.LogDensity(native={"julia": f"{file}:{name}"}, dim=2), "forwarddiff", pool=pool
        )


@pytest.mark.parametrize(
    ("spec", "data", "said"),
    [
        ("model.jl", None, "file.jl:name"),
        ("model.jl:f; exit()", None, "file.jl:name"),
        ("absent.jl:f", None, "Cannot read"),
        ("model.jl:f", {"when": {1, 2}}, r"data\['when'\] cannot be passed"),
    ],
)
def test_bad_input_is_refused_before_julia_starts(spec, data, said, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.jl").write_text("f(x, data) = x[1]")
    with pytest.raises(InputError, match=said):
        RUNTIME.native(adbench.LogDensity(native={"julia": spec}, data=data, dim=1), False)
