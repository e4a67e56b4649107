"""Refusing a run whose results cannot fit in memory, before anything starts."""

import math

import numpy as np

from adbench.backends.remote import takes_terms
from adbench.comparison.settings import Settings
from adbench.errors import InputError
from adbench.frontends.numpy.fidelity import run_plain
from adbench.problem.definition import LogDensity, Problem
from adbench.problem.operators import OPERATORS
from adbench.tables.formatting import size
from adbench.workers import deadline, memory

# A check holds one backend's result at each of its points, and the arrays that compare them.
_COPIES = 20


def require_room(problem: Problem, settings: Settings) -> None:
    cap = memory.cap()
    for name in settings.operators_for(problem):
        with deadline.allowing(settings.timeout):
            shape = OPERATORS[name].shape(problem.dim, _output_shape(problem, takes_terms(name)))
        one = np.dtype(float).itemsize * math.prod(shape)
        if one * _COPIES > cap:
            raise InputError(
                f"The {name} of {problem.name} has {' × '.join(f'{length:,}' for length in shape)} numbers, "
                f"or {size(one)}. Checking it needs about {size(one * _COPIES)}, and a process may take "
                f"{size(cap)}. Make the problem smaller, or ask for a product such as vjp or hvp. "
                f"{memory.RAISE_THE_CAP}"
            )


def _output_shape(problem: Problem, terms: bool) -> tuple[int, ...]:
    """Native code is not run here, so its result counts as one number. The worker has its own cap."""
    if problem.function is None or (isinstance(problem, LogDensity) and not terms):
        return ()
    return (run_plain(problem, problem.x0).size,)
