"""Which library functions have a translation. The modules of `library` fill this in."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from adbench.frontends.numpy.trace import refuse

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Translation:
    """`always` sends it every call, and not just those with a tracer among the arguments."""

    implementation: Callable[..., Any]
    always: bool = False


TRANSLATIONS: dict[Any, Translation] = {}

# (is_labelled, handler): `handler(function, args, kwargs)` takes the calls with such an argument.
_labelled: list[tuple[Callable[[Any], bool], Callable[..., Any]]] = []


# `finish(function, args, kwargs, result)` has the last word on every translated call's result.
_finishers: list[Callable[..., Any]] = []


def as_traced(item: Any, dtype: Any = None) -> Any:
    """For `dispatch`: a stand-in for a plain labelled object, which can take traced indices and values."""
    return item


def as_complex(real: Any, imag: Any) -> Any:
    """For `dispatch`: the complex array that has these two tracers as its parts, and shares their memory."""
    return real + 1j * imag


def finishes(finish: F) -> F:
    _finishers.append(finish)
    return finish


def translates(*functions: Any, always: bool = False) -> Callable[[F], F]:
    """Register a translation, which takes the same arguments as the functions.

    A method is registered unbound, as `np.ndarray.sum`, `np.ufunc.reduce` or `rv_continuous.logpdf`, and
    gets its object first. A method of `np.ndarray` is also that method of a tracer.
    """

    def register(implementation: F) -> F:
        TRANSLATIONS.update(dict.fromkeys(functions, Translation(implementation, always)))
        return implementation

    return register


def handles_labelled(is_labelled: Callable[[Any], bool]) -> Callable[[F], F]:
    """Register what takes over a dispatched call that has a labelled argument, such as a pandas Series."""

    def register(handler: F) -> F:
        _labelled.append((is_labelled, handler))
        return handler

    return register


def translation_of(function: Any) -> Translation | None:
    try:
        return TRANSLATIONS.get(function)
    except TypeError:  # an unhashable callable
        return None


def public_name(function: Any) -> str:
    owner = getattr(function, "__self__", None)
    name = getattr(function, "__qualname__", None) or getattr(function, "__name__", None)
    if isinstance(getattr(owner, "name", None), str):
        return f"{owner.name}.{function.__name__}"  # type: ignore[union-attr]
    module = getattr(function, "__module__", None) or "builtins"
    public = [part for part in module.split(".") if not part.startswith("_") and part != "builtins"]
    return ".".join([*public, name or type(function).__name__])


def refuse_function(function: Any) -> Any:
    refuse(
        f"`{public_name(function)}` of a value that depends on the parameters",
        "Write it with the functions in docs/operations.md, or compute it from the data alone.",
    )


def dispatch(function: Any, *args: Any, **kwargs: Any) -> Any:
    """Run the translation of a library function."""
    translation = translation_of(function) or refuse_function(function)
    for is_labelled, handler in _labelled:
        if any(map(is_labelled, args)) or (kwargs and any(map(is_labelled, kwargs.values()))):
            return handler(function, args, kwargs)
    result = translation.implementation(*args, **kwargs)
    for finish in _finishers:
        result = finish(function, args, kwargs, result)
    return result
