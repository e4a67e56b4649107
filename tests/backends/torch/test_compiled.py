import numpy as np
import pytest
import torch

import adbench
from adbench.backends.torch.runtime import RUNTIME
from adbench.errors import UnavailableError

X = np.array([0.3, -0.7])


def waves(x, data):
    return np.sum(np.sin(x))


def ported(x, data):
    return torch.sum(torch.sin(x))


@pytest.mark.parametrize("native", [None, {"torch": ported}])
@pytest.mark.long
def test_generated_and_native_code_compile(pool, require, native):
    require("torch:compile")
    problem = adbench.LogDensity(waves, x0=X, native=native)
    with adbench.prepare(problem, "torch:compile", pool=pool, timeout=600) as prepared:
        assert prepared.value_and_gradient(2 * X)[1] == pytest.approx(np.cos(2 * X), rel=1e-14)


def test_it_is_unavailable_without_a_compiler(monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    with pytest.raises(UnavailableError, match="no-such-compiler"):
        RUNTIME.environment("torch:compile", 1, print)
    assert all(finding.ok for finding in RUNTIME.diagnose())
