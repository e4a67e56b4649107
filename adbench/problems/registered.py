"""Catalog entries for users' own problems, from a file or from an installed package."""

import inspect
from collections.abc import Mapping
from functools import partial
from types import ModuleType
from typing import Any

from adbench.errors import InputError
from adbench.problem.definition import Problem
from adbench.problems.entry import Entry, Size
from adbench.problems.recognition import as_problem, is_pymc_model, library_of, numpyro_problem
from adbench.problems.usercode import call_factory, default_sizes

# Without a stated limit, a size may grow to this many times its default.
DEFAULT_GROWTH = 100


def offered(module: ModuleType) -> dict[str, Any]:
    """A module's public problems, and the functions whose names say that they make one. Or its models."""
    public = {name: value for name, value in vars(module).items() if not name.startswith("_")}
    return {
        name: value
        for name, value in public.items()
        if isinstance(value, Problem) or _makes_problems(name, value, module.__name__)
    } or {name: value for name, value in public.items() if _is_model(value, module.__name__)}


def entries_of(id: str, module: ModuleType) -> list[Entry]:
    """The only problem, or the one named `problem`, gets `id`. Any other gets `id.name`."""
    found = offered(module)
    if not found:
        own = [name for name, value in vars(module).items() if _is_own_function(value, module.__name__)]
        raise InputError(
            "It defines no problem. Add these lines, with your data and the number of parameters:\n"
            f"    import adbench\n    problem = adbench.LogDensity({own[-1] if own else 'f'}, data, dim=2)\n"
            "The function takes (x, data). Start the file's name with _ if it is only a helper."
        )
    # A factory that needs arguments is a helper of the file's other problems, if it has any.
    found = {name: value for name, value in found.items() if not _required(value)} or found
    return [
        entry_of(id if name == "problem" or len(found) == 1 else f"{id}.{name}", value, module.__doc__)
        for name, value in found.items()
    ]


def entry_of(id: str, target: Any, fallback: str | None = None) -> Entry:
    """`target` is a problem, or a function whose whole-number defaults are the problem's sizes."""
    if is_pymc_model(target):
        return Entry(id, _first_line(fallback), {}, partial(as_problem, target, id))
    if library_of(target) == "numpyro":
        return Entry(
            id, _first_line(target.__doc__, fallback), {}, partial(numpyro_problem, target, None, {})
        )
    if isinstance(target, Problem):
        documented = target.function if inspect.isroutine(target.function) else None
        return Entry(id, _first_line(documented and documented.__doc__, fallback), {}, lambda: target)
    if not callable(target):
        raise InputError(f"{id} is {target!r:.60}, but must be a problem or a function that returns one.")
    if required := _required(target):
        raise InputError(f"{id} must return a problem unaided. Give a default for: {', '.join(required)}.")
    limits = getattr(inspect.unwrap(target), "__globals__", {}).get("LIMITS", {})
    sizes = {
        name: _size(name, default, limits if isinstance(limits, Mapping) else {})
        for name, default in default_sizes(target).items()
    }
    return Entry(id, _first_line(target.__doc__, fallback), sizes, partial(call_factory, target, id))


def _is_model(value: Any, module_name: str) -> bool:
    """A PyMC model, or a function that states a PyMC or NumPyro model and needs no arguments."""
    if _is_own_function(value, module_name):
        return library_of(value) in ("numpyro", "pymc") and not _required(value)
    return is_pymc_model(value)


def _makes_problems(name: str, value: Any, module_name: str) -> bool:
    if name == "problem":
        return callable(value)
    return _is_own_function(value, module_name) and (name == "build" or name.endswith("_problem"))


def _is_own_function(value: Any, module_name: str) -> bool:
    return inspect.isfunction(value) and value.__module__ == module_name


def _required(target: Any) -> list[str]:
    if isinstance(target, Problem) or is_pymc_model(target):
        return []
    return [
        name
        for name, parameter in inspect.signature(target).parameters.items()
        if parameter.default is parameter.empty
        and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    ]


def _size(name: str, default: int, limits: Mapping[str, Any]) -> Size:
    match limits.get(name, (min(default, 1), DEFAULT_GROWTH * max(default, 1))):
        case (int(low), int(high)) if low <= default <= high:
            return Size(default, low, high)
    raise InputError(f"LIMITS[{name!r}] must be two whole numbers (low, high) that enclose {default}.")


def _first_line(*texts: str | None) -> str:
    return next((text.strip().splitlines()[0] for text in texts if text and text.strip()), "")
