"""Pickles that hold a copy of the user's modules, which a worker may lack or hold in an older version."""

import contextlib
import functools
import inspect
import io
import marshal
import pickle
import pkgutil
import sys
from collections.abc import Iterator
from threading import Lock
from typing import Any

import cloudpickle

from adbench.problem.authorship import is_users_module

REMEDY = 'Keep such objects out of what the function refers to, or give native code as "file.py:name".'

# cloudpickle's list of modules to copy belongs to the whole process.
_REGISTRY_LOCK = Lock()


def dumps(item: Any) -> bytes:
    with _REGISTRY_LOCK:
        with contextlib.suppress(Exception), _copying_own_modules():
            return _dumps(item)
        # A module that cannot be copied may still be one that the worker can import.
        return _dumps(item)


def loads(pickled: bytes, *, anonymous: bool) -> Any:
    """If `anonymous`, copied functions drop their module's name, where a compiler would seek globals."""
    unpickler = pickle.Unpickler(io.BytesIO(pickled))
    item = unpickler.load()
    if anonymous:
        copied = {id(each): each for each in unpickler.memo.copy().values()}
        for each in copied.values():
            if inspect.isfunction(each) and id(each.__globals__) in copied:
                each.__globals__.pop("__name__", None)
    return item


def _dumps(item: Any) -> bytes:
    buffer = io.BytesIO()
    _Pickler(buffer).dump(item)
    return buffer.getvalue()


class _Pickler(cloudpickle.Pickler):
    """Mends what cloudpickle gets wrong, mostly in what decorators leave around a function."""

    def reducer_override(self, item: Any) -> Any:
        kind = type(item)
        if inspect.iscode(item):
            # cloudpickle would drop the file's name, which an error should give.
            return marshal.loads, (marshal.dumps(item),)
        if inspect.ismodule(item) and item.__name__ not in sys.modules and _is_reachable(item):
            # A library's compiled submodule, which cloudpickle would take for one made at run time.
            return pkgutil.resolve_name, (item.__name__,)
        if kind is functools._lru_cache_wrapper and not _is_from_a_library(item):
            return _cached, (item.__wrapped__, item.cache_parameters())
        if callable(item) and "__wrapped__" in getattr(item, "__dict__", ()) and _needs_arguments(kind):
            return _blank, (kind,), vars(item)
        return super().reducer_override(item)


def _is_from_a_library(function: Any) -> bool:
    return function.__module__ in sys.modules and not is_users_module(sys.modules[function.__module__])


def _is_reachable(module: Any) -> bool:
    package = sys.modules.get(module.__name__.partition(".")[0])
    with contextlib.suppress(AttributeError, ImportError, ValueError):
        return (
            package is not None
            and not is_users_module(package)
            and pkgutil.resolve_name(module.__name__) is module
        )
    return False


def _blank(kind: type) -> Any:
    return object.__new__(kind)


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _needs_arguments(kind: Any) -> bool:
    """Whether unpickling would call a `__new__` of the class's own, with none of its arguments."""
    pickles_itself = kind.__reduce__ is not object.__reduce__ or hasattr(kind, "__getnewargs__")
    return inspect.isfunction(kind.__new__) and not pickles_itself and not issubclass(kind, type)


@contextlib.contextmanager
def _copying_own_modules() -> Iterator[None]:
    already = cloudpickle.list_registry_pickle_by_value()
    modules = [
        module
        for name, module in list(sys.modules.items())
        if inspect.ismodule(module)
        and is_users_module(module)
        and name == module.__name__
        and name not in already
    ]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)
