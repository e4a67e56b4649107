"""Send the user's own code to a worker, which may be unable to import it."""

import contextlib
import copy
import inspect
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from adbench.errors import InputError
from adbench.frontends.native.code import Native, SourceFile, WithData
from adbench.frontends.native.data import plain_data
from adbench.problem.authorship import is_users_module
from adbench.problem.definition import Problem
from adbench.workers.pickling import REMEDY, dumps


@dataclass(frozen=True)
class Packed:
    """`source` and `entry` are the code's text and name, for the report. `Native.unpack` reads `pickled`."""

    source: str
    entry: str
    pickled: bytes


def pack(problem: Problem, given: Any, terms: bool, *, convert: bool = True, **options: Any) -> Packed:
    """A snapshot of code and data. `given` is a callable or "file.py:name", or a tuple of callables."""
    parts = given if isinstance(given, tuple) else (given,)
    if isinstance(given, str):
        given = _read(given)
        source, entry = given.text, given.name
    elif parts and all(map(callable, parts)):
        source, entry = "\n".join(map(_source_of, parts)), problem.name
    else:
        raise InputError(
            f'Native code must be a function f(x, data) or "file.py:name", but is {given!r:.80}.'
        )
    shell = copy.copy(problem)
    shell.function, shell.gradient, shell.data, shell.native = None, None, None, {}
    if getattr(given, "takes_data_as_given", False) and problem.variable is None:
        native = Native(WithData(given, problem.data), shell, None, terms, options)
    else:
        native = Native(given, shell, plain_data(problem.data) if convert else problem.data, terms, options)
    try:
        return Packed(source, entry, dumps(native))
    except Exception as error:
        raise InputError(
            f"The code or the data of {problem.name} cannot be sent to a worker process: {error}. {REMEDY}"
        ) from None


def _read(spec: str) -> SourceFile:
    file, _, name = spec.rpartition(":")
    if not file.endswith(".py") or not name.isidentifier():
        raise InputError(f'Native code in a file is named as "file.py:name", not as {spec!r:.80}.')
    path = Path(file).expanduser().resolve()
    try:
        text = path.read_bytes().decode("utf-8-sig")
        compile(text, path, "exec")
    except OSError as error:
        raise InputError(f"Cannot read {file}: {error.strerror}.") from None
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{file} is not valid Python: {error}.") from None
    if name not in text:
        raise InputError(f"{file} does not define {name!r}.")
    return SourceFile(str(path), name, text)


def _source_of(code: Any) -> str:
    for candidate in (code, getattr(code, "func", code), type(code)):
        with contextlib.suppress(OSError, TypeError):
            if inspect.isroutine(candidate) or is_users_module(inspect.getmodule(candidate)):
                return inspect.getsource(candidate)
    return f"# {type(code).__qualname__}\n"
