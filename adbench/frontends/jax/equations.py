"""Walk a jaxpr. This module has its calls and its control flow, and `operations` has the rest."""

import contextlib
import functools
import tempfile
from collections.abc import Callable, Iterator, Sequence
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from jax.extend.core import ClosedJaxpr, Literal

from adbench.frontends.jax import composites
from adbench.frontends.jax.operations import OPERATIONS, dtype_of
from adbench.frontends.native.arrays import flipped
from adbench.frontends.native.lowering import FLOAT32, Lowering, Refusal
from adbench.frontends.origin import blamed
from adbench.program.graph import Source, Value

# What a variable stands for: a `Value`, the `Refusal` of an operation behind it, or data that no program
# can hold, such as a random key. A refusal is raised only if the result needs it.
Item = Any

_CALLS = {
    **dict.fromkeys(("jit", "pjit", "remat2", "checkpoint", "composite"), "jaxpr"),
    **dict.fromkeys(("call", "closed_call", "custom_jvp_call", "custom_vjp_call"), "call_jaxpr"),
    "custom_vmap_call": "call",
    "custom_vjp_call_jaxpr": "fun_jaxpr",
}
_OWN_RULES = ("custom_jvp_call", "custom_vjp_call", "custom_vjp_call_jaxpr")
_WIDE = ("float64", "int64", "int32", "bool")


class Walker:
    def __init__(self) -> None:
        self.builder = Lowering()
        self._differentiated = True

    def values(self, jaxpr: Any, *arguments: Item) -> list[Value]:
        return [self._needed(item) for item in self._items(jaxpr, arguments)]

    def _needed(self, item: Item) -> Value:
        if isinstance(item, Value):
            return item
        raise item if isinstance(item, Refusal) else Refusal(f"An array of {item.dtype}", self.builder.line)

    def _constant(self, content: Any) -> Item:
        if hasattr(content, "dtype") and not dtype_of(content.dtype):
            return content
        array = np.asarray(content)
        return self.builder.lift(array if array.dtype.kind in "biu" else array.astype(float, copy=False))

    def _items(self, closed: Any, arguments: Sequence[Item]) -> list[Item]:
        jaxpr, constants = (closed.jaxpr, closed.consts) if isinstance(closed, ClosedJaxpr) else (closed, ())
        given = [*map(self._constant, constants), *arguments]
        known = dict(zip((*jaxpr.constvars, *jaxpr.invars), given, strict=True))

        def read(atom: Any) -> Item:
            return self._constant(atom.val) if isinstance(atom, Literal) else known[atom]

        outer = self.builder.line
        # Such a solve stops the gradient at its factorisation, and supplies the derivative itself.
        with self._with_own_rule(any(each.primitive.name == "custom_linear_solve" for each in jaxpr.eqns)):
            for equation in jaxpr.eqns:
                self.builder.line = line = _line_of(equation) or outer
                try:
                    results = self._equation(equation, [read(atom) for atom in equation.invars])
                except Refusal as refusal:
                    refusal.source = refusal.source or line
                    results = [refusal] * len(equation.outvars)
                known.update(zip(equation.outvars, results, strict=True))
        self.builder.line = outer
        return [read(atom) for atom in jaxpr.outvars]

    @contextlib.contextmanager
    def _with_own_rule(self, has_one: bool) -> Iterator[None]:
        """JAX never differentiates the inside of such a function, so a `stop_gradient` there does nothing."""
        before, self._differentiated = self._differentiated, self._differentiated and not has_one
        try:
            yield
        finally:
            self._differentiated = before

    def _equation(self, equation: Any, inputs: list[Item]) -> Sequence[Item]:
        name, params = equation.primitive.name, equation.params
        if not equation.outvars:
            return ()
        if name in _CALLS:
            return self._call(name, params[_CALLS[name]], inputs)
        if name == "stop_gradient" and not self._differentiated:
            return inputs
        if name == "platform_index":
            platforms = params["platforms"]
            return [self.builder.lift(next(at for at, on in enumerate(platforms) if not on or "cpu" in on))]
        if control := getattr(self, f"_lower_{name}", None):
            return control(*inputs, **params)
        if any(isinstance(item, Refusal) for item in inputs):
            raise next(item for item in inputs if isinstance(item, Refusal))
        avals = [atom.aval for atom in (*equation.invars, *equation.outvars)]
        is_data = not any(isinstance(item, Value) and item.constant is None for item in inputs)
        if is_data and not (name in OPERATIONS and all(str(aval.dtype) in _WIDE for aval in avals)):
            return self._by_jax(equation, inputs)
        if name not in OPERATIONS:
            raise Refusal(f"The operation `{name}`")
        outputs = avals[len(inputs) :]
        if not all(dtype_of(aval.dtype) for aval in outputs):
            raise Refusal(f"Arithmetic in {outputs[0].dtype}")
        if not any(aval.size for aval in outputs):
            return [self.builder.zeros(aval.shape, dtype_of(aval.dtype)) for aval in outputs]
        if name == "convert_element_type" and _narrows(*avals) and not self.builder.is_stepwise(inputs[0]):
            raise Refusal(f"Rounding to {outputs[0].dtype}", cause=FLOAT32)
        results = OPERATIONS[name](self.builder, *map(self._needed, inputs), **params)
        results = [results] if isinstance(results, Value) else results
        return [self.builder.convert(each, dtype_of(aval.dtype)) for each, aval in zip(results, outputs)]

    def _by_jax(self, equation: Any, inputs: list[Item]) -> list[Item]:
        """Work on data alone can be any that JAX can do."""
        arguments = [
            np.asarray(item.constant, atom.aval.dtype) if isinstance(item, Value) else item
            for atom, item in zip(equation.invars, inputs)
        ]
        results = equation.primitive.bind(*arguments, **equation.params)
        return [
            self._constant(each) for each in (results if equation.primitive.multiple_results else [results])
        ]

    def _call(self, name: str, called: Any, inputs: list[Item]) -> Sequence[Item]:
        if all(isinstance(item, Value) for item in inputs) and (composite := composites.recognise(called)):
            return composite(self.builder, *inputs)
        with self._with_own_rule(name in _OWN_RULES):
            return self._items(called, inputs)

    def _body(self, jaxpr: Any, *constants: Item) -> Callable[..., list[Value]]:
        return lambda *arguments: self.values(jaxpr, *constants, *arguments)

    def _lower_cond(self, index: Item, *operands: Item, branches: Any, **_: Any) -> Sequence[Value]:
        b, index = self.builder, self._needed(index)

        def from_branch(at: int) -> Sequence[Value]:
            arm = self._body(branches[at], *operands)
            return b.cond(b.at_least(index, at), arm, lambda: from_branch(at - 1)) if at else arm()

        return from_branch(len(branches) - 1)

    def _lower_scan(
        self, *inputs: Item, jaxpr: Any, length: int, num_consts: int, num_carry: int, reverse: bool, **_: Any
    ) -> Sequence[Item]:
        b, given = self.builder, inputs[num_consts:]
        if not length:
            return [*given[:num_carry], *(self._idle(aval, 0) for aval in jaxpr.out_avals[num_carry:])]
        taken = [_fits_a_program(aval) for aval in jaxpr.in_avals[num_consts:]]
        kept = [_fits_a_program(aval) for aval in jaxpr.out_avals]

        def body(*arguments: Value) -> list[Value]:
            rest = iter(arguments)
            full = [
                next(rest) if _fits_a_program(aval) else self._idle(aval)
                for aval in jaxpr.in_avals[num_consts:]
            ]
            return list(map(self._needed, compress(self._items(jaxpr, [*inputs[:num_consts], *full]), kept)))

        def ordered(values: Sequence[Value]) -> list[Value]:
            return [flipped(b, value, [0]) if reverse else value for value in values]

        used, carried = list(map(self._needed, compress(given, taken))), sum(taken[:num_carry])
        results = b.scan(body, used[:carried], ordered(used[carried:]), length)
        found = iter([*results[:carried], *ordered(results[carried:])])
        return [
            next(found) if keep else self._idle(aval, *[length] * (at >= num_carry))
            for at, (keep, aval) in enumerate(zip(kept, jaxpr.out_avals))
        ]

    def _idle(self, aval: Any, *rows: int) -> Item:
        """What stands for an empty array or a random key, which take no part in a loop."""
        if dtype := dtype_of(aval.dtype):
            return self.builder.zeros((*rows, *aval.shape), dtype)
        return Refusal(f"A loop over arrays of {aval.dtype}", self.builder.line)

    def _lower_while(
        self, *inputs: Item, cond_jaxpr: Any, body_jaxpr: Any, cond_nconsts: int, body_nconsts: int
    ) -> Sequence[Value]:
        b, start = self.builder, cond_nconsts + body_nconsts
        test, step = (
            self._body(cond_jaxpr, *inputs[:cond_nconsts]),
            self._body(body_jaxpr, *inputs[cond_nconsts:start]),
        )
        initial = [self._needed(item) for item in inputs[start:]]
        batch = cond_jaxpr.out_avals[0].shape
        if not batch:
            return b.while_loop(test, step, initial)

        # Under vmap the loop runs until every member has stopped, and those that have keep their state.
        def masked(*carry: Value) -> list[Value]:
            (running,) = test(*carry)
            masks = (b.reshape(running, batch + (1,) * (old.ndim - len(batch))) for old in carry)
            return [b.each("where", *each) for each in zip(masks, step(*carry), carry)]

        return b.while_loop(
            lambda *carry: [b.reduce("any", test(*carry)[0], range(len(batch)))], masked, initial
        )

    def _lower_custom_linear_solve(self, *inputs: Item, const_lengths: Any, jaxprs: Any) -> Sequence[Item]:
        start = const_lengths.matvec + const_lengths.vecmat
        return self._items(
            jaxprs.solve, inputs[start : start + const_lengths.solve] + inputs[sum(const_lengths) :]
        )


def _fits_a_program(aval: Any) -> bool:
    return bool(dtype_of(aval.dtype) and aval.size)


def _narrows(given: Any, result: Any) -> bool:
    return given.dtype == np.float64 and result.dtype != np.float64 and dtype_of(result.dtype) == "float"


def _line_of(equation: Any) -> Source | None:
    stack = equation.source_info.traceback
    frames = stack.frames if stack else ()
    return blamed((frame.file_name, frame.line_num) for frame in frames if not _is_generated(frame.file_name))


@functools.cache
def _is_generated(file: str) -> bool:
    """PyTensor writes the functions that it makes into temporary files."""
    return Path(file).parent == Path(tempfile.gettempdir()) and not Path(file).suffix
