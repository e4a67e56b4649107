"""From a request, as JSON data, to the problem and the settings that the pipeline takes."""

import copy
import dataclasses
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from adbench.comparison.settings import Settings
from adbench.errors import InputError
from adbench.problem.definition import Problem
from adbench.problem.parameters import Layout
from adbench.problems import Entry

from . import owndata


def problem_of(built: Problem, request: dict[str, Any]) -> Problem:
    """The problem with the request's own data and x0."""
    problem = built
    if data := request.get("data"):
        problem = built.with_data(owndata.replaced(built.data, data))
    return _starting_at(problem, request["x0"]) if "x0" in request else problem


def settings_of(request: dict[str, Any]) -> Settings:
    names = (field.name for field in dataclasses.fields(Settings))
    return Settings(**{name: request[name] for name in names if name in request})


def sizes_of(problem: Problem, built: Problem, entry: Entry) -> dict[str, int]:
    """The sizes that a request's own data and x0 amount to. They have the limits that `sizes` has."""
    now, before = _extents(problem), _extents(built)
    changed = {place: extent for place, extent in now.items() if extent != before.get(place)}
    if not changed:
        return dict(built.sizes)
    implied: dict[str, int] = {}
    for name, place, offset in _ties(entry):
        if place in changed and before.get(place) == built.sizes[name] + offset:
            implied[name] = max(implied.get(name, 0), changed[place] - offset)
    sizes = {**built.sizes, **implied}
    try:
        entry.resolve({name: max(value, entry.sizes[name].low) for name, value in sizes.items()})
    except InputError as error:
        raise InputError(f"The request's own data is too large. {error}") from None
    return sizes


def _starting_at(problem: Problem, x0: list[float]) -> Problem:
    changed = copy.copy(problem)
    name, shape = problem.layout.parts[0]
    if not problem.layout.named and len(shape) == 1:
        changed.layout = Layout.of(x0, name)  # other data may need another number of parameters
    changed.x0 = changed.layout.flatten(x0, "x0")
    return changed


def _ties(entry: Entry) -> Iterator[tuple[str, tuple[str, int], int]]:
    """Each size with an extent that grows by one when it does, and the difference between the two."""
    usual = _extents(entry.build())
    for name, size in entry.sizes.items():
        step = 1 if size.default < size.high else -1
        with suppress(InputError):  # a factory may take only some values
            for place, extent in _extents(entry.build(**{name: size.default + step})).items():
                if usual.get(place) == extent - step:
                    yield name, place, usual[place] - size.default


def _extents(problem: Problem) -> dict[tuple[str, int], int]:
    """The number of parameters, the length of each axis of the data, and each of its whole numbers."""
    extents = {("", 0): problem.dim}
    for name, value in owndata.entries(problem.data).items():
        lengths = (int(value),) if isinstance(value, int | np.integer) else np.shape(value)
        extents |= {(name, axis): length for axis, length in enumerate(lengths)}
    return extents
