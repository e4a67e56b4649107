"""How a univariate distribution is written down where SciPy's own formulas will not do."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

Formula = Callable[..., Any]

LOG_2, LOG_PI, LOG_ROOT_2PI = math.log(2), math.log(math.pi), 0.5 * math.log(2 * math.pi)


@dataclass(frozen=True)
class Family:
    """In standard form, without location and scale. What is left out comes from SciPy's own code.

    The log-density is `kernel(z, *shapes) - normaliser(*shapes)`. The functions of z see only points of the
    support. If any of the four distribution functions is given, the others are derived from those given.
    """

    kernel: Formula | None = None
    normaliser: Formula | float = 0.0
    support: Formula | None = None
    symmetric: bool = False
    cdf: Formula | None = None
    sf: Formula | None = None
    logcdf: Formula | None = None
    logsf: Formula | None = None
    ppf: Formula | None = None
    isf: Formula | None = None
