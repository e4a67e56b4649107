"""From what a user types, such as `loglik` or `model.py:name`, to a problem."""

import copy
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from adbench.errors import InputError
from adbench.frontends.pymc.density import OWN_DATA
from adbench.problem.definition import Function, LogDensity, Problem
from adbench.problems import Catalog, Entry, catalog
from adbench.problems.recognition import (
    as_problem,
    is_pymc_model,
    is_torch_module,
    library_of,
    numpyro_problem,
)
from adbench.problems.registered import offered
from adbench.problems.usercode import call_factory, read_source, run_file


def load_problem(
    spec: str,
    *,
    data: Any = None,
    x0: Any = None,
    dim: int | None = None,
    sizes: Mapping[str, Any] | None = None,
    pointwise: bool = False,
    array_valued: bool = False,
) -> Problem:
    """`spec` is a catalog id, or `file:name` for a problem, a function, a factory or native code.

    `data`, `x0` and `dim` replace those of a ready-made problem. A factory that takes `dim` or `data` is
    given them.
    """
    if pointwise and array_valued:
        raise InputError("A function is either a pointwise log-density or array-valued. Choose one.")
    given = _Given(data, x0, dim, dict(sizes or {}), pointwise, array_valued)
    path, name = _split(spec)
    if path is None:
        return _from_entry(_entry(spec), given)
    if path.suffix != ".py":
        return _from_code(spec, given, native=_native(path, name))
    target = _named(run_file(path, read_source(path)), name, path)
    if is_pymc_model(target) and data is not None:
        raise InputError(OWN_DATA)
    target = as_problem(target, name or path.stem)
    if isinstance(target, Problem):
        given.refuse_sizes(spec)
        return _adjusted(target, given)
    library = library_of(target)
    if library == "numpyro":
        return _adjusted(numpyro_problem(target, given.data, given.sizes), given, keep_data=True)
    if is_torch_module(target):
        return _from_code(spec, given, native={library: target})
    signature = inspect.signature(target)
    arguments = given.arguments(signature.parameters)
    if given.sizes or _is_factory(signature, arguments):
        problem = _call(target, spec, arguments)
        # A factory that took the data has shaped it for its function already.
        return _adjusted(problem, given, keep_data="data" in arguments)
    if not _accepts(signature, "x", "data"):
        raise InputError(
            f"{spec} takes {signature}. A function must take (x, data), even if it uses no data. "
            "A factory that returns a problem needs a default or a --set value for each argument."
        )
    if library in ("jax", "torch"):
        return _from_code(spec, given, native={library: target})
    return _from_code(spec, given, function=target)


def load_factory(spec: str) -> Callable[..., Problem]:
    """A picklable `factory(**sizes)` from a catalog id or from `model.py:name`."""
    path, name = _split(spec)
    if path is None:
        _entry(spec)
        return _CatalogFactory(spec)
    if path.suffix != ".py":
        raise InputError(
            f"A sweep needs a catalog id or a Python function that returns a problem, not {spec}."
        )
    factory = _FileFactory(spec, path.resolve(), name, read_source(path))
    factory.function()
    return factory


@dataclass(frozen=True)
class _CatalogFactory:
    id: str

    def __call__(self, /, **sizes: Any) -> Problem:
        return _entry(self.id).build(**sizes)


@dataclass
class _FileFactory:
    """Carries its file's text, so that a whole sweep runs one version, on any machine."""

    spec: str
    path: Path
    name: str
    source: str
    _function: Callable[..., Any] | None = None

    def function(self) -> Callable[..., Any]:
        if self._function is None:
            target = _named(run_file(self.path, self.source), self.name, self.path)
            if isinstance(target, Problem):
                raise InputError(
                    f"{self.spec} is one problem, which has no sizes. "
                    "Name a function that takes the sizes and returns a problem."
                )
            self._function = target
        return self._function

    def __call__(self, /, **sizes: Any) -> Problem:
        return _call(self.function(), self.spec, sizes)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.spec, self.path, self.name, self.source)


@dataclass(frozen=True)
class _Given:
    """What the user gave beside the spec."""

    data: Any
    x0: Any
    dim: int | None
    sizes: dict[str, Any]
    pointwise: bool
    array_valued: bool

    def arguments(self, accepted: Mapping[str, Any]) -> dict[str, Any]:
        """The sizes, with `dim` and `data` where a factory takes them."""
        if self.dim is not None and self.sizes.get("dim", self.dim) != self.dim:
            raise InputError(f"dim is given as both {self.dim} and {self.sizes['dim']}. Give it once.")
        extra = {"dim": self.dim, "data": self.data}
        return {
            key: value for key, value in extra.items() if key in accepted and value is not None
        } | self.sizes

    def refuse_sizes(self, spec: str) -> None:
        if self.sizes:
            raise InputError(
                f"{spec} has no size {next(iter(self.sizes))!r}. "
                "Sizes are the arguments of a function that returns a problem."
            )


def _split(spec: str) -> tuple[Path | None, str]:
    """The file and the name in it. There is no file in a catalog id."""
    file, colon, name = spec.rpartition(":")
    if not colon or "/" in name or "\\" in name:
        file, name = spec, ""
    path = Path(file).expanduser()
    if path.suffix and path.is_file():
        return path, name
    if name or path.suffix == ".py" or len(path.parts) > 1:
        hint = f" Did you mean {file}.py:{name}?" if Path(f"{path}.py").is_file() else ""
        raise InputError(
            f"There is no file {file}. Name a file and what to use in it, as in model.py:name.{hint}"
        )
    return None, ""


def _entry(id: str) -> Entry:
    # Installed packages are imported only when the id is not built in.
    return Catalog().get(id) or catalog().require(id)


def _from_entry(entry: Entry, given: _Given) -> Problem:
    built = entry.build(**given.arguments(entry.sizes))
    problem = _adjusted(built, given)
    if given.data is None and problem.dim != built.dim:
        fix = f" Its sizes are: {', '.join(entry.sizes)}." if entry.sizes else ""
        raise InputError(f"{entry.id} has {built.dim} parameters here, not {problem.dim}.{fix}")
    return problem


def _native(path: Path, name: str) -> dict[str, str]:
    from adbench.backends.registry import runtimes

    by_suffix = {runtime.suffix: runtime.name for runtime in runtimes()}
    if path.suffix not in by_suffix:
        raise InputError(f"A problem's file must end in {' or '.join(sorted(by_suffix))}, unlike {path}.")
    if not name:
        raise InputError(f"Say what to use in {path}, as in {path}:loglik.")
    return {by_suffix[path.suffix]: f"{path.resolve()}:{name}"}


def _named(module: ModuleType, name: str, path: Path) -> Any:
    problems = offered(module)
    if not name and ("problem" in problems or len(problems) == 1):
        return problems.get("problem") or next(iter(problems.values()))
    functions = [
        key
        for key, value in vars(module).items()
        if callable(value) and not key.startswith("_") and getattr(value, "__module__", "") == module.__name__
    ]
    has = f"It has: {', '.join(dict.fromkeys([*problems, *functions])) or 'no function and no problem'}."
    if not name:
        raise InputError(f"Say what to use in {path}, as in {path}:name. {has}")
    try:
        target = attrgetter(name)(module)
    except AttributeError:
        raise InputError(f"{path} does not define {name!r}. {has}") from None
    if not (callable(target) or is_pymc_model(target) or is_torch_module(target)):
        raise InputError(f"{path}:{name} is {target!r:.60}, which is neither a function nor a problem. {has}")
    return target


def _accepts(signature: inspect.Signature, /, *positional: Any, **keywords: Any) -> bool:
    try:
        signature.bind(*positional, **keywords)
    except TypeError:
        return False
    return True


def _is_factory(signature: inspect.Signature, arguments: Mapping[str, Any]) -> bool:
    """A factory needs no `x`. A bare `*args` is a decorator's wrapper around f(x, data)."""
    is_wrapper = any(each.kind is each.VAR_POSITIONAL for each in signature.parameters.values())
    return not is_wrapper and _accepts(signature, **arguments)


def _call(factory: Callable[..., Any], spec: str, arguments: Mapping[str, Any]) -> Problem:
    signature = inspect.signature(factory)
    try:
        signature.bind(**arguments)
    except TypeError as error:
        raise InputError(
            f"{spec} cannot make a problem from the sizes given ({error}). It takes {signature}."
        ) from None
    return call_factory(factory, spec, **arguments)


def _from_code(spec: str, given: _Given, **code: Any) -> Problem:
    given.refuse_sizes(spec)
    if given.x0 is None and given.dim is None and not is_torch_module(code.get("native", {}).get("torch")):
        raise InputError(
            f"{spec} needs a starting point. Give --x0 0.1,0.2 or the number of parameters --dim 2."
        )
    arguments = {
        "data": given.data,
        "x0": given.x0,
        "dim": given.dim,
        "name": spec.rpartition(":")[2],
        **code,
    }
    return Function(**arguments) if given.array_valued else LogDensity(**arguments, pointwise=given.pointwise)


def _adjusted(original: Problem, given: _Given, keep_data: bool = False) -> Problem:
    problem = copy.copy(original) if given.data is None or keep_data else original.with_data(given.data)
    if (given.array_valued or given.pointwise) and isinstance(problem, Function) != given.array_valued:
        raise InputError(
            f"{problem.name} is a {type(problem).__name__} already. Change that where it is made."
        )
    if given.pointwise:
        problem.pointwise = True
    if given.x0 is None and given.dim in (None, problem.dim):
        return problem
    start = Problem(problem.function, x0=given.x0, dim=given.dim, native=problem.native)
    is_vector = not problem.layout.named and len(problem.layout.parts[0][1]) == 1
    if start.dim == problem.dim and not start.layout.named:
        problem.x0 = problem.layout.flatten(np.asarray(given.x0), "x0")
    elif start.layout.named and problem.layout.named:
        problem.layout, problem.x0 = _in_order_of(problem, given.x0)
    elif is_vector and not start.layout.named:
        problem.layout, problem.x0 = start.layout, start.x0
    else:
        parts = ", ".join(f"{name} of shape {shape}" for name, shape in problem.layout.parts)
        raise InputError(f"{problem.name} takes {parts}: {problem.dim} numbers. Give x0 in that form.")
    return problem


def _in_order_of(problem: Problem, x0: Mapping[str, Any]) -> tuple[Any, np.ndarray]:
    """Named parameters keep the problem's order, so that flat points mean the same as before."""
    names = [name for name, _ in problem.layout.parts]
    if set(x0) != set(names):
        raise InputError(f"x0 has the keys {list(x0)}, but the parameters are {names}.")
    start = Problem(problem.function, x0={name: x0[name] for name in names}, native=problem.native)
    return start.layout, start.x0
