"""What every front end gives."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from adbench.program.graph import Program


@dataclass(frozen=True, eq=False)
class Translation:
    """A program, and the user's own code to hold it against.

    `true_value(x)` is what the program should give at the flat point x, or None if the user's code raises
    there. `library` is what that code runs in, as messages name it: "NumPy", "JAX" or "PyTorch".
    `accuracy` is the relative error of that code where it exceeds rounding, as with a solver's tolerance.
    `doubts` are refusals, each with its line. The first is raised if the two differ by more than that.
    """

    program: Program
    true_value: Callable[[np.ndarray], np.ndarray | None]
    library: str
    accuracy: float = 0.0
    doubts: tuple[str, ...] = ()
