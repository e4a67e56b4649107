"""The variant `torch:compile`."""

import sys

import torch

from adbench.backends.python import functional
from adbench.backends.python.calls import Step
from adbench.backends.torch import routes as eager
from adbench.backends.torch.routes import Function

# Autograd can make one backward pass through compiled code. Anything more must be compiled whole.
_ONE_PASS = ("value", "gradient", "vjp")


def is_functional(backend: str, operator: str) -> bool:
    """Whether the step is made of `torch.func` transforms, so that x need not be tracked."""
    return backend == "torch:compile" and operator not in _ONE_PASS


def routes(f: Function, operator: str, dim: int, output: tuple[int, ...]) -> dict[str, Step]:
    import torch._dynamo

    # Problems share the code of their wrappers, and past this limit PyTorch would quietly stop compiling.
    torch._dynamo.config.cache_size_limit = torch._dynamo.config.accumulated_cache_size_limit = 1_000_000
    torch._dynamo.utils.counters.clear()
    if operator in _ONE_PASS:
        return eager.routes(torch.compile(lambda x: f(x), dynamic=False), operator, dim, output, False)
    return {
        str(route): torch.compile(functional.build(torch.func, f, operator, route, not output), dynamic=False)
        for route in functional.routes(operator, dim, output)
        # Forward over forward mode drops the second derivatives of an autograd.Function.
        if not (route.inner and route.outer)
    }


def release() -> None:
    """Forget compiled code, which holds on to its problem's data."""
    if "torch._inductor" in sys.modules:
        torch.compiler.reset()


def note() -> str:
    """What happened while the last routes were compiled."""
    counters, notes = torch._dynamo.utils.counters, []
    if counters["inductor"]["fxgraph_cache_hit"] or counters["aot_autograd"]["autograd_cache_hit"]:
        notes.append("Preparation gained from torch.compile's cache on disk.")
    if counters["graph_break"]:
        notes.append("torch.compile broke the graph, so some of it runs in Python.")
    return " ".join(notes)
