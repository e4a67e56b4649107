import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, optimize, special

from adbench.errors import InputError, SolverError, UntranslatableError
from adbench.frontends.registry import translate
from adbench.program.holders import solvers
from adbench.program.interpreter import evaluate
from tests.solved import X0, problem


def program_of(function):
    return translate(problem(function)).program


def test_calls_in_a_comprehension_fold_into_one():
    blocks = [node.op for node in program_of("integrals_in_a_loop").body.walk() if node.blocks]
    assert blocks == ["scan", "quad"]


@pytest.mark.parametrize("name", ["integrals_by_row", "odes_by_row", "roots_by_row"])
def test_solves_that_read_their_rows_stay_in_a_loop(name):
    assert [node.op for node in program_of(name).body.nodes if node.blocks] == ["scan"]


def test_a_solve_of_the_data_alone_is_left_to_scipy():
    def f(x, data):
        return x[0] * integrate.quad(lambda t: special.struve(1, t), 0, 1)[0]

    assert solvers(program_of(f).body) == []


def test_the_callers_tolerances_are_kept_and_stiffness_is_found():
    def f(x, data):
        return integrate.solve_ivp(lambda t, y: -x * y, (0, 1), [1, 2], atol=[1e-7, 1e-9]).y[:, -1].sum()

    (loose,), (stiff,) = solvers(program_of(f).body), solvers(program_of("stiff").body)
    assert (loose.params["rtol"], loose.params["atol"], loose.params["stiff"]) == (1e-3, (1e-7, 1e-9), False)
    assert stiff.params["stiff"]
    assert "stiff at x0" in program_of("stiff").notes[0]


def test_a_point_that_is_stiff_unlike_x0_has_no_value():
    with pytest.raises(SolverError, match=r"ODE solve at .*solved\.py:\d+ is stiff here"):
        evaluate(program_of("absorption"), np.array([1e6, 1.0]))


def test_a_bracket_without_a_root_gives_nan():
    assert np.isnan(evaluate(program_of("bracket"), np.array([0.4, -1.0])))
    assert evaluate(program_of("bracket_that_may_miss"), np.array([1.5, 9.0])) == pytest.approx(1.5)


@pytest.mark.parametrize(
    "f",
    [
        lambda x, data: optimize.root(lambda z: (z**3 - x, np.diag(3 * z**2)), [1, 1], jac=True).x.sum(),
        lambda x, data: optimize.root_scalar(lambda z: (z**2 - x[0], 2 * z), x0=1.0, fprime=True).root,
        lambda x, data: optimize.toms748(lambda z: z**2 - x[0], 0, 9, full_output=True)[1].root,
        lambda x, data: optimize.broyden1(lambda z: z + np.tanh(z) - x, [0.0, 0.0], f_tol=1e-12).sum(),
        lambda x, data: optimize.newton_krylov(lambda z: z + np.tanh(z) - x, [0.0, 0.0], f_tol=1e-12).sum(),
        lambda x, data: optimize.ridder(lambda z: z**2 - x[0], 0, 9),
        lambda x, data: integrate.tplquad(
            lambda w, v, u: x[0] * w + u, 0, 1, 0, 1, 0, lambda u, v: u + 2 * v
        )[0],
        lambda x, data: integrate.fixed_quad(lambda t: np.exp(x[0] * t), 0, x[1], n=2)[0],
        lambda x, data: integrate.nquad(lambda s, t, c: s * t + c, [lambda t, c: (0, t), (0, x[1])], (x[0],))[
            0
        ],
        lambda x, data: integrate.solve_ivp(
            lambda t, y: -x[:, None] * y[::-1],
            (0, 1),
            [1, 2],
            "Radau",
            vectorized=True,
            rtol=1e-10,
            atol=1e-12,
        ).y.T[-1][0],
    ],
)
def test_other_spellings_give_scipys_value(f):
    assert_allclose(evaluate(program_of(f), X0), f(X0, None), rtol=1e-8)


@pytest.mark.parametrize(
    ("f", "error", "words"),
    [
        (
            lambda x, data: integrate.solve_ivp(lambda t, y: -x * y, (0, 1), [1, 1]).y[0, 1],
            UntranslatableError,
            "t_eval",
        ),
        (
            lambda x, data: integrate.solve_ivp(lambda t, y: -x, (0, 1), [1, 1], events=lambda t, y: y[0]).t[
                -1
            ],
            UntranslatableError,
            "events",
        ),
        (
            lambda x, data: integrate.quad(lambda t: x[0] * t, 0, 1, weight="sin", wvar=2)[0],
            UntranslatableError,
            "weight",
        ),
        (lambda x, data: optimize.fsolve(lambda z: z**2 + x[0], 1.0)[0], InputError, "does not converge"),
        (
            lambda x, data: integrate.solve_ivp(lambda t, y: x[0] * y**2, (0, 9), [1.0]).y[0, -1],
            InputError,
            "ODE solve at",
        ),
    ],
)
def test_what_has_no_solution_or_no_translation_is_said_with_its_line(f, error, words):
    with pytest.raises(error, match=words) as caught:
        program_of(f)
    assert "test_solvers.py" in str(caught.value)
