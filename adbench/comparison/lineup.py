"""Which backends a run is asked for, and what its rows are called."""

from collections import Counter
from collections.abc import Iterable, Sequence

from adbench.backends.registry import runtime_named, runtime_of, runtimes, standard_backends
from adbench.comparison.settings import Settings, names_in
from adbench.errors import InputError
from adbench.problem.definition import Problem


def select(problem: Problem, settings: Settings) -> tuple[str, ...]:
    """The backends of a run, in order. One that is asked for twice is there twice."""
    for name in problem.native:
        runtime_named(name)
    operators = settings.operators_for(problem)
    chosen: list[str] = []
    for name in names_in(settings.backends, "backends"):
        if name == "all":
            chosen += standard_backends()
            chosen += [extra for runtime in runtimes() for extra in runtime.extras(problem, operators)]
            continue
        runtime = runtime_of(name)
        if not runtime.backends and name not in runtime.extras(problem, problem.operators):
            raise InputError(f"The row {name!r} runs your own code, but {problem.name} has no {name}=.")
        chosen.append(name)
    # What the user wrote by hand is checked whichever backends are named.
    own = (runtime.extras(problem, operators) for runtime in runtimes() if not runtime.backends)
    chosen += [row for rows in own for row in rows if row not in chosen]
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
