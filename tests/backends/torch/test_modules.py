"""A `torch.nn.Module` as native code, and the routes to its per-sample gradients."""

import importlib.util

import numpy as np
import pytest
import torch
from scipy.special import softmax

import adbench
from adbench.backends.torch.per_sample import opacus_hooks
from adbench.backends.torch.runtime import RUNTIME
from adbench.comparison.lineup import select
from adbench.comparison.settings import Settings
from adbench.errors import BackendError, UnavailableError, UnsupportedError

ROWS = ["torch", "torch:loop", "torch:vmap", "torch:opacus"]
rng = np.random.default_rng(0)
DATA = {"X": rng.normal(size=(6, 3)), "y": rng.integers(2, size=6)}
LOSS = torch.nn.CrossEntropyLoss(reduction="none")


def classifier(module, x0=None, loss=LOSS):
    dim = None if x0 else sum(p.numel() for p in module.parameters() if p.requires_grad)
    return adbench.LogDensity(data=DATA, x0=x0, dim=dim, pointwise=True, native={"torch": (module, loss)})


def residuals(weight, bias):
    return softmax(DATA["X"] @ weight.T + bias, axis=1) - np.eye(2)[DATA["y"]]


@pytest.mark.parametrize("row", ROWS)
def test_any_order_of_calls_gives_the_analytic_gradients(pool, require, row):
    require(row)
    layer = torch.nn.Linear(3, 2).eval()
    before = layer.weight.clone()
    # The opposite of the module's own order.
    problem = classifier(layer, {"bias": np.zeros(2), "weight": np.ones((2, 3))})
    with adbench.prepare(problem, row, pool=pool) as prepared:
        for x in rng.normal(size=(3, 8)):
            errors = residuals(x[2:].reshape(2, 3), x[:2])
            expected = np.hstack([errors, np.einsum("nk,nd->nkd", errors, DATA["X"]).reshape(6, -1)])
            np.testing.assert_allclose(prepared.per_sample_gradients(x), expected, atol=1e-14)
            np.testing.assert_allclose(prepared.value_and_gradient(x)[1], expected.sum(0), atol=1e-14)
            assert prepared.hessian(x).shape == (8, 8)
    weight = rng.normal(size=(2, 3))
    with adbench.prepare(problem.wrt("X", {"bias": [0, 0], "weight": weight}), row, pool=pool) as prepared:
        for _ in range(2):
            found = prepared.value_and_gradient(DATA["X"])[1]
            np.testing.assert_allclose(found, residuals(weight, 0) @ weight, atol=1e-14)
    assert layer.weight.dtype == torch.float32
    assert torch.equal(layer.weight, before)


def test_the_routes_agree_on_a_module_that_holds_its_loss(pool, require):
    require("torch:opacus")

    class Network(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.hidden, self.norm, self.out = (
                torch.nn.Linear(3, 4),
                torch.nn.LayerNorm(4),
                torch.nn.Linear(4, 1),
            )
            self.hidden.bias.requires_grad_(False)

        def forward(self, X, y):
            return (self.out(self.norm(self.hidden(X)).tanh())[:, 0] - y) ** 2

    problem = adbench.LogDensity(data=DATA, dim=25, pointwise=True, native={"torch": Network()})
    found = []
    for row in ROWS:
        with adbench.prepare(problem, row, pool=pool) as prepared:
            found.append(prepared.per_sample_gradients(problem.x0))
    assert found[0].shape == (6, 25)
    assert found[0].all()
    np.testing.assert_allclose(found[1:], [found[0]] * 3, rtol=1e-9)


def test_the_rows_are_added_for_a_modules_per_sample_gradients_alone():
    problem = classifier(torch.nn.Linear(3, 2))
    assert select(problem, Settings(operators="per-sample"))[-3:] == tuple(ROWS[1:])
    assert "torch:loop" not in select(problem, Settings())
    assert "torch:loop" not in select(problem.wrt("X"), Settings(operators="per-sample"))


def test_opacus_is_unavailable_without_the_package(monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None if name == "opacus" else find(name))
    with pytest.raises(UnavailableError, match="pip install opacus"):
        RUNTIME.environment("torch:opacus", 1, print)


def test_samples_that_affect_each_other_have_only_the_general_route(pool):
    problem = classifier(torch.nn.Linear(3, 2), loss=lambda out, data: LOSS(out - out.mean(0), data["y"]))
    with (
        adbench.prepare(problem, "torch:loop", pool=pool) as prepared,
        pytest.raises(UnsupportedError, match="affect"),
    ):
        prepared.per_sample_gradients(problem.x0)
    with adbench.prepare(problem, "torch", pool=pool) as prepared:
        assert prepared.per_sample_gradients(problem.x0).shape == (6, 8)


@pytest.mark.parametrize(
    ("problem", "message"),
    [
        (classifier(torch.nn.Linear(3, 2), {"weight": np.ones((3, 2))}), r"weight \[2, 3\], bias \[2\]"),
        (classifier(torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.Dropout())), r"module\.eval"),
        (classifier(torch.nn.Linear(3, 2)).with_data({"a": DATA["X"], "y": DATA["y"]}), "Name the entries"),
    ],
)
def test_a_module_that_does_not_fit_is_explained(pool, problem, message):
    with pytest.raises(BackendError, match=message):
        adbench.prepare(problem, "torch", pool=pool)


def test_hooks_are_removed_after_an_error():
    pytest.importorskip("opacus")
    layer = torch.nn.Linear(3, 2).eval()
    attributes = set(vars(layer))

    def two_backward_passes():
        inputs = torch.ones(4, 3, requires_grad=True)
        logits = layer(inputs)
        return [torch.autograd.grad(logit.sum(), inputs, retain_graph=True)[0] for logit in logits.T]

    with pytest.raises(IndexError, match="pop from empty list"), opacus_hooks(layer):
        two_backward_passes()
    assert torch.equal(two_backward_passes()[1][0], layer.weight[1])
    assert set(vars(layer)) == attributes
    assert not (layer.training or layer._forward_hooks or layer._backward_hooks or vars(layer.weight))
