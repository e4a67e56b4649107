"""The child process that describes problems, and tries a request before the server accepts it."""

import functools
import sys
import warnings
from collections.abc import Callable
from typing import Any

from adbench.backends import registry
from adbench.comparison import pipeline
from adbench.errors import InputError
from adbench.problem.definition import Problem
from adbench.problems import Catalog, Entry
from adbench.problems.usercode import blamed_on_user
from adbench.sweeps import grid

from . import owndata
from .assemble import Shelf, entry_of, problem_of, settings_of
from .child import Message, work


def list_problems(catalog: Catalog) -> dict[str, Any]:
    return {"problems": [_listed(entry) for entry in catalog.values()], "broken": catalog.broken}


def describe_problem(catalog: Catalog, problem_id: str) -> dict[str, Any]:
    entry = entry_of(catalog, problem_id)
    problem = entry.build()
    facts = {"dim": problem.dim, "operators": problem.operators, "data": owndata.describe(problem.data)}
    return _listed(entry) | facts


def list_backends(catalog: Catalog) -> dict[str, Any]:
    backends = []
    for runtime in registry.runtimes():
        faults = [finding for finding in runtime.diagnose() if not finding.ok]
        detail = " ".join(
            f"{fault.subject}: {fault.detail.rstrip('.')}. {fault.remedy}".strip() for fault in faults
        )
        state = {"runtime": runtime.name, "available": not faults, "detail": detail}
        backends += [{"name": name, **state} for name in runtime.backends]
    return {"backends": backends}


def check_run(catalog: Catalog, request: dict[str, Any]) -> None:
    problem = problem_of(catalog, request)
    pipeline.validate(problem, settings_of(request))
    if problem.function and ("data" in request or "x0" in request):
        _call_once(problem)


def check_sweep(catalog: Catalog, request: dict[str, Any]) -> None:
    entry = entry_of(catalog, request["problem_id"])
    cells = [entry.resolve(sizes) for sizes in grid.points(request["grid"])]
    pipeline.validate(entry.build(**cells[0]), settings_of(request))


def _listed(entry: Entry) -> dict[str, Any]:
    sizes = {name: vars(size) for name, size in entry.sizes.items()}
    return {"id": entry.id, "description": entry.description, "sizes": sizes}


def _call_once(problem: Problem) -> None:
    code = getattr(problem.function, "__code__", None)
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            blamed_on_user(code.co_filename if code else problem.name),
        ):
            problem(problem.x0)
    except InputError as error:
        raise InputError(
            f"{problem.name} does not run on this data with {problem.dim} parameters. Give entries whose "
            f"shapes agree, and `sizes` or `x0` to match them. {error}"
        ) from None


_ACTIONS: dict[str, Any] = {
    action.__name__: action
    for action in (list_problems, describe_problem, list_backends, check_run, check_sweep)
}


def _handle(shelf: Shelf, task: Message, progress: Callable[[str], None], cancel: object) -> Any:
    return _ACTIONS[task["action"]](shelf.catalog(progress), *task["arguments"])


if __name__ == "__main__":
    work(functools.partial(_handle, Shelf(sys.argv[1])))
