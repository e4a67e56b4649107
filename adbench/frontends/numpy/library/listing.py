"""The table of docs/operations.md. Run this module on that file to bring it up to date."""

import builtins
import importlib
import re
import sys
from pathlib import Path

import numpy as np

from adbench.frontends.numpy import library
from adbench.frontends.numpy.library import labelled
from adbench.frontends.numpy.registry import translation_of

_MODULES = (
    "numpy numpy.linalg numpy.fft "
    "numpy.lib.stride_tricks numpy.polynomial numpy.polynomial.polynomial "
    "numpy.polynomial.chebyshev numpy.polynomial.legendre numpy.polynomial.laguerre numpy.polynomial.hermite "
    "numpy.polynomial.hermite_e scipy.linalg scipy.fft scipy.sparse scipy.sparse.linalg "
    "scipy.special scipy.spatial.distance scipy.integrate "
    "scipy.interpolate scipy.optimize scipy.signal scipy.stats "
    "pandas math cmath adbench.problem.gradient_scaling"
)
# Registered so that their refusals can say what to write.
_REFUSED = ("float32", "single", "argwhere")


def _row(heading: str, names: list[str]) -> str:
    return f"| {heading} | {', '.join(f'`{name}`' for name in sorted(names, key=str.lower))} |"


def _translated(namespace: object) -> list[str]:
    members = vars(namespace)
    public = [name for name in members.get("__all__", members) if name[0] != "_" and name not in _REFUSED]
    return [name for name in dict.fromkeys(public) if translation_of(members.get(name))]


def functions() -> list[str]:
    modules = {name: importlib.import_module(name) for name in _MODULES.split()}
    library.load()
    rows = [_row(f"`{name.removesuffix('.rules')}`", _translated(each)) for name, each in modules.items()]
    return [
        "| From | Functions |",
        "|---|---|",
        *rows,
        _row("Python", _translated(builtins)),
        _row("An array's methods", _translated(np.ndarray)),
        _row("A ufunc's methods", _translated(np.ufunc)),
        _row("pandas' methods", list(labelled.METHODS)),
    ]


def updated(page: str) -> str:
    """The page with the table written between its pair of comments."""
    marker = "<!-- generated: functions -->"
    return re.sub(
        f"{marker}.*?<!-- end -->", "\n".join([marker, *functions(), "<!-- end -->"]), page, flags=re.DOTALL
    )


if __name__ == "__main__":
    _file = Path(sys.argv[1])
    _file.write_text(updated(_file.read_text(encoding="utf-8")), encoding="utf-8")
