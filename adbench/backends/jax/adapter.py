"""JAX inside its worker: every operator is traced and compiled ahead of time."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import jax
import jax.numpy as jnp
import jaxlib
import numpy as np

from adbench.backends.contract import Call, Code
from adbench.backends.python import functional
from adbench.backends.python.calls import Float64Adapter, GeneratedCode, Step, TimedCall, define, first_line
from adbench.backends.python.functional import Route
from adbench.errors import BackendError, UnsupportedError
from adbench.frontends.native.code import Native
from adbench.frontends.native.data import is_numeric, map_leaves
from adbench.problem.operators import OPERATORS

# XLA folds work on a constant into the compiled code. Past this size that costs more than it saves.
_LARGEST_CONSTANT = 2**18
_MOST_KEPT = 32

# How diffrax's implicit methods raise where other solvers give NaN.
_OUTSIDE_DOMAIN = re.compile(r"linear solver (received|returned) non-finite")
# How JAX says that it does not offer a derivative, and what to add.
_NOT_OFFERED = {
    "Reverse-mode differentiation does not work for lax.while_loop": (
        "JAX has no reverse mode through a `while` loop, since it cannot bound the memory for an unknown "
        "number of trips (see the docs of jax.lax.while_loop). Use jax:forward, or a `for` loop."
    ),
    "can't apply forward-mode autodiff": (
        "A jax.custom_vjp function has no forward mode (see the docs of jax.custom_vjp). "
        "Write the rule with jax.custom_jvp to get both modes."
    ),
    "Betainc gradient": "",
    "Differentiation rule for": "",
}
_NEEDS_CONCRETE_VALUES = (
    jax.errors.ConcretizationTypeError,
    jax.errors.NonConcreteBooleanIndexError,
    jax.errors.TracerArrayConversionError,
    jax.errors.TracerIntegerConversionError,
)


@dataclass
class _Function:
    """`bind(large)` gives f(x). The large arrays are arguments of the compiled code, not constants in it."""

    bind: Callable[[Any], Callable[[Any], Any]]
    large: list[Any] = field(default_factory=list)
    # Compiled code by its text, where the same may come again.
    known: dict[str, Any] | None = None
    compiler_options: dict[str, str] | None = None


@dataclass
class _CompiledCall(TimedCall):
    """Compiled code takes NumPy's arrays as they are, faster than `load` could convert them."""

    compiled: Any = None
    large: Any = ()

    def evaluate(self, x: np.ndarray, *vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        try:
            value, result = self.compiled(*self.large, x, *vectors)
        except (jax.errors.JaxRuntimeError, ValueError) as error:
            if not _OUTSIDE_DOMAIN.search(str(error)):
                raise
            value, result = (np.full(each.shape, np.nan) for each in self.compiled.out_info)
        return np.asarray(value), np.asarray(result)

    @classmethod
    def of(cls, compiled: Any, large: Any, note: str = "") -> "_CompiledCall":
        return cls(
            lambda *given: compiled(*given)[1].block_until_ready(),
            lambda *given: (*large, *map(jax.device_put, given)),
            np.asarray,
            note,
            compiled=compiled,
            large=large,
        )


class JaxAdapter(Float64Adapter):
    def __init__(self) -> None:
        # For code whose data changes: compiled code by what generated it, and by its lowered text.
        self._by_source: dict[Any, tuple[Any, str]] = {}
        self._by_text: dict[str, Any] = {}

    def release(self) -> None:
        self._by_source.clear()
        self._by_text.clear()

    def versions(self) -> dict[str, str]:
        return {"jax": jax.__version__, "jaxlib": jaxlib.__version__}

    def prepare(self, backend: str, code: Code, operator: str, x0: np.ndarray, *vectors: np.ndarray) -> Call:
        arguments = (x0, *vectors)
        if code.data_changes:
            # Native code may read its data in Python, which only constants allow.
            with suppress(*_NEEDS_CONCRETE_VALUES):
                return self._apart_from_data(backend, code, operator, arguments)
        function = _function_of(replace(code, data_changes=False))
        if backend.endswith(":unfused"):
            backend = backend.removesuffix(":unfused")
            function.compiler_options = {"xla_disable_hlo_passes": "fusion"}
        try:
            return _prepare(_compiled, backend, function, operator, arguments, code)
        except _NEEDS_CONCRETE_VALUES as error:
            if code.native is None:
                raise
            call = _prepare(_eager, backend, function, operator, arguments, code)
            call.note = (
                f"Run without jit, which is far slower, since your code cannot be traced: {first_line(error)}"
            )
            return call

    def _apart_from_data(
        self, backend: str, code: Code, operator: str, arguments: tuple[np.ndarray, ...]
    ) -> Call:
        if len(self._by_text) > _MOST_KEPT:
            self.release()
        function = replace(_function_of(code), known=self._by_text)
        if not isinstance(code, GeneratedCode):
            return _prepare(_compiled, backend, function, operator, arguments, code)
        fixed = [entry for entry in code.data.values() if isinstance(entry, int)]
        shapes = [(each.shape, each.dtype) for each in (*function.large, *arguments)]
        key = (backend, operator, code.source, *fixed, *shapes)
        if key not in self._by_source:
            call: Any = _prepare(_compiled, backend, function, operator, arguments, code)
            self._by_source[key] = call.compiled, call.note
        compiled, note = self._by_source[key]
        return _CompiledCall.of(compiled, function.large, note)


def start(threads: int) -> JaxAdapter:
    jax.config.update("jax_enable_x64", True)
    # Every call is waited for, so handing it to another thread would only add delay.
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    # Starting XLA and its compiler belongs to the runtime's start, not to the first problem's preparation.
    jax.jit(jax.grad(jnp.sum))(np.zeros(1)).block_until_ready()
    return JaxAdapter()


def _function_of(code: Code) -> _Function:
    if isinstance(code, GeneratedCode):
        function = define(code)
        return _with_data(code.data, lambda data: lambda x: function(x, data), code.data_changes)
    native = Native.unpack(code.native)
    return _with_data(
        native.data,
        lambda data: native.flat(native.code, data, lambda a: jnp.asarray(a, float)),
        code.data_changes,
    )


def _with_data(data: Any, close_over: Callable[[Any], Callable[[Any], Any]], changes: bool) -> _Function:
    def moves(leaf: Any) -> bool:
        return is_numeric(leaf) or (changes and isinstance(leaf, float))

    data = map_leaves(lambda leaf: jax.device_put(leaf) if moves(leaf) else leaf, data)
    large: list[Any] = []

    def collect(leaf: Any) -> Any:
        if isinstance(leaf, jax.Array) and (changes or leaf.size > _LARGEST_CONSTANT):
            large.append(leaf)
        return leaf

    def bind(arguments: Any) -> Callable[[Any], Any]:
        given = {id(array): argument for array, argument in zip(large, arguments)}
        return close_over(map_leaves(lambda leaf: given.get(id(leaf), leaf), data))

    map_leaves(collect, data)
    return _Function(bind, large)


def _prepare(
    finish: Callable[..., TimedCall],
    backend: str,
    function: _Function,
    operator: str,
    arguments: tuple[np.ndarray, ...],
    code: Code,
) -> TimedCall:
    """The call by the first route that JAX offers."""
    x0, f = arguments[0], function.bind(function.large)
    if isinstance(code, GeneratedCode):
        output = code.output
    else:
        output = (f(jnp.asarray(x0)) if finish is _eager else jax.eval_shape(f, x0)).shape
    routes = functional.routes(operator, x0.size, output)
    if backend == "jax:forward":
        routes = [Route(True, None if routes[0].outer is None else True)]
    reasons = []
    for route in routes:

        def step(f: Callable[[Any], Any], route: Route = route) -> Step:
            return functional.build(jax, f, operator, route, not output)

        try:
            call = finish(step, _for_route(function, code, route), arguments)
            call.evaluate(*arguments)
        except _NEEDS_CONCRETE_VALUES as error:
            if finish is _eager:
                _blame_custom_rule(error, operator, f, x0)
            raise
        except Exception as error:
            if reason := _not_offered(error):
                reasons.append(reason)
                continue
            if code.native is not None:
                _blame_custom_rule(error, operator, f, x0)
            raise
        call.clock(1, *arguments)
        call.note = f"By {route}." if len(routes) > 1 else ""
        return call
    raise UnsupportedError(reasons[0])


def _for_route(function: _Function, code: Code, route: Route) -> _Function:
    if not (route.inner and isinstance(code, GeneratedCode) and code.forward_source):
        return function
    return replace(function, bind=_function_of(replace(code, source=code.forward_source)).bind)


def _compiled(step: Callable[..., Step], function: _Function, arguments: tuple[np.ndarray, ...]) -> TimedCall:
    large = function.large

    def whole(*given: Any) -> tuple[Any, Any]:
        return step(function.bind(given[: len(large)]))(*given[len(large) :])

    lowered = jax.jit(whole).lower(*large, *arguments)
    if function.known is None:
        return _CompiledCall.of(lowered.compile(function.compiler_options), large)
    if (text := lowered.as_text()) not in function.known:
        function.known[text] = lowered.compile()
    return _CompiledCall.of(function.known[text], large)


def _eager(step: Callable[..., Step], function: _Function, arguments: tuple[np.ndarray, ...]) -> TimedCall:
    run = step(function.bind(function.large))
    return TimedCall(
        lambda *given: jax.block_until_ready(run(*given)), lambda *given: jax.device_put(given), np.asarray
    )


def _not_offered(error: Exception) -> str:
    for words, explanation in _NOT_OFFERED.items():
        if words in str(error):
            return explanation or f"JAX lacks a derivative that this needs: {first_line(error)}"
    return ""


def _blame_custom_rule(error: Exception, operator: str, f: Callable[[Any], Any], x0: np.ndarray) -> None:
    """The function itself runs, so raise if it has a rule of the user's that the error can come from."""
    if operator not in OPERATORS:
        return
    if not re.search("custom.(vjp|jvp)", str(error), re.IGNORECASE):
        try:
            if "custom_vjp_call" not in str(jax.make_jaxpr(f)(x0)):
                return
        except _NEEDS_CONCRETE_VALUES:
            return
    raise BackendError(f"Your custom derivative rule fails: {first_line(error)}", "custom-rule") from None
