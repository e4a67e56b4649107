"""Generated code gives autograd no more to do than careful hand-written code does."""

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import adbench
from adbench.backends.python.calls import define
from adbench.backends.torch.runtime import RUNTIME
from adbench.frontends.numpy.recording import capture


class Work(TorchDispatchMode):
    """Counts operations, and the numbers that they write."""

    operations = numbers = 0

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        self.operations += 1
        self.numbers += result.numel() if isinstance(result, torch.Tensor) and not function.is_view else 0
        return result


def work(function, data, dim):
    data = {name: torch.tensor(e) if isinstance(e, np.ndarray) else e for name, e in data.items()}
    x = torch.full((dim,), 0.5, dtype=torch.float64, requires_grad=True)
    with Work() as counted:
        torch.autograd.grad(function(x, data), x)
    return counted


def generated_work(function, data, dim):
    code = RUNTIME.emit(capture(adbench.LogDensity(function, data, dim=dim)), "torch")
    return work(define(code), code.data, dim)


def test_a_recursion_over_data_costs_no_more_than_by_hand():
    def smooth(x, data):
        level = 0.0
        for t in range(len(data["y"])):
            level = x[0] * level + data["y"][t] / x[1]
        return level

    def by_hand(x, data):
        level, (decay, scale) = 0.0, x
        for y in data["y"].tolist():
            level = decay * level + y / scale
        return level

    data = {"y": np.linspace(1, 2, 100)}
    assert generated_work(smooth, data, 2).operations <= work(by_hand, data, 2).operations


def test_a_loop_over_the_parameters_is_not_quadratic():
    def walk(x, data):
        total = 0.0
        for t in range(1, len(x)):
            total = np.tanh(total + x[t] * x[t - 1] * x[0])
        return total

    small, large = (generated_work(walk, {}, dim).numbers for dim in (50, 500))
    assert large < 11 * small
