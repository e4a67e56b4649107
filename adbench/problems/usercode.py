"""Runs users' files and factories, and reports what they raise as the user's error."""

import copy
import hashlib
import importlib
import importlib.util
import inspect
import linecache
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from adbench.errors import AdbenchError, InputError, UserCodeError
from adbench.problem.definition import Problem
from adbench.problems.recognition import as_problem
from adbench.workers.deadline import exit_as_exception

# Folders that users' files were loaded from.
_folders: set[Path] = set()


def read_source(path: Path) -> str:
    try:
        return importlib.util.decode_source(path.read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (SyntaxError, UnicodeDecodeError):
        raise InputError(f"{path} is not Python source in UTF-8. Save it as UTF-8.") from None


def run_file(path: Path, source: str) -> ModuleType:
    """Run `source` as a new module that lives at `path`, with the files beside it importable."""
    path = path.resolve()
    # A name of its own, so that a user's `random.py`, or a second `model.py`, replaces nothing.
    digest = hashlib.sha256(bytes(path)).hexdigest()[:8]
    module = ModuleType(re.sub(r"\W", "_", f"{path.stem}_{digest}"))
    module.__file__ = filename = str(path)
    sys.modules[module.__name__] = module
    # With no modification time the entry is never refreshed: capture reads the text that ran.
    lines = [line + "\n" for line in source.removesuffix("\n").split("\n")]
    linecache.cache[filename] = (len(source), None, lines, filename)
    with _importable(path.parent), blamed_on_user(filename):
        exec(compile(source, filename, "exec", dont_inherit=True), vars(module))
    return module


def call_factory(factory: Callable[..., Any], label: str, /, **arguments: Any) -> Problem:
    code = getattr(factory, "__code__", None)
    with blamed_on_user(code.co_filename if code else label):
        problem = factory(**arguments)
    problem = as_problem(problem, label.rpartition(":")[2])
    if not isinstance(problem, Problem):
        raise InputError(
            f"{label} returned {problem!r:.60}, but must return an adbench.LogDensity or adbench.Function."
        )
    problem = copy.copy(problem)
    problem.sizes = {
        name: value
        for name, value in (default_sizes(factory) | arguments).items()
        if name != "data" and isinstance(value, int | float | str)
    }
    return problem


def default_sizes(factory: Callable[..., Any]) -> dict[str, int]:
    """A factory's sizes are its arguments that have a whole number as their default."""
    parameters = inspect.signature(factory).parameters
    return {name: each.default for name, each in parameters.items() if type(each.default) is int}


@contextmanager
def blamed_on_user(filename: str) -> Iterator[None]:
    """Turn whatever the code of `filename` raises, `sys.exit` included, into an error with its line."""
    try:
        with exit_as_exception():
            yield
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        raise UserCodeError(_describe(error, filename)) from error


def _describe(error: BaseException, filename: str) -> str:
    if isinstance(error, SyntaxError) and error.filename and Path(error.filename).suffix:
        return _at(error.filename, error.lineno, f"{type(error).__name__}: {error.msg}")
    if isinstance(error, SystemExit):
        what = f"it calls sys.exit({error.code!r}). Put that under `if __name__ == '__main__':`."
    elif isinstance(error, AdbenchError):
        what = str(error)
    else:
        what = f"{type(error).__name__}: {error}"
    folder = Path(filename).parent
    own = [
        (frame.f_code.co_filename, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if folder.is_absolute() and Path(frame.f_code.co_filename).parent == folder
    ]
    return _at(*own[-1], what) if own else f"{filename}: {what}"


def _at(filename: str, line: int | None, what: str) -> str:
    text = linecache.getline(filename, line or 0).strip()
    return f"{filename}:{line}: {what}" + (f"\n    {text:.200}" if text else "")


@contextmanager
def _importable(folder: Path) -> Iterator[None]:
    """The folder comes first while its file runs, as for a script. Afterwards it hides no library."""
    _forget_namesakes(folder)
    _folders.add(folder)
    importlib.invalidate_caches()
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        if str(folder) in sys.path:
            sys.path.remove(str(folder))
        if str(folder) not in sys.path:
            sys.path.append(str(folder))


def _forget_namesakes(folder: Path) -> None:
    """Another user folder's `helpers.py`, imported earlier, must not stand in for this folder's."""
    for file in folder.glob("*.py"):
        origin = getattr(sys.modules.get(file.stem), "__file__", None)
        if origin and Path(origin).parent in _folders - {folder}:
            del sys.modules[file.stem]
