"""The methods of SciPy's univariate distributions: location, scale, support and invalid parameters."""

import functools
import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import stats

from adbench.frontends.numpy.library.arguments import converted, copied
from adbench.frontends.numpy.library.continuous import CONTINUOUS
from adbench.frontends.numpy.library.discrete import DISCRETE, is_whole
from adbench.frontends.numpy.library.elementwise import where
from adbench.frontends.numpy.library.families import Family, Formula
from adbench.frontends.numpy.library.shapes import broadcast_to
from adbench.frontends.numpy.library.special import always, both, guarded
from adbench.frontends.numpy.registry import dispatch, translates
from adbench.frontends.numpy.trace import current, refuse
from adbench.frontends.numpy.tracer import Tracer, asarray

TAILS = ("cdf", "sf", "logcdf", "logsf")


def refuse_method(distribution: str, method: str) -> Any:
    refuse(
        f"`scipy.stats.{distribution}.{method}` of a value that depends on the parameters",
        "Write it with scipy.special, or use a distribution and method listed in docs/operations.md.",
    )


def _numbers(item: Any) -> Any:
    array = asarray(item)
    return array if array.dtype.kind in "if" else converted(array, float)


def _matters(item: Any, neutral: int) -> bool:
    """A location of 0 or a scale of 1 is left out, except in a loop, where it may be one step's datum."""
    return item is not None and (type(item) not in (int, float) or item != neutral or bool(current().running))


@functools.cache
def _signature(shapes: str | None, discrete: bool) -> inspect.Signature:
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    required = [inspect.Parameter(name, kind) for name in (shapes or "").replace(",", " ").split()]
    optional = [inspect.Parameter(name, kind, default=None) for name in ("loc", "scale")[: 2 - discrete]]
    return inspect.Signature(required + optional)


def _is_end(bound: Any, end: float) -> bool:
    return not isinstance(bound, Tracer) and bool(np.all(bound == end))


def tail_formula(family: Family, method: str) -> Formula | None:
    """One of the four distribution functions, from those that the family has."""
    side = method.removeprefix("log")
    other = "sf" if side == "cdf" else "cdf"
    if given := getattr(family, method):
        return given
    if family.symmetric and side == "sf":
        mirrored: Any = tail_formula(family, method.replace("sf", "cdf"))
        return lambda z, *shapes: mirrored(-z, *shapes)
    if method == side:
        if logarithm := getattr(family, "log" + side):
            return lambda *args: np.exp(logarithm(*args))
        logarithm = getattr(family, "log" + other)
        return logarithm and (lambda *args: -np.expm1(logarithm(*args)))
    near, far = tail_formula(family, side), tail_formula(family, other)
    if not (near and far):
        return None

    def from_smaller_tail(*args: Any) -> Any:
        mass = near(*args)
        small = mass < 0.5
        return where(small, np.log(where(small, mass, 1.0)), np.log1p(-where(small, 0.0, far(*args))))

    return from_smaller_tail


def methods_of(name: str) -> list[str]:
    """The methods that have a translation for this distribution."""
    family = (CONTINUOUS | DISCRETE)[name]
    densities = ["logpdf", "pdf"] if name in CONTINUOUS else ["logpmf", "pmf"]
    tails = [method for method in TAILS if tail_formula(family, method)]
    return densities + tails + (["ppf", "isf"][: 1 + family.symmetric] if family.ppf else [])


class _Law:
    """A distribution with its parameters."""

    def __init__(self, distribution: Any, args: tuple[Any, ...], kwargs: dict[str, Any], method: str) -> None:
        self.name, self.discrete = distribution.name, isinstance(distribution, stats.rv_discrete)
        families = DISCRETE if self.discrete else CONTINUOUS
        if self.name not in families or type(distribution) is not type(getattr(stats, self.name)):
            refuse_method(self.name, method)
        self.family = family = families[self.name]
        given = _signature(distribution.shapes, self.discrete).bind(*args, **kwargs).arguments
        loc, scale = given.pop("loc", None), given.pop("scale", None)
        self.loc = _numbers(loc) if _matters(loc, 0) else None
        self.scale = _numbers(scale) if _matters(scale, 1) else None
        self.shapes = [converted(each, float) for each in given.values()]
        if self.name == "t" and _is_end(self.shapes[0], math.inf):
            self.family = family = CONTINUOUS["norm"]
            self.shapes = []
        ends: Any = family.support(*self.shapes) if callable(family.support) else family.support
        self.low, self.high = ends
        self.valid = family.valid(*self.shapes) if family.valid else both(*[a > 0 for a in self.shapes])

    def scaled(self, centred: Any) -> Any:
        return centred if self.scale is None else centred / self.scale

    def beyond(self, centred: Any, z: Any, low_test: np.ufunc, high_test: np.ufunc) -> tuple[Any, Any]:
        """Which points lie below the support, and which above. An end at zero does not need the scale."""
        below, above = (
            np.False_ if _is_end(end, infinity) else test(centred if _is_end(end, 0) else z, end)
            for end, infinity, test in ((self.low, -math.inf, low_test), (self.high, math.inf, high_test))
        )
        return below, above

    def moved_inside(self, inside: Any, z: Any) -> Any:
        """So that no formula is computed, or differentiated, outside the support."""
        if always(inside):
            return z
        if self.discrete:
            return where(inside, z, self.low)
        low = guarded(self.low > -math.inf, self.low, np.minimum(self.high, 1.0) - 2)
        return where(inside, z, (low + np.minimum(self.high, low + 2)) / 2)

    def log_density(self, x: Any) -> Any:
        family, centred = self.family, x if self.loc is None else x - self.loc
        z = self.scaled(centred)
        tests = (np.less_equal, np.greater_equal) if family.open_ends else (np.less, np.greater)
        inside = both(*map(np.logical_not, self.beyond(centred, z, *tests)))
        if self.discrete:
            inside = both(inside, is_whole(z) | np.isnan(z))
        kernel = guarded(inside, family.kernel(self.moved_inside(inside, z), *self.shapes), -np.inf)
        # Kept apart from the kernel, since it is mostly one number. A bad scale makes it NaN by itself.
        normaliser = family.normaliser(*self.shapes) if callable(family.normaliser) else family.normaliser
        if self.scale is not None:
            normaliser = np.log(self.scale) + normaliser if family.normaliser else np.log(self.scale)
        normaliser = guarded(self.valid, normaliser, np.nan)
        return kernel if type(normaliser) is float and not normaliser else kernel - normaliser

    def density(self, x: Any) -> Any:
        return np.exp(self.log_density(x))

    def checked(self, result: Any) -> Any:
        return guarded(both(self.valid, self.scale is None or self.scale > 0), result, np.nan)

    def tail(self, x: Any, method: str) -> Any:
        formula = tail_formula(self.family, method) or refuse_method(self.name, method)
        # An infinite limit in the data is settled before any arithmetic, where it would spoil derivatives.
        bounded = [np.True_] * 2 if isinstance(x, Tracer) else [x != -np.inf, x != np.inf]
        x = guarded(both(*bounded), x, 1.0)
        centred = x if self.loc is None else x - self.loc
        z = self.scaled(centred)
        below, above = self.beyond(centred, z, np.less if self.discrete else np.less_equal, np.greater_equal)
        started, unfinished = both(~below, bounded[0]), both(~above, bounded[1])
        z = self.moved_inside(both(~below, ~above), z)
        shapes = self.shapes
        if self.name == "binom":  # with no trials there is no point inside the support
            shapes = [np.maximum(shapes[0], 1.0), shapes[1]]
        result = formula(np.floor(z) if self.discrete else z, *shapes)
        ends = (-np.inf, 0.0) if method.startswith("log") else (0.0, 1.0)
        at_start, at_finish = ends if method.endswith("cdf") else ends[::-1]
        result = guarded(unfinished, guarded(started, result, at_start), at_finish)
        return self.checked(guarded(bounded[0], result, at_start))

    def quantile(self, q: Any, method: str) -> Any:
        if method not in methods_of(self.name):
            refuse_method(self.name, method)
        formula: Any = self.family.ppf
        z = formula(q, *self.shapes) if method == "ppf" else -formula(q, *self.shapes)
        z = z if self.scale is None else z * self.scale
        return self.checked(guarded((q >= 0) & (q <= 1), z if self.loc is None else z + self.loc, np.nan))


def _method(method: str) -> Callable[..., Any]:
    def evaluate(distribution: Any, *args: Any, **kwargs: Any) -> Any:
        x, *parameters = args or [kwargs.pop(name) for name in ("x", "k", "q") if name in kwargs]
        x = _numbers(x)
        with np.errstate(all="ignore"):
            law = _Law(distribution, tuple(parameters), kwargs, method)
            if method in TAILS:
                result = law.tail(x, method)
            elif method in ("ppf", "isf"):
                result = law.quantile(x, method)
            else:
                result = law.log_density(x) if method.startswith("log") else law.density(x)
        shape = np.broadcast_shapes(result.shape, *[each.shape for each in law.shapes])
        return copied(broadcast_to(result, shape))[()] if result is x or shape != result.shape else result

    return evaluate


class Frozen:
    """A distribution that was given parameters that depend on x."""

    def __init__(self, dist: Any, *args: Any, **kwds: Any) -> None:
        self.dist, self.args, self.kwds = dist, args, kwds

    def __getattr__(self, method: str) -> Any:
        if method.startswith("_") or not hasattr(self.dist, method):
            raise AttributeError(method)
        return functools.partial(_frozen_method(method), self)


def _frozen_method(method: str) -> Callable[..., Any]:
    def evaluate(frozen: Any, *args: Any, **kwargs: Any) -> Any:
        if method not in METHODS:
            refuse_method(frozen.dist.name, method)
        unbound = getattr(type(frozen.dist), method)
        return dispatch(unbound, frozen.dist, *args, *kwargs.values(), *frozen.args, **frozen.kwds)

    return evaluate


METHODS = ("logpdf", "pdf", "logpmf", "pmf", *TAILS, "ppf", "isf")

for _example in (stats.norm(), stats.poisson(1)):
    translates(type(_example.dist).__call__, type(_example.dist).freeze)(Frozen)
    for _name in METHODS:
        if hasattr(_example.dist, _name):
            translates(getattr(type(_example.dist), _name))(_method(_name))
            translates(getattr(type(_example), _name))(_frozen_method(_name))
