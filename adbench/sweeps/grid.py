"""The sizes that a sweep visits."""

import itertools
import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from adbench.errors import InputError
from adbench.tables.columns import COLUMNS

MOST_POINTS = 1000

Sizes = dict[str, Any]


def points(grid: Mapping[str, Iterable[Any]]) -> list[Sizes]:
    """Every combination of the values, each once, with numbers in rising order."""
    if not grid:
        raise InputError("A sweep needs sizes to go through, as in --set dim=2,8,32.")
    values = {name: _values(name, given) for name, given in grid.items()}
    if (count := math.prod(map(len, values.values()))) > MOST_POINTS:
        raise InputError(
            f"A sweep holds at most {MOST_POINTS:,} comparisons, not {count:,}. Give fewer values."
        )
    return [dict(zip(values, combination)) for combination in itertools.product(*values.values())]


def label(sizes: Sizes) -> str:
    return ", ".join(f"{name}={value}" for name, value in sizes.items())


def column(name: str) -> str:
    """A size's column in the sweep's table. One called `rank`, say, must not replace the summary's."""
    return f"set_{name}" if name in (*COLUMNS["summary"], "run") else name


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _values(name: str, given: Iterable[Any]) -> list[Any]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise InputError(f"The values of {name} must be a list, but are {given!r:.60}.")
    values = [value.item() if isinstance(value, np.generic) else value for value in given]
    if not values:
        raise InputError(f"Give {name} at least one value.")
    for value in values:
        if not (isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))):
            raise InputError(f"A value of {name} must be a finite number or text, but one is {value!r:.60}.")
    values = list(dict.fromkeys(values))
    return sorted(values) if all(map(is_number, values)) else values
