"""NumPyro's own potential energy, negated. JAX and NumPyro are imported only by the calls that need them."""

import copy
import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from adbench.errors import InputError
from adbench.frontends.native.data import map_leaves
from adbench.frontends.native.models import blamed_on, require_extra
from adbench.frontends.origin import current_source
from adbench.problem.definition import LogDensity

_STARTS = 100  # as many as NumPyro tries


def from_numpyro(model: Callable[..., Any], /, *args: Any, **kwargs: Any) -> LogDensity:
    """The log-density of `model(*args, **kwargs)` on the unconstrained space, with its Jacobian terms.

    The parameters are the latent sites, in the order in which they are sampled. The data is a dict of the
    model's arguments.
    """
    require_extra("numpyro", "jax", "numpyro")
    import jax

    if not callable(model):
        raise InputError(f"from_numpyro takes a model function and its arguments, not {model!r:.80}.")
    name = getattr(getattr(model, "func", model), "__name__", type(model).__name__)
    try:
        data = dict(inspect.signature(model).bind(*args, **kwargs).arguments)
    except TypeError as error:
        raise InputError(
            f"{name} takes {inspect.signature(model)}, and cannot be called so: {error}."
        ) from None
    density = Density(model)
    with jax.enable_x64(), blamed_on(name):
        shapes = density.find_sites(data)
        if not shapes:
            raise InputError(f"{name} has no continuous latent site, so there is nothing to differentiate.")
        x0 = _finite_start(jax.jit(lambda x: density(x, data)), shapes)
    return LogDensity(data=data, x0=x0, native={"jax": density}, name=name)


def _finite_start(f: Callable[[Any], Any], shapes: Mapping[str, tuple[int, ...]]) -> dict[str, np.ndarray]:
    """Near zero if possible. If no point is finite, a check says so."""
    random = np.random.default_rng(0)
    for radius in np.linspace(0.5, 2, _STARTS):
        start = {name: random.uniform(-radius, radius, shape) for name, shape in shapes.items()}
        if np.isfinite(f(start)):
            break
    return start


class Density:
    # A model may need concrete arguments, as in `int(group.max()) + 1`. NumPyro leaves them as they are too.
    takes_data_as_given = True

    def __init__(self, model: Callable[..., Any]) -> None:
        self.func = model

    def __call__(self, x: Mapping[str, Any], data: Mapping[str, Any]) -> Any:
        from numpyro import handlers
        from numpyro.infer.util import potential_energy
        from numpyro.primitives import Messenger

        model = Messenger(handlers.seed(self.func, 0))
        model.process_message = _mark_with_line
        return -potential_energy(model, *self._arguments(data), x)

    def _arguments(self, data: Mapping[str, Any]) -> tuple[tuple[Any, ...], dict[str, Any]]:
        bound = inspect.signature(self.func).bind_partial()
        bound.arguments.update({name: map_leaves(_widened, entry) for name, entry in data.items()})
        return bound.args, bound.kwargs

    def find_sites(self, data: Mapping[str, Any]) -> dict[str, tuple[int, ...]]:
        """The unconstrained shape of each continuous latent site. This only traces the model."""
        import jax
        from numpyro import handlers
        from numpyro.distributions import biject_to
        from numpyro.infer import init_to_feasible

        shapes = {}

        def look() -> None:
            args, kwargs = self._arguments(data)
            model = handlers.substitute(handlers.seed(self.func, 0), substitute_fn=init_to_feasible)
            for name, site in handlers.trace(model).get_trace(*args, **kwargs).items():
                if site["type"] != "sample" or site["is_observed"]:
                    continue
                if site["fn"].support.is_discrete:
                    raise InputError(
                        f"The latent site {name!r} is discrete, so the model has no gradient in it. "
                        "Sum it out, as dist.MixtureSameFamily does, or observe it."
                    )
                shapes[name] = biject_to(site["fn"].support).inv(site["value"]).shape

        jax.eval_shape(look)
        return shapes


def _mark_with_line(site: dict[str, Any]) -> None:
    """NumPyro calls `log_prob` after the model has returned. Let it be called from the site's own line."""
    if site["type"] == "sample" and hasattr(site["fn"], "log_prob") and (source := current_source()):
        log_prob = site["fn"].log_prob
        call = lambda *args, **kwargs: log_prob(*args, **kwargs)  # noqa: E731
        call.__code__ = call.__code__.replace(co_filename=source.file, co_firstlineno=source.line)
        site["fn"] = copy.copy(site["fn"])
        site["fn"].log_prob = call


def _widened(leaf: Any) -> Any:
    """Arrays made while JAX's x64 was off are float32."""
    import jax

    if not isinstance(leaf, np.ndarray | jax.Array) or leaf.dtype not in (np.float32, np.float16):
        return leaf
    with jax.ensure_compile_time_eval():
        return leaf.astype(np.float64)
