import subprocess
import sys

import numpy as np
import pytest
from scipy import integrate, optimize

import adbench
from adbench.frontends.registry import translate
from adbench.reference.programs import Reference
from adbench.verdicts.tolerance import LOOSE, Quantity, settle
from tests.solved import CASES, X0, problem

SMOOTH = sorted(
    CASES.keys() - {"lag", "threshold", "moving_kink_and_jump", "forcing_that_is_off_at_the_point"}
)


def row(name, backend, pool, **settings):
    return adbench.check(problem(name), [backend], pool=pool, **settings).summary.iloc[0]


@pytest.mark.parametrize(
    ("rtol", "error", "outcome"),
    [(1e-10, 1e-9, ""), (1e-10, 1e-5, "wrong"), (1e-5, 1e-5, ""), (1e-5, 0.3, "wrong"), (1e-2, 0.1, LOOSE)],
)
def test_the_callers_tolerance_sets_the_checks(rtol, error, outcome):
    def f(x, data):
        return integrate.odeint(lambda y, t: -x[0] * y, x[1], [0, 3], rtol=rtol, atol=1e-14)[1, 0]

    quantity = Quantity(Reference(translate(problem(f)).program, X0).near(X0), (np.array([1.0, 0.0]),))
    column = settle(quantity.quick().value * (1 + error), quantity, 1.0, lambda: 0.0)
    assert ("wrong" if column.wrong[0] else column.causes[0]) == outcome


def test_a_compiled_tape_is_not_offered_a_solver(pool, require):
    require("reversediff-compiled")
    found = row("bracket", "reversediff-compiled", pool, points=[X0])
    assert (found.verdict, "root search at" in found.detail) == ("unsupported", True)


@pytest.mark.parametrize("name", ["bracket", "from_guesses", "integrals_in_a_loop"])
def test_pytorch_gets_second_derivatives_right(name, pool):
    found = row(name, "torch", pool, points=[X0], operators=["hessian"])
    assert found.verdict == "correct", found.detail
    assert "Roots are found" in found.note or "Gauss-Kronrod" in found.note


def test_a_switch_that_moves_with_the_parameters_is_found_out(pool):
    found = row("lag", "torch", pool, points=[X0])
    assert (found.verdict, found.cause) == ("wrong", "moving-switch")
    assert "t > x[1]" in found.detail


@pytest.mark.long
@pytest.mark.parametrize("name", SMOOTH)
@pytest.mark.parametrize("operator", ["gradient", "hessian"])
def test_every_backend_is_right_or_says_that_it_has_no_way(name, operator, backend, pool):
    found = row(name, backend, pool, points=[X0], operators=[operator], timeout=600)
    offered = backend != "reversediff-compiled" and (name != "stiff" or backend == "jax")
    assert found.verdict == ("correct" if offered else "unsupported"), found.detail


@pytest.mark.long
@pytest.mark.parametrize("name", ["epidemic_odeint", "dose_solve_ivp", "distance_quad", "final_size_brentq"])
def test_the_wild_cases_pass_the_default_check(name, backend, pool, shared_module):
    f, x0 = shared_module("wild/cases.py").CASES[name]()
    found = adbench.check(adbench.LogDensity(f, x0=x0), [backend], pool=pool).summary.iloc[0]
    assert found.verdict == ("unsupported" if backend == "reversediff-compiled" else "correct"), found.detail


@pytest.mark.long
@pytest.mark.parametrize("runtime", ["torch", "jax"])
def test_exported_code_runs_without_adbench(runtime, tmp_path):
    def reach(x, data):
        return sum(integrate.quad(lambda t: np.exp(x[0] * t), 0, end)[0] for end in data["ends"])

    ends = np.arange(1.0, 7.0) / 6
    script, *_ = adbench.export(adbench.LogDensity(reach, {"ends": ends}, x0=[1.0]), runtime, tmp_path)
    assert "import adbench" not in script.read_text() and "from adbench" not in script.read_text()
    printed = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True).stdout
    gradient = float(printed.split("[")[-1].strip("]\n"))
    assert gradient == pytest.approx(np.sum((ends - 1) * np.exp(ends) + 1), rel=1e-9)


def stiff_blow_up(x, data):
    def slope(t, y):
        return x[0] * y**2

    return integrate.solve_ivp(slope, (0, 1), x[1:], "Radau", rtol=1e-8, atol=1e-10).y[0, -1]


# Each has a value at X0, and none at (3, 0.7).
FAILING = {
    "divergent": lambda x, data: x[1] * integrate.quad(lambda t: t ** -x[0], 0, 1)[0],
    "partly_nan": lambda x, data: x[1] * integrate.quad(lambda t: np.sqrt(2 - t * x[0]), 0, 1)[0],
    "blow_up": lambda x, data: integrate.odeint(lambda y, t: x[0] * y * y, x[1], [0, 1])[1, 0],
    "stiff_blow_up": stiff_blow_up,
    "empty_bracket": lambda x, data: optimize.brentq(lambda z: z - x[0] * x[1], 0, 1),
    "no_root": lambda x, data: optimize.fsolve(lambda z: z * z + x[0] - x[1], 1.0)[0],
    "nan_after_a_root": lambda x, data: np.sqrt(1 - optimize.brentq(lambda z: z - x[0] * x[1], 0, 9)),
}


@pytest.mark.long
@pytest.mark.parametrize("name", FAILING)
@pytest.mark.parametrize("backend", ["forwarddiff", "reversediff", "torch", "jax"])
def test_a_failed_solve_is_nan_in_the_value_and_the_gradient(name, backend, pool, require):
    require(backend)
    with adbench.prepare(problem(FAILING[name]), backend, pool=pool) as prepared:
        for _ in range(2):  # JAX takes a faster path after its first call
            assert np.isnan(np.r_[prepared([3.0, 0.7])]).all()
            assert prepared(X0)[0] == pytest.approx(FAILING[name](X0, None), rel=1e-6)
