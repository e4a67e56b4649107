"""scikit-learn's check of its inputs, whose own code builds a message in branches on the values."""

from typing import Any

import numpy as np

from adbench.frontends.numpy.failures import fails_if
from adbench.frontends.numpy.library.lazy import private
from adbench.frontends.numpy.registry import translates
from adbench.frontends.numpy.tracer import asarray


@translates(*private("sklearn.utils.validation", "_assert_all_finite"))
def assert_all_finite(X: Any, allow_nan: bool = False, *_: Any, **__: Any) -> None:
    fails_if(lambda: (np.isinf(asarray(X)) if allow_nan else ~np.isfinite(asarray(X))).any(), ValueError)
