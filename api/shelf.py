"""The problems as a child process finds them. Users' files run afresh each time, so none is ever stale."""

import linecache
import sys

from adbench.errors import InputError
from adbench.problem.authorship import is_users_module
from adbench.problems import Catalog, Entry, catalog


class UnknownProblemError(InputError):
    """The catalog has no such id. The service answers 404."""


class Shelf:
    def __init__(self) -> None:
        self._ours = set(sys.modules)
        # Cached bytecode misses an edit that keeps the file's length and falls within the same second.
        sys.dont_write_bytecode = True

    def catalog(self, folder: str | None, problem_id: str) -> Catalog:
        """The built-in problems, and those of each file that may define `problem_id`."""
        stale = {name for name in sys.modules.keys() - self._ours if is_users_module(sys.modules[name])}
        for name in stale:
            del sys.modules[name]
            # A folder with no __init__.py stays loaded, and `from folder import name` would find the old one.
            package, _, part = name.rpartition(".")
            if package not in stale and package in sys.modules:
                vars(sys.modules[package]).pop(part, None)
        linecache.clearcache()
        return catalog(folder, only=problem_id)

    def entry(self, folder: str | None, problem_id: str) -> Entry:
        if built_in := Catalog().get(problem_id):
            return built_in
        found = self.catalog(folder, problem_id)
        if problem_id not in found:
            raise UnknownProblemError(found.why_absent(problem_id))
        return found[problem_id]
