"""The built-in `per-sample` problem with a `torch.nn.Module` as its PyTorch code."""

import torch

import adbench
from adbench.loading import load_problem

built_in = load_problem("per-sample")
torch.manual_seed(0)
layer = torch.nn.Linear(10, 2)


def log_likelihood(logits, y):
    """One term for each sample."""
    return -torch.nn.functional.cross_entropy(logits, y, reduction="none")


problem = adbench.LogDensity(
    built_in.function,
    built_in.data,
    x0={name: parameter.detach() for name, parameter in layer.named_parameters()},
    pointwise=True,
    native={"torch": (layer, log_likelihood)},
)
