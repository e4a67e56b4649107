"""Translations of NumPy, SciPy, pandas and Python's own functions into the primitives of a program.

Importing this package registers them, except those that `load` adds.
"""

import importlib
import sys

from adbench.frontends.numpy.library import (  # noqa: F401
    banded,
    bessel,
    building,
    complex_arrays,
    decompositions,
    elementwise,
    fourier,
    linalg,
    matrix_functions,
    numerics,
    peaks,
    polynomials,
    products,
    python,
    rearranging,
    reductions,
    selections,
    shapes,
    special,
    statistics,
)

# A library that is slow to import, and the module here that translates it.
OPTIONAL = {
    "pandas": "tables",
    "scipy.integrate": "odes",
    "scipy.interpolate": "splines",
    "scipy.optimize": "roots",
    "scipy.signal": "filters",
    "scipy.sparse": "sparse",
    "scipy.spatial": "distances",
    "scipy.stats": "samples",
    "sklearn.utils.validation": "validation",
}


def load() -> None:
    """Register the translations of those optional libraries that the user's code has imported."""
    for library, module in OPTIONAL.items():
        if library in sys.modules:
            importlib.import_module(f"{__name__}.{module}")
