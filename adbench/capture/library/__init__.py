"""Translations of NumPy, SciPy, pandas and Python's own functions into the primitives of a program.

Importing this package registers them, except those that `load` adds.
"""

import importlib
import sys

import numpy as np

from adbench.capture.library import (  # noqa: F401
    building,
    elementwise,
    linalg,
    numerics,
    polynomials,
    products,
    python,
    rearranging,
    reductions,
    shapes,
    special,
    statistics,
)

# A library that is slow to import, and the module here that translates it.
OPTIONAL = {
    "pandas": "frames",
    "scipy.integrate": "quadrature",
    "scipy.signal": "filters",
    "scipy.sparse": "sparse",
    "scipy.spatial": "distances",
    "scipy.stats": "multivariate",
}

# These change their first argument, which matters inside a branch even if no argument is traced.
WRITERS = frozenset(
    {np.copyto, np.fill_diagonal, np.place, np.put, np.put_along_axis, np.putmask, np.ufunc.at}
    | {np.ndarray.fill, np.ndarray.put, np.ndarray.sort}
)


def load() -> None:
    """Register the translations of those optional libraries that the user's code has imported."""
    for library, module in OPTIONAL.items():
        if library in sys.modules:
            importlib.import_module(f"{__name__}.{module}")
