"""The process that traces JAX code."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import jaxpr_as_fun

from adbench.frontends.jax import composites
from adbench.frontends.jax.equations import Walker
from adbench.frontends.native.code import Native
from adbench.frontends.native.data import is_numeric, map_leaves
from adbench.frontends.native.lowering import Refusal, finished
from adbench.frontends.native.server import Reading, Server, users_definition, weights
from adbench.frontends.origin import raised_at
from adbench.frontends.translation import Rule
from adbench.program.graph import Program, Value
from adbench.workers.serving import serve

_UNTRACEABLE = {
    jax.errors.TracerBoolConversionError: "A Python `if` or `while` on a traced value",
    jax.errors.TracerArrayConversionError: "Making a NumPy array of a traced value",
    jax.errors.TracerIntegerConversionError: "Making a Python integer of a traced value",
    jax.errors.NonConcreteBooleanIndexError: "Selecting with a traced mask",
    jax.errors.ConcretizationTypeError: "Making a Python number or a size of a traced value",
}


class JaxReading(Reading):
    def __init__(self, pickled: bytes, x0: np.ndarray) -> None:
        self._native, self._x0 = Native.unpack(pickled), x0
        data = map_leaves(lambda leaf: jax.device_put(leaf) if is_numeric(leaf) else leaf, self._native.data)
        self._f = self._native.flat(self._native.code, data, lambda a: jnp.asarray(a, float))

    @functools.cached_property
    def _jaxpr(self) -> Any:
        try:
            return jax.make_jaxpr(self._f)(self._x0)
        except tuple(_UNTRACEABLE) as error:
            raise Refusal(_UNTRACEABLE[type(error)], raised_at(error)) from None

    @functools.cached_property
    def _compiled(self) -> Any:
        return jax.jit(jaxpr_as_fun(self._jaxpr))

    def program(self) -> Program:
        walker, jaxpr, native = Walker(), self._jaxpr, self._native
        body = walker.builder.record([Value(self._x0.shape, name="x")], lambda x: walker.values(jaxpr, x))
        return finished(native, body, users_definition(native.code))

    def value(self, x: np.ndarray) -> np.ndarray:
        return self._compiled(x)[0]

    def derivative(self, x: np.ndarray, order: int, applies: Callable[[Rule], bool]) -> np.ndarray:
        def weighted(f: Any) -> Any:
            return lambda x: jnp.sum((y := f(x)) * weights(y.shape))

        # A jitted function keeps the rules that it was first traced with.
        jax.clear_caches()
        with _switching(jax.custom_jvp, "jvp", applies), _switching(jax.custom_vjp, "bwd", applies):
            gradient = jax.grad(weighted(self._f))
            return np.asarray(jax.jit(jax.grad(weighted(gradient)) if order > 1 else gradient)(x))


@contextlib.contextmanager
def _switching(kind: Any, part: str, applies: Callable[[Rule], bool]) -> Iterator[None]:
    original = kind.__call__

    def call(self: Any, *args: Any, **kwargs: Any) -> Any:
        source = users_definition(getattr(self, part)) or users_definition(self.fun)
        rule = source and Rule(f"the {kind.__name__} rule of `{getattr(self.fun, '__name__', 'f')}`", source)
        return self.fun(*args, **kwargs) if rule and not applies(rule) else original(self, *args, **kwargs)

    try:
        with mock.patch.object(kind, "__call__", call):
            yield
    finally:
        jax.clear_caches()


if __name__ == "__main__":
    jax.config.update("jax_enable_x64", True)
    composites.mark_the_unnamed()
    serve(Server(JaxReading))
