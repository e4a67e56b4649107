"""PyMC's own `logp`, by PyTensor's route to JAX, which needs no C compiler."""

import functools
import math
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from adbench.errors import InputError
from adbench.frontends.native.models import blamed_on, require_extra
from adbench.frontends.origin import current_source
from adbench.problem.definition import LogDensity

OWN_DATA = "A PyMC model holds its own data. Change that with pm.set_data, or build the model again."


def from_pymc(model: Any) -> LogDensity:
    """The log-density of a `pymc.Model` on the unconstrained space, with its Jacobian terms.

    The parameters are `model.value_vars`, and x0 is the model's initial point. Its `pm.Data`
    variables keep their present content.
    """
    require_extra("pymc", "pymc", "jax")
    import pymc
    import pytensor

    if not isinstance(model, pymc.Model):
        raise InputError(f"from_pymc takes a pymc.Model, not {model!r:.80}.")
    if discrete := ", ".join(each.name for each in model.discrete_value_vars):
        raise InputError(
            f"The model has no gradient in its discrete variables ({discrete}). Sum them out or observe them."
        )
    if not model.value_vars:
        raise InputError("The model has no free variable, so there is nothing to differentiate.")
    if any(each.dtype != "float64" for each in model.value_vars):
        raise InputError(
            "The model's variables are not float64. Build it with PyTensor's floatX set to float64."
        )
    name = model.name or "model"
    with pytensor.config.change_flags(cxx="", mode="FAST_COMPILE"), blamed_on(name):
        start, density = model.initial_point(random_seed=0), Density(model)
    x0 = {each.name: start[each.name] for each in model.value_vars}
    return LogDensity(x0=x0, native={"jax": density}, name=name)


class Density:
    """Holds the graph alone, so that a worker need not import PyMC."""

    def __init__(self, model: Any) -> None:
        from pymc.logprob.utils import local_check_parameter_to_ninf_switch, local_remove_check_parameter
        from pytensor.compile import SharedVariable, mode
        from pytensor.graph import FunctionGraph, clone_replace, graph_inputs
        from pytensor.graph.rewriting.basic import in2out
        from pytensor.tensor import constant

        self.defined_at = current_source()
        logp: Any = model.logp()
        shared: list[Any] = [each for each in graph_inputs([logp]) if isinstance(each, SharedVariable)]
        fixed: Any = {each: constant(each.get_value(), dtype=each.dtype) for each in shared}
        graph = FunctionGraph(
            model.value_vars, clone_replace([logp], fixed, rebuild_strict=False), clone=True
        )
        # As in `compile_logp`, a parameter outside its range gives minus infinity.
        checks = local_check_parameter_to_ninf_switch if model.check_bounds else local_remove_check_parameter
        in2out(checks).rewrite(graph)
        mode.JAX.optimizer.rewrite(graph)
        # In order and first, so that pickling a deep graph needs no deep recursion.
        self._nodes = graph.toposort()
        self._inputs, self._outputs = graph.inputs, graph.outputs

    def hashed_parts(self) -> list[Any]:
        """The operations and the data, without the counters and tracebacks that PyTensor adds."""
        read = [each for node in self._nodes for each in node.inputs]
        numbers = {each: at for at, each in enumerate(dict.fromkeys(read))}
        return [str(node.op) for node in self._nodes] + [
            getattr(each, "data", numbers[each]) for each in read
        ]

    def __call__(self, x: Mapping[str, Any], data: Any) -> Any:
        if data is not None:
            raise InputError(OWN_DATA)
        return self._function(*(x[str(each.name)] for each in self._inputs))[0]

    @functools.cached_property
    def _function(self) -> Any:
        import jax
        import pytensor
        from pytensor.graph import FunctionGraph
        from pytensor.link.jax.dispatch import jax_funcify

        _adapt_conversion()
        if "pymc" in sys.modules:  # the graph has an operation of PyMC's own
            import pymc.sampling.jax  # noqa: F401
        # Its constants must outlive the trace that first calls it.
        with pytensor.config.change_flags(cxx=""), jax.ensure_compile_time_eval():
            return jax_funcify(FunctionGraph(self._inputs, self._outputs, clone=True))


@functools.cache
def _adapt_conversion() -> None:
    """Only a worker calls this."""
    from jax.scipy import special
    from pytensor.link.jax.dispatch import jax_funcify, jax_typify
    from pytensor.scalar import Erfcinv, Erfcx

    # PyTensor takes these from TensorFlow Probability. Censored and truncated normals need them.
    jax_funcify.register(Erfcinv)(lambda op, **_: lambda a: -special.ndtri(a / 2) / math.sqrt(2))
    jax_funcify.register(Erfcx)(lambda op, **_: special.erfcx)
    convert = jax_typify.dispatch(np.ndarray)

    # PyTensor keeps round numbers in float32. JAX would round a weakly typed float64 to match them.
    jax_typify.register(np.floating)(lambda number, **_: np.float64(number))

    @jax_typify.register(np.ndarray)
    def widened(data: np.ndarray, dtype: Any = None, **options: Any) -> Any:
        return convert(data, "float64" if data.dtype.kind == "f" else dtype, **options)
