import numpy as np
import pytest

import adbench
from adbench.comparison.pipeline import validate
from adbench.comparison.settings import Settings
from adbench.workers import memory


@pytest.fixture(autouse=True)
def small_machine(monkeypatch):
    monkeypatch.setenv(memory.CAP_VARIABLE, "0.5")


def bowl(x, data):
    return -x @ x


def test_a_hessian_that_cannot_fit_is_refused_with_its_size_and_a_product_is_not():
    problem = adbench.LogDensity(bowl, dim=100_000)
    with pytest.raises(adbench.InputError, match=r"100,000 × 100,000 numbers, or 80 GB.*500 MB"):
        adbench.check(problem, operators="hessian")
    validate(problem, Settings(operators="gradient,hvp"))


def test_a_jacobian_is_sized_by_the_functions_result():
    with pytest.raises(adbench.InputError, match="9,000 × 3,000"):
        validate(adbench.Function(lambda x, data: np.tile(x, 3), dim=3000), Settings())


def test_a_worker_that_passes_its_cap_costs_its_row_alone():
    def hoards(x, data):
        import time

        kept = []
        for _ in range(100):
            kept.append(np.ones(2_500_000))
            time.sleep(0.01)

    summary = adbench.check(adbench.LogDensity(bowl, dim=2, gradient=hoards), "gradient").summary
    assert (summary["verdict"][0], summary["cause"][0]) == ("failed", "out-of-memory")
    assert "a process may take 0.5 GB" in summary["detail"][0]


def test_a_cap_that_is_no_number_is_named(monkeypatch):
    monkeypatch.setenv(memory.CAP_VARIABLE, "8G")
    with pytest.raises(adbench.InputError, match="ADBENCH_MEMORY_GB"):
        memory.cap()
