"""The methods of SciPy's univariate distributions: location, scale, support and invalid parameters.

SciPy picks out the points of the support and hands them to a private method, such as `_logpdf`. A program
has fixed sizes, so here the other points are moved into the support, and their results are replaced.
"""

import copy
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import stats
from scipy.stats import _distn_infrastructure as infrastructure

from adbench.frontends.numpy.calls import call, may_depend
from adbench.frontends.numpy.library.arguments import converted, copied, known
from adbench.frontends.numpy.library.elementwise import where
from adbench.frontends.numpy.library.families import Family, Formula
from adbench.frontends.numpy.library.formulas import FAMILIES
from adbench.frontends.numpy.library.guards import always, both, filled, guarded
from adbench.frontends.numpy.registry import translates
from adbench.frontends.numpy.trace import current, refuse
from adbench.frontends.numpy.tracer import Tracer, asarray

TAILS = ("cdf", "sf", "logcdf", "logsf")
METHODS = ("logpdf", "pdf", "logpmf", "pmf", *TAILS, "ppf", "isf")

_GENERIC = infrastructure.rv_generic
_FAMILIES = {type(getattr(stats, name)): each for name, each in FAMILIES.items() if hasattr(stats, name)}


def numbers(item: Any) -> Any:
    array = asarray(item)
    return array if array.dtype.kind in "if" else converted(array, float)


def _matters(item: Any, neutral: int, given: bool) -> bool:
    """A location of 0 or a scale of 1 is left out, except in a loop, where it may be one step's datum."""
    return type(item) not in (int, float) or item != neutral or (given and bool(current().running))


def is_end(bound: Any, end: float) -> bool:
    return not isinstance(bound, Tracer) and bool(np.all(bound == end))


def is_whole(n: Any) -> Any:
    return np.True_ if isinstance(n, Tracer) and n.dtype.kind != "f" else n == np.floor(n)


def moved_inside(inside: Any, z: Any, low: Any, high: Any, discrete: bool) -> Any:
    """So that no formula is computed, or differentiated, outside the support."""
    if always(inside):
        return z
    if discrete:
        return where(inside, z, guarded(low > -math.inf, low, np.minimum(high, 0.0)))
    low = guarded(low > -math.inf, low, np.minimum(high, 1.0) - 2)
    return where(inside, z, 0.4 * low + 0.6 * np.minimum(high, low + 2))


def settled(evaluate: Callable[[Any], Any], x: Any, ends: tuple[Any, Any]) -> Any:
    """`evaluate(x)`, with `ends` at the infinities. What is not finite in the data meets no arithmetic."""
    if isinstance(x, Tracer) or np.isfinite(x).all():
        return evaluate(x)
    finite = np.isfinite(x)
    return where(finite, evaluate(np.where(finite, x, 1.0)), np.select([x < 0, x > 0], ends, np.nan))


def from_smaller_tail(near: Any, far: Any) -> Any:
    """log(near), where near + far is 1."""
    small = near < 0.5
    return where(small, np.log(where(small, near, 1.0)), np.log1p(-where(small, 0.0, far)))


def ends_of(method: str) -> tuple[float, float]:
    """What a density or a distribution function gives below the support, and above."""
    nothing, everything = (-np.inf, 0.0) if method.startswith("log") else (0.0, 1.0)
    if method.endswith(("pdf", "pmf")):
        return nothing, nothing
    return (everything, nothing) if method.endswith(("sf", "ccdf")) else (nothing, everything)


def _is_scipys(distribution: Any) -> bool:
    return type(distribution).__module__.startswith("scipy.")


class _Law:
    """A distribution with its parameters."""

    def __init__(self, distribution: Any, args: Any, kwargs: dict[str, Any]) -> None:
        self.distribution, self.discrete = distribution, isinstance(distribution, stats.rv_discrete)
        self.family = _FAMILIES.get(type(distribution), Family())
        args = [asarray(each) if isinstance(each, list) else each for each in args]
        shapes, loc, scale = distribution._parse_args(*args, **kwargs)
        extra = len(args) - distribution.numargs
        self.loc = numbers(loc) if _matters(loc, 0, extra > 0 or "loc" in kwargs) else None
        self.scale = numbers(scale) if _matters(scale, 1, extra > 1 or "scale" in kwargs) else None
        self.shapes = [
            converted(each, float) if _is_scipys(distribution) else asarray(each) for each in shapes
        ]
        self.low, self.high = (self.family.support or call(distribution._get_support))(*self.shapes)
        if self.overrides("_argcheck"):
            self.valid = converted(call(distribution._argcheck)(*self.shapes), bool)
        else:
            self.valid = both(*[each > 0 for each in self.shapes])

    def overrides(self, private: str) -> bool:
        base = stats.rv_discrete if self.discrete else stats.rv_continuous
        return getattr(getattr(self.distribution, private), "__func__", None) is not getattr(base, private)

    def scipys(self, method: str) -> Formula:
        def formula(z: Any, *shapes: Any) -> Any:
            z, private = filled(asarray(z), *shapes), call(getattr(self.distribution, "_" + method))
            if _is_scipys(self.distribution):
                result = asarray(private(z, *shapes))
                if result.shape == (1,) and z.size > 1 and not any(map(np.ndim, shapes)):
                    # SciPy then repeats it, so its own result is not the distribution's.
                    refuse("A formula that gives one number for many points", "Call it for each point.")
                return filled(result, z)
            # A subclass may count on what SciPy hands it: vectors of one length.
            flat = [np.ravel(copied(each)) for each in np.broadcast_arrays(z, *shapes)]
            return np.reshape(filled(asarray(private(*flat)), flat[0]), z.shape)

        return formula

    def standardised(self, x: Any) -> tuple[Any, Any]:
        centred = x if self.loc is None else x - self.loc
        return centred, centred if self.scale is None else centred / self.scale

    def beyond(self, centred: Any, z: Any, low_test: np.ufunc, high_test: np.ufunc) -> tuple[Any, Any]:
        """Which points lie below the support, and which above. An end at zero does not need the scale."""
        below, above = (
            np.False_ if is_end(end, infinity) else test(centred if is_end(end, 0) else z, end)
            for end, infinity, test in ((self.low, -math.inf, low_test), (self.high, math.inf, high_test))
        )
        return below, above

    def supported(self, x: Any) -> tuple[Any, Any]:
        """Which points have a density, and the standardised points with the others moved among them."""
        centred, z = self.standardised(x)
        mask = type(self.distribution)._support_mask
        if self.discrete or mask in (_GENERIC._support_mask, _GENERIC._open_support_mask):
            closed = self.discrete or mask is _GENERIC._support_mask
            tests = (np.less, np.greater) if closed else (np.less_equal, np.greater_equal)
            inside = both(*map(np.logical_not, self.beyond(centred, z, *tests)))
        else:
            inside = call(self.distribution._support_mask)(z, *self.shapes)
        if self.discrete and not isinstance(self.distribution, infrastructure.rv_sample):
            nonzero = (
                call(self.distribution._nonzero)(z, *self.shapes) if self.overrides("_nonzero") else None
            )
            inside = both(inside, (is_whole(z) if nonzero is None else nonzero) | np.isnan(z))
        return inside, moved_inside(inside, z, self.low, self.high, self.discrete)

    def log_density(self, x: Any) -> Any:
        inside, z = self.supported(x)
        family = self.family
        formula = family.kernel or self.scipys("logpmf" if self.discrete else "logpdf")
        kernel = guarded(inside, formula(z, *self.shapes), -np.inf)
        # Kept apart from the kernel, since it is mostly one number. A bad scale makes it NaN by itself.
        normaliser = family.normaliser(*self.shapes) if callable(family.normaliser) else family.normaliser
        if self.scale is not None:
            normaliser = np.log(self.scale) + normaliser if family.normaliser else np.log(self.scale)
        normaliser = guarded(self.valid, normaliser, np.nan)
        return kernel if type(normaliser) is float and not normaliser else kernel - normaliser

    def density(self, x: Any) -> Any:
        name = "pmf" if self.discrete else "pdf"
        # Where SciPy has a logarithm of its own, its plain density is often compiled.
        if self.family.kernel or (_is_scipys(self.distribution) and self.overrides("_log" + name)):
            return np.exp(self.log_density(x))
        inside, z = self.supported(x)
        density = guarded(inside, self.probability(self.scipys(name)(z, *self.shapes)), 0.0)
        return self.checked(density if self.scale is None else density / self.scale)

    def probability(self, mass: Any) -> Any:
        """SciPy clips what a discrete distribution gives, which matters only for a subclass."""
        if not self.discrete or _is_scipys(self.distribution):
            return mass
        return where(mass < 0, 0.0, where(mass > 1, 1.0, mass))

    def checked(self, result: Any) -> Any:
        return guarded(both(self.valid, self.scale is None or self.scale > 0), result, np.nan)

    def tail_formula(self, method: str, z: Any) -> Any:
        """One of the four distribution functions, from those that the family has, or else SciPy's."""
        family, side = self.family, method.removeprefix("log")
        other = "sf" if side == "cdf" else "cdf"
        if given := getattr(family, method):
            return given(np.floor(z) if self.discrete else z, *self.shapes)
        if any(getattr(family, each) for each in TAILS):
            if family.symmetric and side == "sf":
                return self.tail_formula(method.replace("sf", "cdf"), -z)
        elif self.discrete and method == side and (family.kernel or not self.overrides("_cdf")):
            return self.summed(side, z)
        elif method == side or self.overrides("_" + method):
            result = self.scipys(method)(z, *self.shapes)
            return self.probability(result) if method == side else result
        if method != side:
            return from_smaller_tail(self.tail_formula(side, z), self.tail_formula(other, z))
        if logarithm := getattr(family, "log" + side):
            return np.exp(logarithm(z, *self.shapes))
        return -np.expm1(getattr(family, "log" + other)(z, *self.shapes))

    def summed(self, side: str, k: Any) -> Any:
        """A discrete distribution function as the sum of its masses."""
        low, high = known(self.low, "The start of a support"), known(self.high, "The end of a support")
        bounded = bool(np.all(np.isfinite(high)))
        last = np.max(high if bounded else known(k, "The limit of a sum of probabilities"))
        if not np.isfinite(low).all():
            return self.scipys(side)(k, *self.shapes)
        law = copy.copy(self)
        law.loc = None
        axes = max(np.ndim(each) for each in (k, *self.shapes))
        every = np.arange(np.min(low), last + 1.0).reshape(-1, *[1] * axes)
        counted = every > k if side == "sf" and bounded else every <= k
        total = where(counted, law.density(every), 0.0).sum(0)
        return 1 - total if side == "sf" and not bounded else total

    def tail(self, x: Any, method: str) -> Any:
        centred, z = self.standardised(x)
        below, above = self.beyond(centred, z, np.less if self.discrete else np.less_equal, np.greater_equal)
        z = moved_inside(both(~below, ~above), z, self.low, self.high, self.discrete)
        result = self.tail_formula(method, z)
        at_start, at_finish = ends_of(method)
        return guarded(~above, guarded(~below, result, at_start), at_finish)

    def quantile(self, q: Any, method: str) -> Any:
        family, inside = self.family, both(q > 0, q < 1)
        formula = getattr(family, method) or self.scipys(method)
        if method == "isf" and family.symmetric and (ppf := family.ppf):
            formula = lambda *args: -ppf(*args)  # noqa: E731
        z = formula(guarded(inside, q, 0.5), *self.shapes)
        ends = [self.low - self.discrete, self.high][:: 1 if method == "ppf" else -1]
        if not always(inside):
            z = where(inside, z, where(q == 0, ends[0], where(q == 1, ends[1], np.nan)))
        return self.placed(z)

    def placed(self, z: Any) -> Any:
        """With location and scale. An infinite end stays out of the arithmetic, and so of the derivatives."""
        finite = np.isfinite(z)
        x = guarded(finite, z, 0.0)
        x = x if self.scale is None else x * self.scale
        return guarded(finite, x if self.loc is None else x + self.loc, z)

    def evaluate(self, method: str, x: Any) -> Any:
        if method in ("ppf", "isf"):
            return self.checked(self.quantile(x, method))
        if method in TAILS:
            return self.checked(settled(lambda x: self.tail(x, method), x, ends_of(method)))
        formula = self.log_density if method.startswith("log") else self.density
        result = settled(formula, x, ends_of(method))
        return result if isinstance(x, Tracer) or np.isfinite(x).all() else self.checked(result)


def _method(original: Callable[..., Any]) -> Callable[..., Any]:
    def evaluate(distribution: Any, *args: Any, **kwargs: Any) -> Any:
        # A subclass's formulas may reach the parameters by a way that cannot be seen from here.
        if _is_scipys(distribution) and not may_depend((distribution, args, kwargs)):
            return original(distribution, *args, **kwargs)
        x, *parameters = args or [kwargs.pop(name) for name in ("x", "k", "q") if name in kwargs]
        x = numbers(x)
        with np.errstate(all="ignore"):
            law = _Law(distribution, parameters, kwargs)
            result = filled(law.evaluate(original.__name__, x), x, *law.shapes)
        if not np.isnan(distribution.badvalue):
            result = where(np.isnan(result), distribution.badvalue, result)
        result = copied(result) if result is x else result
        return result if result.ndim or isinstance(result, Tracer) else result[()]

    return evaluate


class Frozen(infrastructure.rv_continuous_frozen, infrastructure.rv_discrete_frozen):
    """SciPy's, less the copy of the distribution that it makes, which takes a millisecond."""

    def __init__(self, dist: Any, *args: Any, **kwds: Any) -> None:
        self.dist, self.args, self.kwds = dist, args, kwds

    a = property(lambda self: _Law(self.dist, self.args, self.kwds).low)
    b = property(lambda self: _Law(self.dist, self.args, self.kwds).high)


@translates(_GENERIC.__call__, _GENERIC.freeze, always=True)
def freeze(distribution: Any, *args: Any, **kwds: Any) -> Any:
    if _is_scipys(distribution) and not may_depend((distribution, args, kwds)):
        return distribution.freeze(*args, **kwds)
    return Frozen(distribution, *args, **kwds)


@translates(_GENERIC.nnlf)
def nnlf(distribution: Any, theta: Any, x: Any) -> Any:
    loc, scale, shapes = distribution._unpack_loc_scale(theta)
    law = _Law(
        distribution, [*shapes, loc], {} if isinstance(distribution, stats.rv_discrete) else {"scale": scale}
    )
    total = -law.evaluate("logpdf", numbers(x)).sum(0)
    return guarded(both(law.valid, asarray(scale) > 0), total, np.inf)


@translates(_GENERIC.support)
def support(distribution: Any, *args: Any, **kwargs: Any) -> Any:
    law = _Law(distribution, args, kwargs)
    return tuple(law.checked(law.placed(end)) for end in (law.low, law.high))


for _kind in (stats.rv_continuous, stats.rv_discrete):
    for _name in METHODS:
        if _original := getattr(_kind, _name, None):
            translates(_original, always=True)(_method(_original))
