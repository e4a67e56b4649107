import numpy as np
import pytest

import adbench
from adbench.errors import UntranslatableError
from adbench.frontends.registry import translate
from tests.frontends.numpy import likelihoods

X0 = [0.3, 0.2, 0.1]
REFUSED = [likelihoods.gaps_between_peaks]
TRANSLATED = [each for each in likelihoods.ALL if each not in REFUSED]


@pytest.mark.parametrize("function", TRANSLATED)
def test_it_translates_with_every_loop_folded(function):
    program = translate(adbench.LogDensity(function, likelihoods.table(), X0)).program
    assert not any("unrolled" in note for note in program.notes)
    assert len(list(program.body.walk())) < 160


@pytest.mark.parametrize("function", REFUSED)
def test_it_is_refused_at_its_own_line(function):
    with pytest.raises(UntranslatableError, match=rf"^{likelihoods.__file__}:\d+: .*np\.where"):
        translate(adbench.LogDensity(function, likelihoods.table(), X0))


@pytest.mark.long
@pytest.mark.parametrize("function", TRANSLATED)
def test_its_gradient_is_its_slope(function, pool):
    problem = adbench.LogDensity(function, likelihoods.table(), X0)
    x = problem.x0 + 0.0123
    slopes = [(problem(x + step) - problem(x - step)) / 2e-7 for step in 1e-7 * np.eye(3)]
    with adbench.prepare(problem, "torch", pool=pool) as prepared:
        np.testing.assert_allclose(prepared.value_and_gradient(x)[1], slopes, rtol=1e-5, atol=1e-5)
