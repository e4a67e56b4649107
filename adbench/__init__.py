"""Run one log-density through several AD libraries: which is fastest, and is its gradient right?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from adbench.backends.pool import Pool
    from adbench.comparison.pipeline import check, compare
    from adbench.errors import AdbenchError, BackendError, InputError
    from adbench.frontends.numpyro.density import from_numpyro
    from adbench.frontends.pymc.density import from_pymc
    from adbench.handover.export import export
    from adbench.handover.fastest import fastest
    from adbench.handover.prepared import prepare
    from adbench.problem.definition import Function, LogDensity
    from adbench.problem.gradient_scaling import scale_gradient, stop_gradient
    from adbench.tables.result import Result

__version__ = "0.1.0"

# Loaded on first use: a Julia worker imports this package, and must load Julia before anything else.
_HOMES = {
    "AdbenchError": "errors",
    "BackendError": "errors",
    "Function": "problem.definition",
    "InputError": "errors",
    "LogDensity": "problem.definition",
    "Pool": "backends.pool",
    "Result": "tables.result",
    "check": "comparison.pipeline",
    "compare": "comparison.pipeline",
    "export": "handover.export",
    "fastest": "handover.fastest",
    "from_numpyro": "frontends.numpyro.density",
    "from_pymc": "frontends.pymc.density",
    "prepare": "handover.prepared",
    "scale_gradient": "problem.gradient_scaling",
    "stop_gradient": "problem.gradient_scaling",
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
    "export",
    "fastest",
    "from_numpyro",
    "from_pymc",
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
