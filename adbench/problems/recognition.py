"""Tell which library a function or a model in a user's file is written for, without importing any."""

import inspect
import sys
from collections.abc import Mapping
from types import CodeType
from typing import Any

from adbench.errors import InputError
from adbench.frontends.numpyro.density import from_numpyro
from adbench.frontends.pymc.density import from_pymc
from adbench.problem.authorship import is_users_file
from adbench.problem.definition import LogDensity

# The first that a function uses decides, since a NumPyro model uses JAX too.
_LIBRARIES = ("pymc", "numpyro", "jax", "torch")
_MODELLING = {"sample", "factor", "Model"}


def is_pymc_model(target: Any) -> bool:
    pymc = sys.modules.get("pymc")
    return pymc is not None and isinstance(target, pymc.Model)


def is_torch_module(target: Any) -> bool:
    torch, module = sys.modules.get("torch"), target[0] if isinstance(target, tuple) and target else target
    return torch is not None and isinstance(module, torch.nn.Module)


def library_of(function: Any) -> str:
    """The package in which a function states a model or computes, or "" for NumPy."""
    if is_torch_module(function):
        return "torch"
    names: set[str] = set()
    packages = _packages(function, names, set())
    if names & {"from_numpyro", "from_pymc", "LogDensity"}:  # it makes a problem
        return ""
    if "numpyro" in packages and not names & _MODELLING:  # its distributions alone, in a JAX function
        packages = packages - {"numpyro"} | {"jax"}
    return next((library for library in _LIBRARIES if library in packages), "")


def _packages(item: Any, names: set[str], seen: set[int]) -> set[str]:
    """Those that it comes from or refers to, through the user's own helpers. Adds the names that it reads."""
    if id(item) in seen or not (callable(item) or inspect.ismodule(item)):
        return set()
    seen.add(id(item))
    if inspect.ismodule(item):
        return {item.__name__.partition(".")[0]}
    code = getattr(item, "__code__", None)
    if not (inspect.isfunction(item) and code and is_users_file(code.co_filename)):
        inner = [getattr(item, name, None) for name in ("__wrapped__", "func", "fn")]
        homes = {str(getattr(each, "__module__", "")).partition(".")[0] for each in (item, type(item))}
        names.add(str(getattr(item, "__name__", "")))
        return {home.removesuffix("lib") for home in homes}.union(
            *(_packages(each, names, seen) for each in inner)
        )
    read = _names_in(code)
    names |= read
    referred = [item.__globals__.get(name) for name in read] + list(
        inspect.getclosurevars(item).nonlocals.values()
    )
    imported = {name.partition(".")[0] for name in read if name not in item.__globals__}
    return imported.union(*(_packages(each, names, seen) for each in referred))


def _names_in(code: CodeType) -> set[str]:
    return set(code.co_names).union(
        *(_names_in(each) for each in code.co_consts if isinstance(each, CodeType))
    )


def as_problem(made: Any, name: str) -> Any:
    """A PyMC model as a problem, and anything else as it is."""
    if not is_pymc_model(made):
        return made
    problem = from_pymc(made)
    problem.name = made.name or name
    return problem


def numpyro_problem(model: Any, data: Any, sizes: Mapping[str, Any]) -> LogDensity:
    """Each argument is the size or the data's entry of its name. A single other one gets all the data."""
    parameters = inspect.signature(model).parameters
    entries = data if hasattr(data, "keys") else {}
    arguments = {
        name: getattr(entries[name], "values", entries[name]) for name in parameters if name in entries
    }
    if data is not None and not arguments and len(parameters) == 1:
        arguments = dict.fromkeys(parameters, data)
    missing = [
        name
        for name, each in parameters.items()
        if name not in {*arguments, *sizes}
        and (each.default is each.empty or (each.default is None and data is None))
        and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]
    if missing:
        raise InputError(
            f"The NumPyro model needs {', '.join(missing)}. Give a data file with those names, or write "
            "`problem = adbench.from_numpyro(model, ...)` in its file."
        )
    return from_numpyro(model, **(arguments | dict(sizes)))
