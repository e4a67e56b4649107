"""NumPyro's and PyMC's models, against each library's own gradient, and from a file."""

import importlib.util
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from numpyro.infer.util import potential_energy

import adbench
from adbench.frontends.registry import translate
from adbench.loading import load_problem
from adbench.problems.registered import entries_of
from adbench.problems.usercode import run_file
from adbench.program.interpreter import evaluate
from adbench.verdicts.truth import ProgramTruth

NUMPYRO = (
    "varying_slopes ordinal gaussian_process stochastic_volatility hidden_markov horseshoe zero_inflated"
)
PYMC = "covariance tobit matern_process counts_and_grades smoothing"


def gallery(library):
    spec = importlib.util.spec_from_file_location(
        library + "_gallery", Path(__file__).with_name(f"{library}_gallery.py")
    )
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module.MODELS


def assert_has_gradient(problem, gradient):
    x = problem.x0 + 0.2 * np.random.default_rng(0).normal(size=problem.dim)
    near = ProgramTruth(translate(problem).program, x).near(x)
    found = [near.quick((axis,)).value.item() for axis in np.eye(problem.dim)]
    np.testing.assert_allclose(found, gradient(problem.layout.unflatten(x)), rtol=1e-8, atol=1e-9)


@pytest.mark.long
@pytest.mark.parametrize("name", [*NUMPYRO.split(), "censored_survival"])
def test_a_numpyro_model_has_numpyros_gradient(keeps_reading, name):
    keeps_reading("jax")
    model, arguments = gallery("numpyro")[name]
    problem = adbench.from_numpyro(model, *arguments)
    gradient = jax.jit(jax.grad(lambda x: -potential_energy(model, arguments, {}, x)))
    with jax.enable_x64():
        assert_has_gradient(problem, lambda x: problem.layout.flatten(gradient(x)))


@pytest.mark.long
@pytest.mark.parametrize("name", PYMC.split())
def test_a_pymc_model_has_pymcs_gradient(keeps_reading, name):
    import pymc
    import pytensor

    keeps_reading("jax")
    with pytensor.config.change_flags(cxx=""), pymc.Model() as model:
        gallery("pymc")[name]()
        problem, gradient = adbench.from_pymc(model), model.compile_dlogp(mode="FAST_COMPILE")
        assert [name for name, _ in problem.layout.parts] == [each.name for each in model.value_vars]
        assert_has_gradient(problem, lambda x: gradient({name: np.asarray(each) for name, each in x.items()}))


def test_a_numpyro_model_keeps_its_order_and_lines_and_gets_float64(keeps_reading):
    def model(y):
        width = numpyro.sample("width", dist.Exponential(1.0))
        centre = numpyro.sample("centre", dist.ImproperUniform(dist.constraints.real, (), ()))
        numpyro.sample("y", dist.Laplace(centre, width), obs=y)

    keeps_reading("jax")
    with jax.enable_x64(False):
        problem = adbench.from_numpyro(model, jnp.array([0.5, 2.0]))
    assert problem.layout.names() == ["width", "centre"]
    program, width = translate(problem).program, np.exp(0.3)
    expected = -width + 0.3 - 2 * np.log(2 * width) - (0.4 + 1.9) / width
    assert evaluate(program, np.array([0.3, 0.1])) == pytest.approx(expected, rel=1e-14)
    (line,) = (node.source.line for node in program.body.walk() if node.op == "abs")
    assert line == model.__code__.co_firstlineno + 3


def test_a_discrete_latent_site_is_refused():
    with pytest.raises(adbench.InputError, match="'count' is discrete"):
        adbench.from_numpyro(lambda: numpyro.sample("count", dist.Poisson(2.0)))


FILE = """
import jax.numpy as jnp, numpy as np, numpyro, numpyro.distributions as dist, torch

def in_numpy(x, data): return np.sum(x)
def helper(x): return jnp.sum(x)
def in_jax(x, data): return helper(x)
def with_distributions(x, data): return dist.Normal().log_prob(x[0])
def in_torch(x, data): return torch.sum(x)
def model(y=None): numpyro.sample("y", dist.Normal(numpyro.sample("mean", dist.Normal())), obs=y)
pair = torch.nn.Linear(2, 1), torch.nn.MSELoss()
"""


def test_a_file_s_code_is_taken_for_what_it_is(tmp_path):
    (file := tmp_path / "model.py").write_text(FILE)
    names = ("in_numpy", "in_jax", "with_distributions", "in_torch")
    assert [[*load_problem(f"{file}:{name}", dim=1).native] for name in names] == [
        [],
        ["jax"],
        ["jax"],
        ["torch"],
    ]
    assert load_problem(f"{file}:pair").layout.names() == ["weight[0,0]", "weight[0,1]", "bias[0]"]
    assert load_problem(f"{file}:model", data={"y": np.ones(3), "other": 1}).layout.names() == ["mean"]
    with pytest.raises(adbench.InputError, match="needs y"):
        load_problem(f"{file}:model")


@pytest.mark.long
def test_a_pymc_model_in_a_file_is_a_problem(tmp_path):
    text = "import pymc as pm\nwith pm.Model() as model: pm.Normal('y', pm.HalfNormal('mean'), observed=1)"
    (file := tmp_path / "model.py").write_text(text)
    (entry,) = entries_of("mine", run_file(file, text))
    assert entry.build().layout.names() == load_problem(f"{file}:model").layout.names() == ["mean_log__"]


@pytest.mark.long
def test_the_worker_ends_with_the_translation_and_the_library_stays_in_it(tmp_path):
    (tmp_path / "port.py").write_text("import jax.numpy as jnp\ndef f(x, data): return jnp.sum(x)")
    script = (
        "import adbench, psutil, sys; from adbench.frontends.registry import translate\n"
        "kept = translate(adbench.LogDensity(native={'jax': 'port.py:f'}, dim=1))\n"
        "before = len(psutil.Process().children()); del kept\n"
        "print(before, len(psutil.Process().children()), 'jax' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.split() == ["1", "0", "False"], done.stderr
