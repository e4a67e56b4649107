"""The array and pandas translations on seeded edge inputs: ties, infinities, NaN, views, no entries."""

import ast
import warnings

import numpy as np
import pytest

from adbench.errors import UserCodeError
from adbench.frontends.numpy.recording import capture
from adbench.program.interpreter import evaluate
from tests.frontends.numpy.library import cases, harness, test_tables

ARRAYS = "vwpubMNT"
POOLS = {
    "ties": [0.0, 0.0, 1.0, 1.0, -1.0, 2.0],
    "infinities": [np.inf, -np.inf, np.inf, 0.0, 1.0, 0.5, -2.0, 3.0, 1.5, 0.25],
    "nan": [np.nan, np.nan, 0.0, 1.0, 0.5, -2.0, 3.0],
}
CASES = [
    *cases.REDUCTIONS,
    *cases.STRUCTURE,
    *cases.PRODUCTS,
    *cases.NUMERICS,
    *cases.PANDAS,
    *(test_tables.START + case for case in test_tables.CASES),
]


# By a word in the case: the inputs on which the two may differ, and why.
EXEMPT = {
    ("argsort", "argpartition"): ("ties infinities nan", "NumPy leaves the order of equal entries open"),
    ("FRAME.g).cumsum",): ("infinities", "pandas' compensated sum gives NaN after an infinity"),
    ("polymul",): ("ties infinities nan", "NumPy drops leading zeros, which changes the length"),
    ("einsum", "convolve", "correlate", "lfilter", "simpson", "polyval", "P.", "interp1d", "GRID, axis=1"): (
        "infinities nan",
        "the order of a sum's terms decides where an infinity becomes NaN",
    ),
    ("'chebyshev'", "entropy", "(Y, np.sort(v)"): (
        "ties infinities nan",
        "outside the function's domain",
    ),
    ("dropna", "ffill", "e.count"): ("nan", "refused by name where the values differ"),
}
QUICK = (
    "median",
    "quantile",
    "clip",
    "linspace",
    "searchsorted",
    "digitize",
    "np.interp",
    "rolling",
    ".fill(",
)


def used(case):
    return sorted({node.id for node in ast.walk(ast.parse(case)) if isinstance(node, ast.Name)} & set(ARRAYS))


def differences(case, draws):
    """Each array is made a view that runs backwards, of a quotient, so that capture assumes nothing of it."""
    rng = np.random.default_rng(0)
    problem = harness.problem_of(
        "".join(f"{name} = np.flip(np.flip({name}) / (s / s)); " for name in used(case)) + case
    )
    program, start = capture(problem), problem.layout.unflatten(problem.x0)
    for kind, pool in list(POOLS.items()) * draws:
        if any(kind in kinds for words, (kinds, _) in EXEMPT.items() if any(each in case for each in words)):
            continue
        x = start | {name: rng.choice(pool, start[name].shape) for name in used(case)}
        flat = np.concatenate([np.ravel(each) for each in x.values()])
        with np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                expected = problem.function(x, None)
            except (ValueError, ArithmeticError, IndexError):
                continue
        found = evaluate(program, flat)
        if found.shape != expected.shape or not np.allclose(found, expected, 1e-10, 1e-12, equal_nan=True):
            yield kind, {name: x[name].tolist() for name in used(case)}, expected, found


def marked(case):
    return case if any(word in case for word in QUICK) else pytest.param(case, marks=pytest.mark.long)


@pytest.mark.parametrize("case", [marked(case) for case in CASES if used(case)])
def test_edge_values(case):
    assert list(differences(case, draws=8)) == []


@pytest.mark.long
@pytest.mark.parametrize("case", list(filter(used, CASES)))
def test_arrays_without_entries(case):
    if "'ii->i'" in case or "lfilter" in case:
        pytest.skip("the library does not define it")
    prefix = "".join(f"{name} = {name}[:0]; " for name in used(case))
    try:
        harness.require_same_as_numpy(prefix + case, aliasing=False)
    except UserCodeError:
        pytest.skip("the library takes no empty array")
