"""Recognise JAX's own functions, such as `log_ndtr`, which a jaxpr spells out in simpler operations.

Each becomes one primitive, so that another backend calls its own function of that name. The name of a call
only suggests what it is, since `vmap` and `grad` keep names and change meanings. So each suggestion is tried
on numbers before it is taken.
"""

import contextlib
import functools
import inspect
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import jax.scipy.special
import numpy as np
from jax.extend.core import ClosedJaxpr, jaxpr_as_fun

from adbench.frontends.jax.operations import dtype_of
from adbench.frontends.native import arrays
from adbench.frontends.native.lowering import Lowering, Refusal, pairs
from adbench.program.graph import Value

Composite = Callable[..., Sequence[Value]]

# Not `betaln`. Above 8 JAX's is right to seven digits only, so it is another function than the primitive.
_ELEMENTWISE = pairs(
    "softplus log_sigmoid:log_expit logaddexp hypot logit xlogy xlog1py ndtr log_ndtr ndtri erfcx gamma "
    "remainder floor_divide isinf"
)
_MATRIX_FUNCTIONS = ("cholesky", "inv", "det", "slogdet", "expm", "eigvalsh", "solve")
_NAMES = {*_ELEMENTWISE, *_MATRIX_FUNCTIONS, "logsumexp", "softmax", "log_softmax", "norm"}
# These are not jitted, and so would leave no trace of their names.
_UNNAMED = {jax.scipy.special: ("logsumexp", "ndtr", "ndtri", "erfcx", "gamma"), jax.nn: ("softmax",)}
_OWN_FILES = (os.path.dirname(jax.__file__) + os.sep, __file__)
_recognised: dict[str, Composite | None] = {}


def mark_the_unnamed() -> None:
    """Call before the user's code is loaded, in a process that does nothing but trace."""
    originals = [getattr(module, name, None) for module, names in _UNNAMED.items() for name in names]
    marked = {function: _marked(function) for function in originals if inspect.isfunction(function)}
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] == "jax":
            found = {key: item for key, item in vars(module).items() if inspect.isfunction(item)}
            vars(module).update({key: marked[item] for key, item in found.items() if item in marked})


def _marked(function: Any) -> Any:
    @functools.wraps(function)
    def marked(*args: Any, **kwargs: Any) -> Any:
        def call(array: Any) -> Any:
            return function(array, *args[1:], **kwargs)

        call.__name__ = call.__qualname__ = function.__name__
        is_traced = args and isinstance(args[0], jax.core.Tracer)
        return jax.jit(call)(args[0]) if is_traced else function(*args, **kwargs)

    return marked


def recognise(called: Any) -> Composite | None:
    if not isinstance(called, ClosedJaxpr):
        return None
    about = called.jaxpr.debug_info
    name = about.func_name
    if name not in _NAMES or not (about.func_filename or "").startswith(_OWN_FILES):
        return None
    if not all(dtype_of(aval.dtype) in ("float", "int") and aval.size for aval in called.in_avals):
        return None
    if any(aval.dtype == np.float32 for aval in called.in_avals):
        return None
    key = f"{name} {called.jaxpr}"
    if key not in _recognised:
        _recognised[key] = _confirmed(name, called)
    return _recognised[key]


def _confirmed(name: str, called: Any) -> Composite | None:
    sample = [
        _sample(aval, at == 0 and name in _MATRIX_FUNCTIONS, at) for at, aval in enumerate(called.in_avals)
    ]
    expected = jax.jit(jaxpr_as_fun(called))(*sample)
    for candidate in _candidates(name, called):
        b = Lowering()
        with contextlib.suppress(ValueError, TypeError, IndexError, Refusal):
            found = candidate(b, *map(b.lift, sample))
            if len(found) == len(expected) and all(
                (ours.shape, ours.dtype) == (theirs.shape, dtype_of(theirs.dtype))
                and np.allclose(np.asarray(ours.constant), theirs, rtol=1e-7, atol=1e-9)
                for ours, theirs in zip(found, expected)
            ):
                return candidate
    return None


def _sample(aval: Any, is_matrix: bool, seed: int) -> np.ndarray:
    numbers = np.asarray(np.random.default_rng(seed).uniform(0.1, 0.9, aval.shape))
    if is_matrix and aval.ndim > 1:
        # Positive definite whichever triangle is read, and not symmetric.
        numbers = numbers / (2 * aval.shape[-1]) + np.eye(*aval.shape[-2:])
    return np.asarray(numbers if dtype_of(aval.dtype) == "float" else 20 * numbers, aval.dtype)


def _candidates(name: str, called: Any) -> Iterator[Composite]:
    reduced = (each.params["axes"] for each in called.eqns if each.primitive.name.startswith("reduce_"))
    axes, shape = [int(axis) for axis in next(reduced, ())], called.out_avals[0].shape
    if name in _ELEMENTWISE:
        yield lambda b, *operands: [b.each(_ELEMENTWISE[name], *operands)]
    elif name in ("logsumexp", "norm"):
        yield lambda b, a: [b.reshape(b.reduce(name, a, axes), shape)]
    elif name in ("softmax", "log_softmax"):
        yield lambda b, a: [b.apply(name, a, axis=axes[0])]
    elif name == "solve":
        yield lambda b, a, right: [arrays.solved(b, name, a, right)]
        yield lambda b, a, right: [
            b.reshape(arrays.solved(b, name, a, b.reshape(right, (*right.shape, 1))), shape)
        ]
    else:
        yield lambda b, a: arrays.factorised(b, name, a)
        yield lambda b, a: arrays.factorised(
            b, name, b.each("divide", b.each("add", a, arrays.swapped(b, a)), 2.0)
        )
