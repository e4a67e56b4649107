"""Run one NumPy log-density through five AD backends: which is fastest, and is its gradient right?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from adbench.backends.pool import Pool
    from adbench.comparison import check, compare
    from adbench.errors import AdbenchError, BackendError, InputError
    from adbench.prepared import prepare
    from adbench.problem import Function, LogDensity
    from adbench.result import Result
    from adbench.rules import scale_gradient, stop_gradient
    from adbench.selection import fastest

__version__ = "0.1.0"

# Loaded on first use: a Julia worker imports this package, and must load Julia before anything else.
_HOMES = {
    "AdbenchError": "errors",
    "BackendError": "errors",
    "Function": "problem",
    "InputError": "errors",
    "LogDensity": "problem",
    "Pool": "backends.pool",
    "Result": "result",
    "check": "comparison",
    "compare": "comparison",
    "fastest": "selection",
    "prepare": "prepared",
    "scale_gradient": "rules",
    "stop_gradient": "rules",
}

__all__ = [
    "AdbenchError",
    "BackendError",
    "Function",
    "InputError",
    "LogDensity",
    "Pool",
    "Result",
    "check",
    "compare",
    "fastest",
    "prepare",
    "scale_gradient",
    "stop_gradient",
]


def __getattr__(name: str) -> Any:
    if name == "testing":
        return import_module("adbench.testing")
    if name not in _HOMES:
        raise AttributeError(f"module 'adbench' has no attribute {name!r}")
    return getattr(import_module(f"adbench.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
