"""`scipy.integrate`'s solvers of initial value problems."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import integrate, optimize

from adbench.frontends.numpy.calls import call
from adbench.frontends.numpy.library import quadrature  # noqa: F401
from adbench.frontends.numpy.library.arguments import known
from adbench.frontends.numpy.library.callbacks import block_of, extra, floats, record, solver
from adbench.frontends.numpy.trace import Scope, current, refuse
from adbench.frontends.numpy.tracer import asarray, wrap
from adbench.program.graph import Block, Node, Value

_ODEINT_TOLERANCE = 1.49012e-8


class _System:
    """An ODE and its start, which can be solved for any times."""

    def __init__(self, slope: Callable[[Any, Any], Any], t0: Any, y0: Any, **params: Any) -> None:
        self._t0, self.start, self._params = floats(t0, (1,)), floats(y0, (asarray(y0).size,)), params
        self._block = block_of(lambda t, y: asarray(slope(t, y)).reshape(y.shape), t=(), y=self.start.shape)

    def at(self, times: Any) -> Any:
        """A row for each time. They lead away from the start, in order unless they are data."""
        rows: Any
        times, rows = floats(np.concatenate([wrap(self._t0), asarray(times)])), slice(1, None)
        if times.constant is not None:
            # Data may repeat a time, and a dense solution may be asked for them in any order.
            ahead = times.constant - times.constant[0]
            _, first, places = np.unique(abs(ahead), return_index=True, return_inverse=True)
            if ahead.min() < 0 < ahead.max():
                refuse("A solution on both sides of its start", "Solve each side by itself.")
            times, rows = floats(times.constant[first]), places[1:]
        if times.size == 1:
            return np.reshape(wrap(self.start), (1, -1))[rows]
        shape = (times.size, self.start.size)
        return record("ode", (self.start, times), self._copy(), shape, stiff=False, **self._params)[rows]

    def _copy(self) -> Block:
        """Each node needs a block of its own, with the marks of the loops that are to be folded in it."""
        loops, copies = current().loops, dict[Value, Value]()

        def own(values: tuple[Value, ...]) -> tuple[Value, ...]:
            return tuple(
                copies.setdefault(value, Value(value.shape, value.dtype, value.name)) for value in values
            )

        def read(values: tuple[Value, ...]) -> tuple[Value, ...]:
            return tuple(copies.get(value, value) for value in values)

        def copied(block: Block) -> Block:
            parameters = own(block.parameters)
            nodes = [
                Node(n.op, read(n.inputs), own(n.outputs), n.params, tuple(map(copied, n.blocks)), n.source)
                for n in block.nodes
            ]
            copy = Block(parameters, nodes, read(block.results))
            loops[copy] = loops.get(block, [])
            return copy

        return copied(self._block)


@solver(integrate.odeint)
def odeint(
    func: Any,
    y0: Any,
    t: Any,
    args: Any = (),
    full_output: bool = False,
    rtol: Any = None,
    atol: Any = None,
    hmax: float = 0.0,
    tfirst: bool = False,
    **steering: Any,
) -> Any:
    """`steering` holds the Jacobian and the limits on steps, which leave the solution as it is."""
    t = asarray(t)
    system = _System(
        lambda t, y: call(func)(*((t, y) if tfirst else (y, t)), *extra(args)),
        t[0],
        y0,
        rtol=_ODEINT_TOLERANCE if rtol is None else rtol,
        atol=_ODEINT_TOLERANCE if atol is None else atol,
        max_step=float(known(hmax, "A largest step")) or np.inf,
        implicit=False,
    )
    path = np.concatenate(
        [np.reshape(wrap(system.start), (1, -1)), *([system.at(t[1:])] if len(t) > 1 else [])]
    )
    return (path, {"message": "Integration successful."}) if full_output else path


@solver(integrate.solve_ivp)
def solve_ivp(
    fun: Any,
    t_span: Any,
    y0: Any,
    method: Any = "RK45",
    t_eval: Any = None,
    dense_output: bool = False,
    events: Any = None,
    vectorized: bool = False,
    args: Any = None,
    rtol: Any = 1e-3,
    atol: Any = 1e-6,
    max_step: float = np.inf,
    **steering: Any,
) -> Any:
    if events is not None:
        refuse(
            "`solve_ivp` with `events`",
            "Find the time with a root finder, and solve up to it and on from it.",
        )
    t0, t1 = t_span
    system = _System(
        lambda t, y: call(fun)(t, y[:, None] if vectorized else y, *(() if args is None else args)),
        t0,
        y0,
        rtol=rtol,
        atol=atol,
        max_step=float(known(max_step, "A largest step")),
        implicit=getattr(method, "__name__", method) in ("Radau", "BDF"),
    )
    if t_eval is None:
        ends = np.stack([wrap(system.start), system.at([t1])[0]], axis=1)
        t, y = _Ends(asarray([t0, t1]), 0), _Ends(ends, 1)
    else:
        t, y = asarray(t_eval) * 1.0, system.at(t_eval).T
    message = "The solver successfully reached the end of the integration interval."
    dense = _Dense(system, t0, current().scope) if dense_output else None
    return optimize.OptimizeResult(
        t=t, y=y, sol=dense, t_events=None, y_events=None, success=True, status=0, message=message
    )


@dataclass
class _Dense:
    """`sol.sol`. Each call is a solve of its own."""

    system: _System
    t0: Any
    scope: Scope

    def __call__(self, t: Any) -> Any:
        if not self.scope.open:
            refuse(
                "A dense solution that leaves a branch on the parameters", "Evaluate it inside the branch."
            )
        t = asarray(t)
        if not t.shape:
            return self.system.at([t])[0]
        order = np.argsort(abs(t - self.t0))
        return self.system.at(t[order])[np.argsort(order)].T


@dataclass
class _Ends:
    """Values at the solver's own steps, which lie along `axis`. Only the first and the last mean anything."""

    ends: Any
    axis: int

    @property
    def T(self) -> "_Ends":
        return _Ends(self.ends.T, self.ends.ndim - 1 - self.axis)

    def __getitem__(self, key: Any) -> Any:
        key = key if isinstance(key, tuple) else (key,)
        if key[0] is ...:
            key = (slice(None),) * (self.ends.ndim + 1 - len(key)) + key[1:]
        step = key[self.axis] if self.axis < len(key) else slice(None)
        if isinstance(step, slice) and step == slice(None):
            part = self.ends[key]
            return _Ends(part, min(self.axis, part.ndim - 1))
        return self.ends[key] if isinstance(step, int) and step in (0, -1) else self.__array__()

    def __iter__(self) -> Any:
        return (self[row] for row in range(len(self.ends))) if self.axis else self.__array__()

    def __array__(self, *_: Any, **__: Any) -> Any:
        refuse(
            "A solution at the solver's own steps, but for the first and the last,",
            "Give `solve_ivp` the times that you need as `t_eval`.",
        )

    __len__ = __add__ = __sub__ = __mul__ = __truediv__ = __pow__ = __array__
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __neg__ = __array__
