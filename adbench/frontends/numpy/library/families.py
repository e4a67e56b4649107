"""How a univariate distribution is written down: in standard form, without location and scale."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Formula = Callable[..., Any]

LOG_2, LOG_PI, LOG_ROOT_2PI = math.log(2), math.log(math.pi), 0.5 * math.log(2 * math.pi)


@dataclass(frozen=True)
class Family:
    """The log-density is `kernel(z, *shapes) - normaliser(*shapes)`.

    The functions of z see only points of the support. Of the distribution functions a family gives those
    that it has an accurate form for, and the others are derived. `valid` defaults to positive shapes.
    """

    kernel: Formula
    normaliser: Formula | float = 0.0
    support: Formula | tuple[float, float] = (-math.inf, math.inf)
    open_ends: bool = False
    valid: Formula | None = None
    symmetric: bool = False
    cdf: Formula | None = None
    sf: Formula | None = None
    logcdf: Formula | None = None
    logsf: Formula | None = None
    ppf: Formula | None = None


POSITIVE, UNIT = (0.0, math.inf), (0.0, 1.0)
