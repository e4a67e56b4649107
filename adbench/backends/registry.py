"""The runtimes, and which of them runs a backend."""

import difflib
import functools
from importlib import import_module

from adbench.backends.contract import Runtime
from adbench.errors import InputError
from adbench.problem.definition import Problem

# The slowest to start comes first, and gets a core to itself when there are too few.
_FOLDERS = ("julia", "torch", "jax", "numpy")


@functools.cache
def runtimes() -> tuple[Runtime, ...]:
    return tuple(import_module(f"adbench.backends.{folder}.runtime").RUNTIME for folder in _FOLDERS)


def runtime_of(backend: str) -> Runtime:
    """The runtime that runs `backend`. An unknown name is an `InputError` that lists the valid ones."""
    for runtime in runtimes():
        if isinstance(backend, str) and runtime.accepts(backend):
            return runtime
    variants = [variant for runtime in runtimes() for variant in runtime.variants(16)]
    close = difflib.get_close_matches(
        str(backend).lower(), [*standard_backends(), *optional_backends(), *variants], n=1
    )
    raise InputError(
        f"Unknown backend {backend!r:.80}.{f' Did you mean {close[0]}?' if close else ''} The backends are "
        f"{', '.join(standard_backends())} (or all) and, if you name them, {', '.join(optional_backends())}, "
        f"with variants such as {', '.join(variants)}."
    )


def runtime_named(name: str) -> Runtime:
    """The runtime that a key of `native=` or a target of `export` names."""
    known = {runtime.name: runtime for runtime in runtimes() if runtime.backends}
    if name not in known:
        raise InputError(f"Unknown runtime {name!r:.80}. The runtimes are {', '.join(known)}.")
    return known[name]


def runs_own_code(runtime: Runtime, problem: Problem) -> bool:
    """Whether `runtime` runs code that the user wrote for it, and not the captured program."""
    return runtime.name in problem.native or not runtime.backends


def standard_backends() -> tuple[str, ...]:
    """What "all" means."""
    return tuple(backend for runtime in runtimes() for backend in runtime.backends)


def optional_backends() -> tuple[str, ...]:
    """The backends that "all" leaves out, since they take minutes to install."""
    return tuple(backend for runtime in runtimes() for backend in runtime.optional)
