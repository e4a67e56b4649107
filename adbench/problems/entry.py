"""One problem of the catalog: how to build it, and the sizes at which it may be built."""

import copy
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

from adbench.errors import InputError
from adbench.problem.definition import Problem


@dataclass(frozen=True)
class Size:
    """A whole-number parameter of a problem. The limits are inclusive."""

    default: int
    low: int
    high: int


@dataclass(frozen=True)
class Entry:
    """`joint` names sizes whose product counts the numbers in the problem's largest array."""

    id: str
    description: str
    sizes: dict[str, Size]
    factory: Callable[..., Problem] = field(repr=False)
    joint: tuple[str, ...] = ()

    # 400 MB of float64, of which a run holds a few copies.
    MOST_NUMBERS = 50_000_000

    def resolve(self, given: Mapping[str, Any]) -> dict[str, int]:
        """Every size, with defaults filled in. Refuses what is out of bounds, and builds nothing."""
        sizes = {name: size.default for name, size in self.sizes.items()}
        sizes |= {name: self._within_limits(name, value) for name, value in given.items()}
        if (numbers := math.prod(sizes[name] for name in self.joint)) > self.MOST_NUMBERS:
            raise InputError(
                f"{self.id} allows at most {self.MOST_NUMBERS:,} for {' × '.join(self.joint)}, "
                f"but that is {numbers:,}. Make one of them smaller."
            )
        return sizes

    def build(self, /, **sizes: Any) -> Problem:
        sizes = self.resolve(sizes)
        problem = copy.copy(self.factory(**sizes))
        problem.name, problem.sizes = self.id, sizes
        return problem

    def _within_limits(self, name: str, value: Any) -> int:
        if name not in self.sizes:
            known = f"Its sizes are: {', '.join(self.sizes)}." if self.sizes else "It has no sizes."
            raise InputError(f"{self.id} has no size {name!r}. {known}")
        size = self.sizes[name]
        is_number = isinstance(value, Real) and not isinstance(value, bool)
        if not (is_number and size.low <= value <= size.high and value == int(value)):
            raise InputError(
                f"{self.id} needs a whole number from {size.low:,} to {size.high:,} for {name}, "
                f"but got {value!r:.40}."
            )
        return int(value)
