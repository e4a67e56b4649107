"""Turn a line of NumPy into a problem, and hold its captured program against NumPy itself.

A case is an expression, or statements joined by `;` that end in one. The names in `inputs` are
parameters, and those in `PREAMBLE` are data.
"""

import ast
import itertools
import linecache
import warnings

import gmpy2
import numpy as np

from adbench.errors import BackendError
from adbench.frontends.numpy.recording import capture
from adbench.handover.prepared import prepare
from adbench.problem.definition import Function, LogDensity
from adbench.program.interpreter import evaluate
from adbench.reference.machine import Machine

PREAMBLE = """
import cmath
import math
import numpy as np
import pandas as pd
import scipy.fft
import scipy.linalg as sl
import scipy.sparse.linalg
import scipy.special as sp
from numpy import inf, nan, polynomial as P
from scipy import integrate, interpolate, signal, sparse, stats
from scipy.spatial import distance
import adbench

Y = np.array([0.3, -1.2, 2.5, 0.9])
X = np.arange(12.0).reshape(3, 4) ** 0.5 - 1.5
GROUP = np.array([2, 0, 2, 1])
MASK = np.array([True, False, True, True])
GAPS = np.array([0.0, nan, 0.0, 0.0])
GRID = np.array([-2.0, -0.5, 0.1, 1.7])
COUNTS = np.array([0, 3, 1, 7])
FRAME = pd.DataFrame({"y": Y, "z": GRID, "gaps": Y + GAPS, "g": list("baba")}, index=[10, 30, 20, 40])
NEIGHBOURS = sparse.csr_array(X.T @ X * (abs(X.T @ X) > 1))
SEEN = []

def leaves(result):
    if isinstance(result, (list, tuple)):
        return [leaf for part in result for leaf in leaves(part)]
    return [np.real(result), np.imag(result)] if np.iscomplexobj(result) else [result]

def flat(result):
    parts = leaves(result)
    arrays = [np.asarray(part) for part in parts]
    labels = [[list(axis) for axis in getattr(part, "axes", ())] for part in parts]
    SEEN.append([(each.shape, each.dtype.kind, axes) for each, axes in zip(arrays, labels)])
    return np.concatenate([np.zeros(1)] + [each.astype(float).ravel() for each in arrays])
"""
_numbers = itertools.count()


def inputs(seed):
    rng = np.random.default_rng(seed)
    root = rng.normal(size=(2, 2, 3, 3))
    definite = root @ root.mT + 2 * np.eye(3)
    return {
        "s": rng.uniform(0.3, 0.9),  # scalars
        "t": rng.uniform(1.2, 2.8),
        "v": rng.normal(size=4) * 1.5,  # vectors of either sign
        "w": rng.normal(size=4) * 1.5,
        "p": rng.uniform(0.3, 3, 4),  # positive
        "u": rng.uniform(0.05, 0.95, 4),  # in the unit interval
        "b": rng.normal(size=3),
        "M": rng.normal(size=(3, 4)),
        "N": rng.normal(size=(3, 3)) + 2 * np.eye(3),
        # Positive definite, with triangles that differ so that reading the wrong one shows.
        "S": definite[0, 0] + np.triu(rng.uniform(0, 0.3, (3, 3)), 1),
        "T": rng.normal(size=(2, 3, 4)),
        "B": definite,
    }


def module(source):
    """Run source that the rewriter can read back."""
    file = f"/cases/case_{next(_numbers)}.py"
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    namespace = {**_SHARED, "__name__": "case"} if _SHARED else {"__name__": "case"}
    exec(compile(source, file, "exec"), namespace)
    return namespace


_SHARED = {}
_SHARED.update(module(PREAMBLE))


def _function(case, aliasing):
    *statements, last = (ast.unparse(each) for each in ast.parse(case).body)
    used = {node.id for node in ast.walk(ast.parse(case)) if isinstance(node, ast.Name)}
    x0 = {name: value for name, value in inputs(0).items() if name in used or name == "s"}
    arrays = [name for name, value in x0.items() if np.ndim(value)]
    lines = [f"{name} = x[{name!r}]" + ".copy()" * (name in arrays) for name in x0]
    lines += [*"\n".join(statements).splitlines(), f"result = {last}", "before = flat(result)"]
    if aliasing:
        lines += [f"{name}[...] = 0.5" for name in arrays] + ["before = np.append(before, flat(result))"]
    source = "def case(x, data):\n" + "".join(f"    {line}\n" for line in [*lines, "return before"])
    return module(source)["case"], x0


def problem_of(case, *, aliasing=False):
    """With `aliasing` the parameters are overwritten at the end, which a view shows and a copy does not."""
    function, x0 = _function(case, aliasing)
    return Function(function, x0=x0)


def batch_of(cases):
    """One log-density in which every entry of every case has a weight of its own."""
    parts = [_function(case, False) for case in cases]

    def batch(x, data):
        entries = np.concatenate([function(x, data) for function, _ in parts])
        return entries @ np.cos(np.arange(len(entries)))

    return LogDensity(batch, x0={name: value for _, x0 in parts for name, value in x0.items()})


def reference(problem, x):
    """The value and the gradient, by central differences in 256 bits."""
    machine, exponent = Machine(capture(problem), 256), -80
    value = machine.start(x)[0]
    with gmpy2.context(precision=256):
        rises = [
            machine.moved(unit, exponent)[0] - machine.moved(-unit, exponent)[0] for unit in np.eye(len(x))
        ]
    return float(value), np.array(rises, float) / 2.0 ** (exponent + 1)


def disagreement(backend, cases, pool):
    """How the backend differs from NumPy and from the reference on these cases together, if it does."""
    problem = batch_of(cases)
    # A compiled tape keeps the choices made at x0, which is its own fault and not the translation's.
    x = problem.x0 if backend == "reversediff-compiled" else point(problem, 1)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            with prepare(problem, backend, pool=pool) as prepared:
                value, gradient = prepared.value_and_gradient(x)
        except BackendError as error:
            return f"{error.verdict}: {error}"
        expected = problem(x)
    if not abs(value - expected) <= 1e-10 * (1 + abs(expected)):
        return f"the value is {value}, and NumPy's {expected}"
    slopes = reference(problem, x)[1]
    wrong = ~(abs(gradient - slopes) <= 1e-9 * (1 + abs(slopes).max()))
    return (
        f"the gradient has {gradient[wrong][:3]}, and the reference {slopes[wrong][:3]}"
        if wrong.any()
        else None
    )


def faults(backend, cases, pool):
    """The cases on which a backend disagrees. Compiling is slow, so they are parted only when one does."""
    fault = disagreement(backend, cases, pool)
    if fault is None or len(cases) == 1:
        return {cases[0]: fault} if fault else {}
    half = len(cases) // 2
    return faults(backend, cases[:half], pool) | faults(backend, cases[half:], pool) or {cases[0]: fault}


def point(problem, seed):
    return problem.layout.flatten({name: inputs(seed)[name] for name in problem.layout.unflatten(problem.x0)})


def require_same_as_numpy(case, *, aliasing=True, rtol=1e-10, atol=1e-12):
    """Values at two points where it was not captured, and shapes, kinds of number and labels."""
    problem, seen = problem_of(case, aliasing=aliasing), _SHARED["SEEN"]
    seen.clear()
    program = capture(problem)
    assert seen[-1] == seen[0]
    for seed in (1, 2):
        x = point(problem, seed)
        with np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            expected = problem(x)
        np.testing.assert_allclose(evaluate(program, x), expected, rtol=rtol, atol=atol)
    return program


def operations(case):
    """The operations that the case leaves in a program, beyond reading its parameters."""
    problem = problem_of(case)
    structural = {"index", "reshape", "concatenate"}
    return [node.op for node in capture(problem).body.walk() if node.op not in structural]


def table(text):
    """One case per line, or several separated by ` | ` with two spaces on each side."""
    return [case.strip() for line in text.strip().splitlines() for case in line.split("  |  ")]
