import re
import runpy
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import adbench
from adbench.errors import BackendError
from adbench.workers import machine


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv(machine.CACHE_VARIABLE, str(tmp_path))
    return tmp_path


def misfit(x, data):
    return np.sum((x - data) ** 2)


def choose(pool, gradient, backends="gradient,jax", data=1.0, **options):
    """The backend, and whether it was timed."""
    said = []
    problem = adbench.LogDensity(misfit, data, dim=2, gradient=gradient)
    with adbench.fastest(
        problem, backends, points=[[1, 2]], pool=pool, progress=said.append, **options
    ) as best:
        assert list(best([0.0, 0.0])[1]) == [-2 * data] * 2
        return best.backend, any(message.startswith("Timing") for message in said)


def test_neither_a_wrong_backend_nor_a_slow_one_is_chosen(pool):
    assert choose(pool, lambda x, data: x) == ("jax", True)
    assert choose(pool, lambda x, data: time.sleep(0.06) or 2 * (x - data)) == ("jax", True)


def test_the_choice_is_remembered_until_something_changes(pool, cache):
    def timed(**options):
        return choose(pool, lambda x, data: 2 * (x - data), "gradient", **options)[1]

    assert [timed(), timed()] == [True, False]
    (file,) = cache.rglob("*.json")
    file.write_text("[")
    assert [timed(), timed(data=2.0), timed(refresh=True), timed()] == [True, True, True, False]


def test_with_no_correct_backend_it_raises_with_the_reason(pool):
    with pytest.raises(BackendError, match="No backend is correct: gradient is wrong"):
        choose(pool, lambda x, data: x, "gradient")


def once_differentiable(x, data):
    import torch

    class Exp(torch.autograd.Function):
        @staticmethod
        def forward(context, v):
            context.slope = v.detach().exp()
            return v.exp()

        @staticmethod
        def backward(context, cotangent):
            return cotangent * context.slope

    return (Exp.apply(x) + x**2).sum()


def test_each_operator_is_checked_on_first_use_and_comes_from_a_backend_that_is_right(pool, monkeypatch):
    problem = adbench.LogDensity(
        lambda x, data: np.sum(np.exp(x) + x**2), x0=[1.0], native={"torch": once_differentiable}
    )
    with adbench.fastest(problem, "torch", points=[[1.0]], pool=pool) as alone:
        assert alone([1.0])[1] == pytest.approx(np.e + 2)
        with pytest.raises(BackendError, match="No hessian can be handed over"):
            alone.hessian([1.0])
    # With one call in all, the backend that compiles nothing wins.
    with adbench.fastest(problem, "torch,jax", points=[[1.0]], calls=1, pool=pool) as best:
        assert best.hessian([1.0])[0, 0] == pytest.approx(np.e + 2)


def test_a_hand_written_gradient_is_handed_over_only_if_asked_for(pool):
    assert choose(pool, lambda x, data: 2 * (x - data), "torch")[0] == "torch"


def example(name):
    return runpy.run_path(str(Path(__file__).parents[2] / "examples" / name))["main"]


def test_the_scipy_example_finds_the_coefficients(pool):
    assert example("optimise.py")("jax", pool=pool).x == pytest.approx([1, -2, 0.5], abs=0.2)


def test_the_nutpie_example_finds_the_posterior(pool):
    pytest.importorskip("nutpie")
    assert example("sample.py")("jax", pool=pool) == pytest.approx({"mu": 3, "sigma": 2}, abs=0.25)


@pytest.mark.long
def test_the_blackjax_example_finds_the_posterior():
    pytest.importorskip("blackjax")
    script = Path(__file__).parents[2] / "examples" / "sample_blackjax.py"
    said = subprocess.run(
        [sys.executable, script, "torch"], capture_output=True, text=True, check=True
    ).stdout
    assert list(map(float, re.findall(r"about ([\d.]+)", said))) == pytest.approx([3, 2], abs=0.25)
