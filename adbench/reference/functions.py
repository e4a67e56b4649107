"""A solver's block as the reference's own solvers see it: a function in MPFR, and the switches inside it.

A switch is a comparison, a maximum, a floor or the like. Where one changes along the way, the function has a
kink or a jump. A solver must end a step exactly there, and that end must move with the parameters.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import gmpy2
import numpy as np

from adbench.errors import SolverError
from adbench.program.facts import Trait
from adbench.program.graph import Node
from adbench.program.holders import named
from adbench.program.primitives import has
from adbench.reference.arithmetic import PRECISE, rough

# What the solvers inside a block keep between its runs at almost the same arguments.
Held = dict[Any, Any]

TINY = gmpy2.mpfr(2.0**-100)
_MOST_RANKED = 8


def is_switch(node: Node) -> bool:
    if not has(node, Trait.CHOOSES) or has(node, Trait.BY_DETERMINANT) or node.inputs[0].dtype != "float":
        return False
    if has(node, Trait.BY_RANK | Trait.BY_ORDER):
        return node.inputs[0].size <= _MOST_RANKED
    return node.op != "cast" or node.outputs[0].dtype == "int"


def margins(node: Node, inputs: Sequence[Any]) -> tuple[np.ndarray, np.ndarray]:
    """Smooth numbers that pass through zero where the node switches, and a label for the side of each."""
    a = inputs[0]
    if has(node, Trait.BY_STEP):
        a = np.ravel(a / inputs[1] if len(inputs) > 1 else a) - (0.5 if node.op == "rint" else 0.0)
        nearest = np.rint(rough(a))
        return a - nearest, 2 * nearest + np.sign(rough(a - nearest))
    if has(node, Trait.BY_RANK | Trait.BY_ORDER):
        found = np.subtract.outer(np.ravel(a), np.ravel(a))[np.triu_indices(np.size(a), 1)]
    else:
        found = np.concatenate([np.ravel(a - other) for other in inputs[1:] or [0]])
    return found, np.sign(rough(found))


@dataclass(frozen=True)
class Sides:
    """Where every switch stood in one run of the block, in the order in which they ran."""

    margins: np.ndarray
    labels: np.ndarray

    def first_change(self, later: "Sides") -> int | None:
        """A switch that stands exactly on its edge here may leave it either way."""
        both = min(len(self.labels), len(later.labels))
        if not both:
            return None
        changed = (abs(self.labels[:both] - later.labels[:both]) > 0) & (self.margins[:both] != 0)
        return int(changed.argmax()) if changed.any() else None


_NO_SIDES = Sides(np.empty(0), np.empty(0))


@dataclass(frozen=True)
class Function:
    """`run(held, *outer, *arguments)` runs the block, and adds (switch, inputs) to `seen` for each switch."""

    node: Node
    run: Callable[..., Any]
    seen: list[tuple[Node, Sequence[Any]]]
    outer: Sequence[Any]

    def __call__(self, held: Held, *arguments: Any) -> Any:
        self.seen.clear()
        return self.run(held, *self.outer, *arguments)

    def latest_sides(self) -> Sides:
        found = [margins(node, inputs) for node, inputs in self.seen]
        return Sides(*map(np.concatenate, zip(*found))) if found else _NO_SIDES

    def sides(self, held: Held, *arguments: Any) -> Sides:
        self(held, *map(PRECISE.lift, arguments))
        return self.latest_sides()

    def twin(self, moving: Sequence[bool]) -> "Function":
        """The function after a `TINY` step in the outer values. Steps must suit its change as well."""
        random = np.random.default_rng(29)
        return replace(
            self,
            outer=[a + TINY * direction(random, a) if moves else a for a, moves in zip(self.outer, moving)],
        )

    def failure(self, what: str) -> SolverError:
        return SolverError(f"The reference's {named(self.node)} {what}.")


def direction(random: np.random.Generator, array: Any) -> Any:
    """A generic change of about each entry's own size."""
    sizes = np.nan_to_num(abs(rough(array)), posinf=0.0)
    return (np.where(sizes == 0, 1.0, sizes) * random.uniform(0.5, 1, sizes.shape))[()]


def jacobian(function: Callable[[np.ndarray], np.ndarray], z: np.ndarray, value: np.ndarray) -> np.ndarray:
    """In float64, and good to its last place. It only steers iterations, and is never part of a result."""
    columns = []
    for axis, entry in enumerate(z):
        moved, step = z.copy(), TINY * max(abs(entry), 1)
        moved[axis] += step
        columns.append((function(moved) - value) / step)
    return rough(np.array(columns)).T
