"""Translations of NumPy, SciPy, pandas and Python's own functions into the primitives of a program.

Importing this package registers them, except those that `load` adds.
"""

import importlib
import sys

from adbench.capture.library import (  # noqa: F401
    building,
    elementwise,
    linalg,
    products,
    python,
    reductions,
    shapes,
    special,
)

# A library that is slow to import, and the module here that translates it.
OPTIONAL: dict[str, str] = {}


def load() -> None:
    """Register the translations of those optional libraries that the user's code has imported."""
    for library, module in OPTIONAL.items():
        if library in sys.modules:
            importlib.import_module(f"{__name__}.{module}")
