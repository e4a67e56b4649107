"""The child process that describes problems, and reads and tries a request before the server accepts it."""

import hashlib
import json
import warnings
from typing import Any

from adbench import problems
from adbench.backends import registry
from adbench.comparison import pipeline
from adbench.errors import InputError
from adbench.problem.definition import Problem
from adbench.problems import Catalog, Entry
from adbench.problems.usercode import blamed_on_user
from adbench.reports import changes, diff
from adbench.store import Store
from adbench.store.queue import Job
from adbench.sweeps import grid
from adbench.tables.result import new_run_id
from adbench.workers import serving

from . import limits, owndata, parsing
from .assemble import problem_of, settings_of, sizes_of
from .children import explained
from .shelf import Shelf


class Intake:
    """`folder` is the server's folder of problems, if it has one."""

    def __init__(self) -> None:
        self._shelf = Shelf()

    @explained
    def list_built_in(self, folder: str | None) -> tuple[list[dict[str, Any]], list[str]]:
        """The built-in problems, and the origins of the others. No user's code runs."""
        return [_listed(entry) for entry in Catalog().values()], problems.origins(folder)

    @explained
    def list_origin(self, folder: str | None, origin: str) -> dict[str, Any]:
        found, built_in = self._shelf.catalog(folder, origin.removesuffix(".py")), Catalog()
        listed = [_listed(entry) for entry in found.values() if entry.id not in built_in]
        return {"problems": listed, "broken": found.broken}

    @explained
    def describe_problem(self, folder: str | None, problem_id: str) -> dict[str, Any]:
        entry = self._shelf.entry(folder, problem_id)
        problem = entry.build()
        facts = {"dim": problem.dim, "operators": problem.operators, "data": owndata.describe(problem.data)}
        return _listed(entry) | facts

    @explained
    def list_backends(self, folder: str | None) -> dict[str, Any]:
        backends = []
        for runtime in registry.runtimes():
            faults = [finding for finding in runtime.diagnose() if not finding.ok]
            detail = " ".join(
                f"{fault.subject}: {fault.detail.rstrip('.')}. {fault.remedy}".strip() for fault in faults
            )
            state = {"runtime": runtime.name, "available": not faults, "detail": detail, "default": True}
            backends += [{"name": name, **state} for name in runtime.backends]
            for finding in runtime.diagnose_optional():
                lacking = (
                    "" if finding.ok else f"{finding.subject}: {finding.detail.rstrip('.')}. {finding.remedy}"
                )
                own = {"available": finding.ok, "detail": lacking.strip(), "default": False}
                backends.append({"name": finding.subject, **state, **own})
        return {"backends": backends}

    @explained
    def compare(
        self, folder: str | None, out: str, before: str, after: str, threshold: float, as_page: bool
    ) -> Any:
        """Here, because two large runs take seconds to load."""
        old, new = map(Store(out, create=False).load, (before, after))
        found = diff.diff(old, new, threshold)
        return changes.page(found, old, new) if as_page else found.document()

    @explained
    def fingerprint(self, folder: str | None, kind: str, body: bytes) -> str:
        """What tells a repeated request from another one with the same idempotency key."""
        return _fingerprint(kind, parsing.parsed(kind, body))

    @explained
    def accept(self, folder: str | None, kind: str, body: bytes) -> tuple[Job, str]:
        """The job that a sound request makes, without the posted data, and the request's fingerprint."""
        request = parsing.parsed(kind, body)
        entry = self._shelf.entry(folder, request["problem_id"])
        if kind == "sweep":
            _check_sweep(entry, request)
            command, sizes = "sweep", request["grid"]
        else:
            command, sizes = "compare" if request["timed"] else "check", _check_run(entry, request)
        job = Job(new_run_id(), kind, entry.id, command, _brief(request), sizes)
        return job, _fingerprint(kind, request)


def _check_run(entry: Entry, request: dict[str, Any]) -> dict[str, int]:
    """The sizes of the run, if it can be accepted."""
    built = entry.build(**request["sizes"])
    problem = problem_of(built, request)
    sizes = sizes_of(problem, built, entry)
    if problem.function and ("data" in request or "x0" in request):
        _call_once(problem)
    pipeline.validate(problem, settings_of(request))
    return sizes


def _check_sweep(entry: Entry, request: dict[str, Any]) -> None:
    cells = [entry.resolve(sizes) for sizes in grid.points(request["grid"])]
    # Every size is at its largest in the last one.
    pipeline.validate(entry.build(**cells[-1]), settings_of(request))


def _brief(request: dict[str, Any]) -> dict[str, Any]:
    """The request as the history keeps it. `omitted` names the fields that it does not."""
    numbers = {"x0": len(request.get("x0", ())), "points": sum(map(len, request.get("points", ())))}
    short = [name for name, count in numbers.items() if count <= limits.KEPT_NUMBERS]
    omitted = [name for name in parsing.BULKY if name in request and name not in short]
    return {name: value for name, value in request.items() if name not in omitted} | {"omitted": omitted}


def _fingerprint(kind: str, request: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps([kind, request], sort_keys=True).encode()).hexdigest()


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


if __name__ == "__main__":
    serving.serve(Intake())
