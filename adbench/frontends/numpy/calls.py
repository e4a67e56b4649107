"""Decide what a call in the user's code runs: a rewritten twin, a translation, or the function itself."""

import collections
import functools
import inspect
import itertools
import random
from collections.abc import Callable, Iterable, Iterator
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from adbench.frontends.numpy.assignment import refuse_changing_data
from adbench.frontends.numpy.following import is_followed, is_followed_if_traced
from adbench.frontends.numpy.recompile import is_rewritten, twin_of
from adbench.frontends.numpy.registry import dispatch, refuse_function, translation_of
from adbench.frontends.numpy.slots import UNDEFINED, Cell, Contents
from adbench.frontends.numpy.trace import Loop, current, refuse
from adbench.frontends.numpy.tracer import Tracer, is_traced
from adbench.frontends.numpy.views import of_numpy_type
from adbench.problem.authorship import is_users_file

CONTAINERS = (list, dict, set, collections.deque)
_MUTATORS = frozenset(
    {"add", "append", "appendleft", "extend", "extendleft", "insert", "setdefault", "update"}
    | {"clear", "discard", "pop", "popitem", "popleft", "remove", "reverse", "rotate", "sort"}
)
# Inside a branch these must be translated even on plain arguments, or their write could not be taken back.
_WRITERS = (
    np.copyto,
    np.fill_diagonal,
    np.put,
    np.putmask,
    np.place,
    np.ufunc.at,
    np.ndarray.fill,
    np.ndarray.sort,
)
_FRAME_READERS = (super, locals, globals, vars, dir, eval, exec)
# The position of the iterable that each of these loops over.
_LOOPING = {map: 1, functools.reduce: 1, itertools.starmap: 1, itertools.accumulate: 0}
_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
_DEEPEST = 5  # objects may refer to each other in a ring


def steps(iterable: Iterable[Any]) -> Iterator[Any]:
    """Iterate, and mark where each step's operations start so that they can be folded into a loop."""
    trace = current()
    return _steps(iter(iterable), Loop(trace.source()))


def _steps(iterator: Iterator[Any], loop: Loop) -> Iterator[Any]:
    trace = current()
    scope = trace.scope
    loop.marks.append(len(scope.nodes))
    trace.running.append(loop)
    try:
        for item in iterator:
            yield item
            loop.marks.append(len(scope.nodes))
    except GeneratorExit:
        loop.marks.append(len(scope.nodes))
        raise
    finally:
        trace.running[:] = [other for other in trace.running if other is not loop]
        if loop.marks[0] < loop.marks[-1]:
            scope.loops.append(loop)


def may_rewrite(function: Any) -> bool:
    """Whether capture follows `function` through its source: the user's code, and other packages'."""
    if not isinstance(function, FunctionType):
        return False
    return is_followed(file := function.__code__.co_filename) or is_followed_if_traced(file)


def may_depend(item: Any, depth: int = _DEEPEST) -> bool:
    """Whether a tracer is the item, or is in its containers, its attributes or its closure."""
    if isinstance(item, np.ndarray | Tracer):
        return is_traced(item)
    if not depth or isinstance(item, int | float | str | np.generic | type | ModuleType):
        return False
    parts: Iterable[Any]
    if isinstance(item, list | tuple | dict):
        parts, depth = item.values() if isinstance(item, dict) else item, depth + isinstance(item, tuple)
    elif isinstance(item, FunctionType):
        parts = [Cell(cell).read() for cell in item.__closure__ or ()]
    elif isinstance(item, MethodType):
        parts = [item.__self__]
    elif _is_from(item, "adbench"):  # it stands in for an object that would hold a tracer
        return item is not UNDEFINED
    else:
        slots = [getattr(item, name, None) for name in getattr(type(item), "__slots__", ())]
        parts = [*getattr(item, "__dict__", {}).values(), *slots]
    return any(may_depend(part, depth - 1) for part in parts)


def touch_contents(container: Any, appending: bool = False) -> None:
    trace = current()
    if id(container) in trace.data_ids:
        refuse_changing_data()
    whole = Contents(container)
    if not appending:
        trace.touch(whole)
    elif whole.key not in trace.scope.journal:
        start = trace.scope.list_starts.setdefault(id(container), len(container))
        trace.touch(Contents(container, start))


def call(function: Any) -> Any:
    """What to call in place of `function`."""
    if translation_of(function):
        return functools.partial(_translated, function, ())
    if may_rewrite(function):
        return _rewritten(function)
    if isinstance(function, functools.partial):
        return functools.partial(call(function.func), *function.args, **function.keywords)
    if isinstance(function, type) and may_rewrite(function.__init__):  # type: ignore[misc]
        return (
            functools.partial(_construct, function) if type(function).__call__ is type.__call__ else function
        )
    if any(function is reader for reader in _FRAME_READERS) or function is dispatch or not callable(function):
        return function
    if function is print:
        return lambda *args, **kwargs: None
    if function is hasattr or function is type:
        return lambda item, *rest: function(of_numpy_type(item), *rest)
    if function is setattr:
        return lambda holder, name, new: setattr(_hook("Target")(holder), name, new)
    if function is getattr:
        return _attribute
    if function is next:
        current().scope.irreversible = "Advancing an iterator"
    if function is len or function is iter or function is next:
        return function

    owner, name = getattr(function, "__self__", None), getattr(function, "__name__", "")
    if isinstance(owner, _GENERATORS) or (name in ("rvs", "sample") and _is_from(owner, "scipy", "pandas")):
        refuse(
            f"A function that draws random numbers (`{name}`)",
            "Draw them once, outside it, and pass them in the data.",
        )
    if isinstance(owner, CONTAINERS) and name in _MUTATORS:
        touch_contents(owner, isinstance(owner, list) and name in ("append", "extend"))
        return function
    if isinstance(function, MethodType):
        unbound: Any = function.__func__
    elif owner is not None and not isinstance(owner, ModuleType):
        unbound = getattr(type(owner), name, None)
        if isinstance(unbound, FunctionType):  # it overrides this compiled method, which came from `super()`
            unbound = None
    else:
        owner, unbound = function, type(function).__call__
    if translation_of(unbound):
        return functools.partial(_translated, unbound, (owner,))
    if may_rewrite(unbound):
        return MethodType(_rewritten(unbound), owner)
    # A library's decorator, such as lru_cache, np.errstate or a JIT, leaves the result as it is.
    inner = getattr(function.__func__ if isinstance(function, MethodType) else function, "__wrapped__", None)
    if may_rewrite(inner) and not inspect.isgeneratorfunction(inner):
        return call(MethodType(inner, owner) if isinstance(function, MethodType) else inner)  # type: ignore[arg-type]
    return functools.partial(_untranslated, function)


def _hook(name: str) -> Any:
    return getattr(current().hooks, name)


def _attribute(holder: Any, name: str, *default: Any) -> Any:
    try:
        return _hook("attribute")(holder, name)
    except AttributeError:
        if default:
            return default[0]
        raise


def _is_from(item: Any, *packages: str) -> bool:
    return type(item).__module__.partition(".")[0] in packages


def _rewritten(function: FunctionType) -> Callable[..., Any]:
    if is_rewritten(function):
        return function
    if is_users_file(function.__code__.co_filename):
        return followed(function)
    return functools.partial(_in_library, function)


def _in_library(function: FunctionType, /, *args: Any, **kwargs: Any) -> Any:
    if is_followed_if_traced(function.__code__.co_filename) and not may_depend((function, args, kwargs)):
        return function(*args, **kwargs)
    return followed(function)(*args, **kwargs)


def followed(function: Any) -> Callable[..., Any]:
    """The function's rewritten twin, even if it has a translation."""
    twin = twin_of(function)
    if twin is None:
        return _with_routed_globals(function)
    current().constants.literals |= twin.numbers
    return twin.bind(function, current().hooks)


class _RoutedModule:
    def __init__(self, module: Any) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        return _routed(getattr(self._module, name))

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return call(self._module)(*args, **kwargs)


def _routed(item: Any) -> Any:
    routable = isinstance(item, ModuleType) or (callable(item) and not isinstance(item, type))
    return _RoutedModule(item) if routable else item


def _with_routed_globals(function: FunctionType) -> Callable[..., Any]:
    """Without source, as in a plain REPL, calls through global names can still be translated."""
    namespace = {name: _routed(item) for name, item in function.__globals__.items() if name != "__builtins__"}
    routed = FunctionType(function.__code__, namespace, None, function.__defaults__, function.__closure__)
    routed.__kwdefaults__ = function.__kwdefaults__
    return routed


def _construct(cls: Any, /, *args: Any, **kwargs: Any) -> Any:
    made = cls.__new__(cls) if cls.__new__ is object.__new__ else cls.__new__(cls, *args, **kwargs)
    if not isinstance(made, cls):
        return made
    cls = type(made)
    # A dataclass's __init__ has no source, so it has to be handed the rewritten __post_init__.
    finishing = hasattr(made, "__dict__") and hasattr(cls, "__post_init__")
    if finishing:
        vars(made)["__post_init__"] = call(made.__post_init__)
    initialise = call(cls.__init__) if may_rewrite(cls.__init__) and twin_of(cls.__init__) else cls.__init__
    initialise(made, *args, **kwargs)
    if finishing:
        del vars(made)["__post_init__"]
    return made


def _translated(function: Any, bound: tuple[Any, ...], /, *args: Any, **kwargs: Any) -> Any:
    translation, args = translation_of(function), bound + args
    trace = current()
    writes = trace.scope is not trace.root and ("out" in kwargs or function in _WRITERS)
    if translation and (translation.always or writes or is_traced(args) or is_traced(kwargs)):
        return dispatch(function, *map(_callback, args), **kwargs)
    return function(*args, **kwargs)


# The frames through which a library is entered. Each has the locals `function` and `args`.
LIBRARY_ENTRIES = (_in_library.__code__, _translated.__code__)


def _callback(argument: Any) -> Any:
    followed = isinstance(argument, FunctionType) and is_followed(argument.__code__.co_filename)
    return _rewritten(argument) if followed else argument


def _untranslated(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    position = next((at for looping, at in _LOOPING.items() if looping is function), None)
    if position is not None and len(args) > position:
        given = [call(each) if callable(each) else each for each in args]
        given[position] = steps(given[position])
        return function(*given, **kwargs)
    calling = current().calling
    calling.append(function)
    try:
        return function(*args, **kwargs)
    except (TypeError, AttributeError):
        if is_traced(args) or is_traced(kwargs):
            refuse_function(function)
        raise
    finally:
        calling.pop()
