import numpy as np
import pytest
from numpy.testing import assert_allclose

from adbench.frontends.registry import translate
from adbench.program.interpreter import evaluate
from adbench.reference.programs import Reference
from tests.solved import CASES, X0, problem

U, V = np.eye(2)


@pytest.mark.parametrize("name", CASES)
def test_values_and_derivatives_are_those_of_the_closed_form(name):
    programs = [translate(problem(function)).program for function in CASES[name]]
    ours, exact = (Reference(program, X0).near(X0) for program in programs)
    assert_allclose(evaluate(programs[0], X0), exact.value, rtol=1e-8)
    for directions in ((), (U,), (V,), (U, U), (U, V), (V, V)):
        found, wanted = (near.quick(directions).value for near in (ours, exact))
        assert_allclose(found, wanted, rtol=1e-9, atol=1e-9, err_msg=str(directions))
    assert ours.trouble(1) == ""
