"""What every front end gives."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from adbench.program.graph import Program, Source


@dataclass(frozen=True)
class Rule:
    """A derivative rule that the user wrote. `name` fits into a sentence, as "`Cube.backward`" does."""

    name: str
    source: Source


@dataclass(frozen=True, eq=False)
class Translation:
    """A program, and the user's own code to hold it against.

    `true_value(x)` is what the program should give at the flat point x, or None if the user's code raises
    there. `library` is what that code runs in, as messages name it: "NumPy", "JAX" or "PyTorch".
    `accuracy` is the relative error of that code where it exceeds rounding, as with a solver's tolerance.
    `doubts` are refusals, each with its line. If the two differ, the first is raised as the cause.
    `shortened` is one for code that may work in float32. It is raised at a far smaller difference.
    `faulty_rules(x, order)` are the code's own rules that do not give their functions' derivatives at x.
    """

    program: Program
    true_value: Callable[[np.ndarray], np.ndarray | None]
    library: str
    accuracy: float = 0.0
    doubts: tuple[str, ...] = ()
    shortened: str = ""
    faulty_rules: Callable[[np.ndarray, int], list[Rule]] = lambda x, order: []
