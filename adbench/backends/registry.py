"""The runtimes, and which of their backends a run is asked for."""

import difflib
import functools
from collections import Counter
from collections.abc import Iterable, Sequence
from importlib import import_module
from typing import Any

from adbench.backends.contract import Runtime
from adbench.errors import InputError
from adbench.problem import Problem
from adbench.settings import Settings, names_in

# The slowest to start comes first, and gets a core to itself when there are too few.
_FOLDERS = ("julia", "torch", "jax", "numpy")

ALL: tuple[str, ...]  # what "all" means: see `__getattr__`


@functools.cache
def runtimes() -> tuple[Runtime, ...]:
    return tuple(import_module(f"adbench.backends.{folder}.runtime").RUNTIME for folder in _FOLDERS)


def __getattr__(name: str) -> Any:
    # Worked out on first use, so that importing the registry loads no emitter.
    if name == "ALL":
        return _standard_backends()
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def runtime_of(backend: str) -> Runtime:
    """The runtime that runs `backend`. An unknown name is an `InputError` that lists the valid ones."""
    for runtime in runtimes():
        if isinstance(backend, str) and runtime.accepts(backend):
            return runtime
    variants = [variant for runtime in runtimes() for variant in runtime.variants(16)]
    close = difflib.get_close_matches(str(backend).lower(), [*_standard_backends(), *variants], n=1)
    raise InputError(
        f"Unknown backend {backend!r:.80}.{f' Did you mean {close[0]}?' if close else ''} The backends are "
        f"{', '.join(_standard_backends())} (or all), with variants such as {', '.join(variants)}."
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


def select(problem: Problem, settings: Settings) -> tuple[str, ...]:
    """The backends of a run, in order. One that is asked for twice is there twice."""
    for name in problem.native:
        runtime_named(name)
    operators = settings.operators_for(problem)
    chosen: list[str] = []
    for name in names_in(settings.backends, "backends"):
        if name == "all":
            chosen += _standard_backends()
            chosen += [extra for runtime in runtimes() for extra in runtime.extras(problem, operators)]
            continue
        runtime = runtime_of(name)
        if not runtime.backends and name not in runtime.extras(problem, problem.operators):
            raise InputError(f"The row {name!r} runs your own code, but {problem.name} has no {name}=.")
        chosen.append(name)
    if settings.tune:
        for runtime in dict.fromkeys(map(runtime_of, chosen)):
            chosen += [
                variant
                for variant in runtime.variants(problem.dim)
                if variant not in chosen and variant.partition(":")[0] in chosen
            ]
    return tuple(chosen)


def named(settings: Settings) -> list[str]:
    """The backends that were asked for by name, and so must be available."""
    return [name for name in dict.fromkeys(names_in(settings.backends, "backends")) if name != "all"]


def labels(backends: Iterable[str]) -> Sequence[str]:
    """A distinct name for each row: a backend's second entry is `name#2`."""
    seen: Counter[str] = Counter()
    found = []
    for backend in backends:
        seen[backend] += 1
        found.append(backend if seen[backend] == 1 else f"{backend}#{seen[backend]}")
    return found


def backend_of(label: str) -> str:
    return label.partition("#")[0]


def _standard_backends() -> tuple[str, ...]:
    return tuple(backend for runtime in runtimes() for backend in runtime.backends)
