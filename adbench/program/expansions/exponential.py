"""The matrix exponential, by a Taylor polynomial of the matrix halved to norm one, and then squaring."""

import math

import numpy as np

from adbench.program.expansions.terms import Term, repeat, repeat_while

_DEGREE = 18
_MOST_SQUARINGS = 42


def expm(a: Term, branchless: bool = False) -> Term:
    """`branchless` runs a fixed number of masked squarings, and gives NaN for a matrix that needs more."""
    norm = abs(a.held()).reduce("sum", -2).reduce("max", -1)
    halvings = np.minimum(np.ceil(np.log2(np.maximum(norm, 1.0))), 1024.0).column.column
    small, identity = a * 0.5**halvings, a.constant(np.eye(a.shape[-1]), "unit")
    (result,) = repeat(
        lambda k, partial: [identity + small @ partial / k],
        [identity + small / float(_DEGREE)],
        np.arange(_DEGREE - 1, 0, -1),
    )

    def squared(count: Term, power: Term) -> list[Term]:
        return [
            (count < halvings).where(power @ power, power) if branchless or halvings.shape else power @ power
        ]

    if branchless:
        (result,) = repeat(squared, [result], np.arange(_MOST_SQUARINGS))
        return result * (halvings <= float(_MOST_SQUARINGS)).where(1.0, math.nan)
    most = halvings.reduce("max", *range(len(halvings.shape)))
    return repeat_while(
        lambda count, _: count < most,
        lambda count, power: [count + 1.0, *squared(count, power)],
        [a.constant(0.0, "squarings"), result],
    )[1]
