"""Registration that accounts for every argument: each is honoured, has no effect on values, or is refused."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

import numpy as np

from adbench.frontends.numpy.assignment import setitem
from adbench.frontends.numpy.registry import public_name, translates
from adbench.frontends.numpy.trace import current, refuse
from adbench.frontends.numpy.tracer import Tracer, asarray, is_traced, lift, truth, wrap

F = TypeVar("F", bound=Callable[..., Any])
Parameter = inspect.Parameter

# These choose a memory layout, an algorithm or a check, and change no value.
_NO_EFFECT = frozenset(
    {"casting", "subok", "like", "device", "order", "optimize", "check_finite", "driver", "kind", "stable"}
    | {"overwrite_a", "overwrite_b", "overwrite_input", "overwrite_x", "lapack_driver"}
)
_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)


def translation(*functions: Any) -> Callable[[F], F]:
    """Like `translates`, for an implementation that lists only the arguments that it works with.

    It gets the function's required arguments by position and the others by the function's own names.
    `out`, `dtype` and a ufunc's `where` are applied to its result, unless it lists them.
    """

    def register(implementation: F) -> F:
        for function in functions:
            translates(function)(_Adapter(function, implementation))
        return implementation

    return register


def refuse_argument(function: Any, argument: str) -> NoReturn:
    name = function if isinstance(function, str) else public_name(function)
    refuse(f"`{name}` with `{argument}`", "Leave that argument out, and write its effect explicitly.")


class _Adapter:
    def __init__(self, function: Any, implementation: Callable[..., Any]) -> None:
        self.function, self.implementation = function, implementation
        self.plain_count = -1  # of arguments in a call that needs no adapting; found at the first call

    @functools.cached_property
    def own(self) -> dict[str, Parameter]:
        return dict(inspect.signature(self.implementation).parameters)

    @functools.cached_property
    def theirs(self) -> dict[str, Parameter]:
        """Empty where the function does not state its signature."""
        try:
            return dict(inspect.signature(self.function).parameters)
        except (ValueError, TypeError):
            return {}

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if not kwargs and len(args) == self.plain_count:
            return self.implementation(*args)
        given, args = len(args), self._arrange(args, kwargs)
        if not kwargs and len(args) == given:
            self.plain_count = given
        takes_all = any(each.kind is Parameter.VAR_KEYWORD for each in self.own.values())
        extra = {name: kwargs.pop(name) for name in list(kwargs) if not takes_all and name not in self.own}
        out, dtype = extra.pop("out", None), extra.pop("dtype", None)
        out = out[0] if isinstance(out, tuple) else out
        mask = extra.pop("where", True) if isinstance(self.function, np.ufunc) else True
        for name, item in extra.items():
            if name not in _NO_EFFECT and not self._is_default(name, item):
                refuse_argument(self.function, f"{name}=")
        if mask is True:
            result = self.implementation(*args, **kwargs)
        else:
            # NumPy does not compute the masked entries, so what is there must not reach a derivative.
            harmless = [np.where(mask, asarray(each), True) for each in args]
            result = np.where(mask, self.implementation(*harmless), False if out is None else asarray(out))
        if dtype is not None:
            if np.dtype(dtype).kind != "f" and result.dtype.kind == "f":
                refuse_argument(self.function, f"dtype={np.dtype(dtype)}")
            result = converted(result, dtype)
        if out is None:
            return result
        setitem(out, ..., result)
        return out

    def _arrange(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        if isinstance(self.function, np.ufunc):
            if len(args) > self.function.nin:
                kwargs["out"] = args[self.function.nin]
            return args[: self.function.nin]
        theirs = self.theirs or self.own
        if any(each.kind is Parameter.VAR_POSITIONAL for each in theirs.values()):
            return args
        positional = [each for each in theirs.values() if each.kind in _POSITIONAL]
        if len(args) > len(positional):
            refuse_argument(self.function, f"{len(args)} positional arguments")
        kwargs.update({each.name: item for each, item in zip(positional, args)})
        for name in [name for name, item in kwargs.items() if item is np._NoValue]:
            del kwargs[name]
        required = [each.name for each in positional if each.default is Parameter.empty]
        return tuple(kwargs.pop(name) for name in required if name in kwargs)

    def _is_default(self, name: str, item: Any) -> bool:
        default = self.theirs[name].default if name in self.theirs else None
        return item is default or (isinstance(item, str | int | float) and item == default)


def converted(array: Any, dtype: Any) -> Any:
    """`array.astype(dtype)`, without the copy if it has that type already."""
    array, target = asarray(array), np.dtype(dtype)
    if not isinstance(array, Tracer):
        return array.astype(target, copy=False)
    if target in (array.dtype, object):
        return array
    if target.kind == "b":
        return wrap(truth(array.value))
    if target.kind not in "iuf" or (target.kind == "f" and target != np.float64):
        refuse(f"Converting a value that depends on the parameters to {target}", "Keep it in float64.")
    return wrap(current().cast(array.value, "float" if target.kind == "f" else "int"))


def copied(array: Any) -> Any:
    array = asarray(array)
    return wrap(lift(array)) if isinstance(array, Tracer) else array.copy()


def known(item: Any, what: str) -> Any:
    """An argument that must not depend on the parameters, as plain NumPy or Python."""
    if not is_traced(item):
        return item
    content = lift(item).constant
    if content is None:
        refuse(f"{what} that depends on the parameters", "Compute it from the data alone.")
    return content[()]
