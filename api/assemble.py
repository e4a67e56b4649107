"""From a request, as JSON data, to the problem and the settings that the pipeline takes."""

import copy
import dataclasses
import json
from collections.abc import Callable
from typing import Any

from adbench.comparison.settings import Settings
from adbench.errors import InputError
from adbench.problem.definition import Problem
from adbench.problem.parameters import Layout
from adbench.problems import Catalog, Entry, catalog

from . import owndata


class UnknownProblemError(InputError):
    """The catalog has no such id. The service answers 404."""


class Shelf:
    """A child's catalog, loaded at first use. `source` is JSON with the arguments of `catalog`."""

    def __init__(self, source: str) -> None:
        self._source = json.loads(source)
        self._catalog: Catalog | None = None

    def catalog(self, loading: Callable[[str], None] = lambda origin: None) -> Catalog:
        if self._catalog is None:
            self._catalog = catalog(**self._source, loading=loading)
        return self._catalog


def entry_of(catalog: Catalog, problem_id: str) -> Entry:
    try:
        return catalog.require(problem_id)
    except InputError as error:
        raise UnknownProblemError(str(error)) from None


def problem_of(catalog: Catalog, request: dict[str, Any]) -> Problem:
    problem = entry_of(catalog, request["problem_id"]).build(**request.get("sizes", {}))
    if data := request.get("data"):
        problem = problem.with_data(owndata.replaced(problem.data, data))
    return _starting_at(problem, request["x0"]) if "x0" in request else problem


def settings_of(request: dict[str, Any]) -> Settings:
    names = (field.name for field in dataclasses.fields(Settings))
    return Settings(**{name: request[name] for name in names if name in request})


def _starting_at(problem: Problem, x0: list[float]) -> Problem:
    changed = copy.copy(problem)
    name, shape = problem.layout.parts[0]
    if not problem.layout.named and len(shape) == 1:
        changed.layout = Layout.of(x0, name)  # other data may need another number of parameters
    changed.x0 = changed.layout.flatten(x0, "x0")
    return changed
