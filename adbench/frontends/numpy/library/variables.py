"""SciPy's random variables, such as `stats.Normal(mu=..., sigma=...)`, which it has from version 1.15.

Their formulas are followed. What is here replaces the checks around those, which put NaN into the formulas.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import stats

from adbench.frontends.numpy.calls import call, followed, may_depend
from adbench.frontends.numpy.library.arguments import converted
from adbench.frontends.numpy.library.distributions import ends_of, is_end, is_whole, moved_inside, settled
from adbench.frontends.numpy.library.guards import both, filled, guarded
from adbench.frontends.numpy.library.lazy import private
from adbench.frontends.numpy.library.special import log_difference
from adbench.frontends.numpy.registry import translates

_FUNCTIONS = ("logpdf", "pdf", "logpmf", "pmf", "_logcdf1", "_cdf1", "_logccdf1", "_ccdf1")


@translates(*private("scipy.stats", "Normal._validate"))
def validate(variable: Any, parameterization: Any, parameters: dict[str, Any]) -> tuple[Any, ...]:
    """An invalid parameter becomes NaN, as in SciPy, but by a selection and not in a branch."""
    parameters = {name: converted(each, float)[()] for name, each in parameters.items()}
    valid = both(
        *[_is_within(parameterization.parameters[name].domain, name, parameters) for name in parameters]
    )
    return (
        {name: guarded(valid, each, np.nan) for name, each in parameters.items()},
        ~valid,
        False,
        np.dtype(float),
    )


def _is_within(domain: Any, name: str, parameters: dict[str, Any]) -> Any:
    value, tests = parameters[name], []
    ends = call(domain.get_numerical_endpoints)(parameters)
    for end, closed, side in zip(ends, domain.inclusive, (1, -1)):
        if is_end(end, -side * np.inf):
            tests.append(np.True_ if closed else np.isfinite(value))
        else:
            larger, smaller = (value, end)[::side]
            tests.append(larger >= smaller if closed else larger > smaller)
    return both(*tests, is_whole(value) if "Integer" in type(domain).__name__ else np.True_)


def _function(original: Callable[..., Any]) -> Callable[..., Any]:
    name = original.__name__.strip("_1")
    density, at_start, at_finish = name.endswith(("pdf", "pmf")), *ends_of(name)

    def evaluate(variable: Any, x: Any, **options: Any) -> Any:
        if not may_depend((variable, x)):
            return original(variable, x, **options)
        discrete = any(kind.__name__ == "DiscreteDistribution" for kind in type(variable).__mro__)
        low, high = call(variable._support)(**variable._parameters)
        closed = [each and density for each in variable._variable.domain.inclusive]

        def finite(x: Any) -> Any:
            below = np.False_ if is_end(low, -np.inf) else x < low if closed[0] or discrete else x <= low
            above = np.False_ if is_end(high, np.inf) else x > high if closed[1] else x >= high
            whole = is_whole(x) | np.isnan(x) if discrete and density else np.True_
            z = moved_inside(both(~below, ~above, whole), x, low, high, discrete)
            z = filled(z, np.broadcast_to(0.0, variable._shape))
            result = followed(original.__wrapped__)(variable, z, **options)  # type: ignore[attr-defined]
            return guarded(~above, guarded(both(~below, whole), np.real(result), at_start), at_finish)

        result = settled(finite, converted(x, float), (at_start, at_finish))
        return guarded(~variable._invalid, result, np.nan)[()]

    return evaluate


@translates(*private("scipy.stats", "Normal._logcdf2_subtraction"))
def log_mass(variable: Any, x: Any, y: Any, **parameters: Any) -> Any:
    """Of the interval from x up to y, for `stats.truncate`. SciPy's way leads through complex numbers."""
    low, high = call(variable._support)(**parameters)

    def tail(name: str, at: Any) -> Any:
        below, above = at <= low, at >= high
        z = moved_inside(both(~below, ~above), at, low, high, False)
        result = np.real(
            call(getattr(variable, f"_{name}_dispatch"))(filled(z, *parameters.values()), **parameters)
        )
        return guarded(~above, guarded(~below, result, ends_of(name)[0]), ends_of(name)[1])

    x, y = converted(x, float), converted(y, float)
    left = tail("logcdf", x) < -0.6173
    return log_difference(
        np.where(left, tail("logcdf", y), tail("logccdf", x)),
        np.where(left, tail("logcdf", x), tail("logccdf", y)),
    )


for _name in _FUNCTIONS:
    for _original in private(stats.__name__, f"Normal.{_name}"):
        translates(_original, always=True)(_function(_original))
