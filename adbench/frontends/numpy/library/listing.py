"""The tables of docs/operations.md. Run this module on that file to bring them up to date."""

import builtins
import importlib
import re
import sys
from pathlib import Path

import numpy as np
from scipy import stats

from adbench.frontends.numpy import library
from adbench.frontends.numpy.library import continuous, discrete, distributions, labelled, multivariate
from adbench.frontends.numpy.registry import translation_of

_MODULES = (
    "numpy numpy.linalg numpy.lib.stride_tricks numpy.polynomial numpy.polynomial.polynomial "
    "numpy.polynomial.chebyshev numpy.polynomial.legendre numpy.polynomial.laguerre numpy.polynomial.hermite "
    "numpy.polynomial.hermite_e scipy.linalg scipy.special scipy.spatial.distance scipy.integrate "
    "scipy.interpolate scipy.signal scipy.stats pandas math adbench.problem.gradient_scaling"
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


def densities() -> list[str]:
    groups: dict[tuple[str, ...], list[str]] = {}
    for name in continuous.CONTINUOUS | discrete.DISCRETE:
        groups.setdefault(tuple(distributions.methods_of(name)), []).append(name)
    for name in multivariate.FAMILIES:
        methods = [each for each in distributions.METHODS[:4] if hasattr(getattr(stats, name), each)]
        groups.setdefault(tuple(methods), []).append(name)
    rows = [_row(", ".join(f"`{each}`" for each in methods), names) for methods, names in groups.items()]
    return ["| Methods | Distributions |", "|---|---|", *rows]


def updated(page: str) -> str:
    """The page with each table written between its pair of comments."""
    for table in (functions, densities):
        marker = f"<!-- generated: {table.__name__} -->"
        text = "\n".join([marker, *table(), "<!-- end -->"])
        page = re.sub(f"{marker}.*?<!-- end -->", text, page, flags=re.DOTALL)
    return page


if __name__ == "__main__":
    _file = Path(sys.argv[1])
    _file.write_text(updated(_file.read_text(encoding="utf-8")), encoding="utf-8")
