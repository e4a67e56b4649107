"""What the translations of solvers share: the user's function becomes the block of one node."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from adbench.frontends.numpy.calls import call
from adbench.frontends.numpy.failures import unless_failed
from adbench.frontends.numpy.library.arguments import known, translation
from adbench.frontends.numpy.registry import TRANSLATIONS, translates
from adbench.frontends.numpy.trace import Scope, current
from adbench.frontends.numpy.tracer import Tracer, asarray, is_traced, lift
from adbench.program.graph import Block, Node, Shape, Value

F = TypeVar("F", bound=Callable[..., Any])

# Below these, float64 cannot deliver what was asked, and a solver would only stall.
_LEAST_RTOL, _LEAST_ATOL = 1e-14, 1e-300


class _TracedError(Exception):
    """A solver's function depends on the parameters after all."""


def solver(*functions: Any) -> Callable[[F], F]:
    """Like `translation`, for a solver. Its function may reach the parameters through its closure.

    So SciPy is tried first, and gives the result if that never happens.
    """

    def register(implementation: F) -> F:
        for function in functions:
            translation(function)(implementation)
            adapted = TRANSLATIONS[function].implementation
            translates(function, always=True)(functools.partial(_plain_or_translated, function, adapted))
        return implementation

    return register


def _plain_or_translated(function: Any, translated: Any, /, *args: Any, **kwargs: Any) -> Any:
    if not (is_traced(args) or is_traced(kwargs)):
        try:
            return function(*map(_guarded, args), **{name: _guarded(item) for name, item in kwargs.items()})
        except _TracedError:
            pass
    return translated(*args, **kwargs)


def _guarded(item: Any) -> Any:
    if isinstance(item, list) and any(map(callable, item)):
        return list(map(_guarded, item))
    if not callable(item) or isinstance(item, type):
        return item

    @functools.wraps(item)
    def guarded(*args: Any) -> Any:
        trace = current()
        scope = trace.enter(Scope())
        try:
            return _plain(call(item)(*args))
        finally:
            if trace.scope is scope:
                scope.undo()
                trace.leave(scope)

    return guarded


def _plain(result: Any) -> Any:
    if not is_traced(result):
        return result
    if isinstance(result, tuple):  # a residual and its slopes
        return tuple(map(_plain, result))
    if (content := lift(result).constant) is None:
        raise _TracedError
    return content.copy()[()]


def floats(item: Any, shape: Shape | None = None) -> Value:
    trace = current()
    value = trace.cast(lift(item), "float")
    return value if shape is None else trace.reshape(value, shape)


def block_of(function: Callable[..., Any], **parameters: Shape) -> Block:
    """Trace `function` on one placeholder for each shape. What it changes outside itself is taken back."""
    trace, values = current(), tuple(Value(shape, name=name) for name, shape in parameters.items())
    failures = dict(trace.failures)
    scope = trace.enter(Scope())
    result = asarray(function(*map(Tracer, values)))
    if any(failed is not failures.get(kind, False) for kind, failed in trace.failures.items()):
        result = result * unless_failed(1.0)
    value = floats(result)
    scope.undo()
    trace.leave(scope)
    return trace.block(scope, values, (value,))


def record(
    op: str, inputs: Sequence[Value], block: Block, shape: Shape, rtol: Any, atol: Any, **params: Any
) -> Any:
    trace, output = current(), Value(shape)
    atol = np.maximum(known(atol, "A solver's tolerance"), _LEAST_ATOL)
    params["rtol"] = max(float(np.min(known(rtol, "A solver's tolerance"))), _LEAST_RTOL)
    params["atol"] = tuple(atol.tolist()) if atol.size > 1 else atol.item()
    trace.add(Node(op, tuple(inputs), (output,), params, (block,), trace.source()))
    return Tracer(output)


def extra(args: Any) -> tuple[Any, ...]:
    """SciPy's `args`, where one argument need not come in a tuple."""
    return args if isinstance(args, tuple) else (args,)
