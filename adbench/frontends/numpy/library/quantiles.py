"""The inverses of distribution functions, which quantiles and copulas need. Each entry is a root."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.special as sp
from scipy import optimize

from adbench.frontends.numpy.calls import call
from adbench.frontends.numpy.library.elementwise import formulas, where
from adbench.frontends.numpy.library.guards import applied_where, both
from adbench.frontends.numpy.library.lazy import private

Formula = Callable[..., Any]


def _inverse(
    tail: Formula, unfold: Formula, bracket: tuple[float, float], ends: tuple[float, float]
) -> Formula:
    """Of `tail(*shapes, x)`, whose shapes are positive. It is 0 and 1 at the two `ends`.

    The root is sought as u, with x = unfold(u), so that its relative error is small at every size.
    """

    def one(share: Any, *shapes: Any) -> Any:
        return call(optimize.brentq)(
            lambda u: tail(*shapes, unfold(u)) - share, *bracket, xtol=1e-14, maxiter=400
        )

    def solved(*arguments: Any) -> Any:
        return unfold(call(np.vectorize(one, otypes=[float]))(*arguments))

    def inverse(*arguments: Any) -> Any:
        *shapes, share = arguments
        valid = both(*[each > 0 for each in shapes])

        def at_ends() -> Any:
            return where(valid & (share == 0), ends[0], where(valid & (share == 1), ends[1], np.nan))

        inside = both(valid, share > 0, share < 1)
        return applied_where(inside, [share, *shapes], solved, at_ends, [0.4] + [2.0] * len(shapes))

    return inverse


_gamma = _inverse(sp.gammainc, np.exp, (-700.0, 40.0), (0.0, np.inf))
_upper_gamma = _inverse(sp.gammaincc, np.exp, (-700.0, 40.0), (np.inf, 0.0))
_beta = _inverse(sp.betainc, sp.expit, (-700.0, 38.0), (0.0, 1.0))

formulas(
    {
        sp.gammaincinv: _gamma,
        sp.gammainccinv: _upper_gamma,
        sp.chdtri: lambda df, share: 2 * _upper_gamma(df / 2, share),
        sp.betaincinv: _beta,
        sp.stdtrit: _inverse(sp.stdtr, np.sinh, (-300.0, 301.0), (-np.inf, np.inf)),
        sp.fdtri: _inverse(sp.fdtr, np.exp, (-600.0, 601.0), (0.0, np.inf)),
    }
    | dict.fromkeys(private("scipy.special._ufuncs", "_beta_ppf"), lambda share, a, b: _beta(a, b, share))
)
