"""Each primitive in both arithmetics: NumPy's value, NumPy's edge cases, and all of its digits."""

import itertools

import gmpy2
import mpmath
import numpy as np
import pytest

from adbench.program.graph import constant
from adbench.program.primitives import PRIMITIVES, make_node
from adbench.reference.arithmetic import PRECISE, rough
from adbench.reference.kernels import kernel
from adbench.reference.pairs import PAIRS
from adbench.reference.scalars import FUNCTIONS

RANDOM = np.random.default_rng(0)
A, B = RANDOM.normal(size=(2, 4, 4))
COVARIANCE = A @ A.T + np.eye(4)
EDGES = np.array([-np.inf, -1e9, -40, -2.5, -1, -0.3, 0, 1e-9, 0.4, 1, 2, 7.5, 30, 1e9, np.inf, np.nan])

PARAMS = {"integer_power": {"exponent": -3}, "polygamma": {"order": 1}}
ELEMENTWISE = [
    op for op, each in PRIMITIVES.items() if each.elementwise and each.takes in ("float", "number")
]
ARRAYS = [
    ("where", (A > 0, A, B), {}),
    ("cast", (A * 3,), {"dtype": "int"}),
    ("cast", (np.arange(3),), {"dtype": "float"}),
    ("scale_gradient", (A, np.float64(2)), {}),
    ("detach", (A,), {}),
    *((op, (A > 0, B > 0), {}) for op in ("logical_and", "logical_or", "logical_xor")),
    ("logical_not", (A > 0,), {}),
    *((op, (A > 0,), {"axis": (1,)}) for op in ("any", "all")),
    *(
        (op, (array,), {"axis": axis})
        for op in ("sum", "prod", "max", "min", "logsumexp", "norm")
        for array in (A, np.where(A > 1, -np.inf, A), np.where(A > 1, np.nan, A))
        for axis in ((0,), (0, 1))
    ),
    *(
        (op, (array,), {"axis": 1})
        for op in ("argmax", "argmin", "argsort", "sort", "cumsum", "cumprod", "softmax", "log_softmax")
        for array in (A, np.round(A), np.where(A > 1, np.nan, A))
    ),
    ("reshape", (A,), {"shape": (2, 8)}),
    ("broadcast_to", (A[0],), {"shape": (3, 4)}),
    ("transpose", (A,), {"axes": (1, 0)}),
    ("concatenate", (A, B), {"axis": 1}),
    ("stack", (A[0, 0], B[0, 0]), {"axis": 0}),
    ("diagonal", (A,), {}),
    ("index", (A, np.array([2, 0])), {"key": (None, slice(0, 4, 2))}),
    ("put", (A, B[0], np.int64(2)), {"key": (None, slice(0, 4, 1))}),
    ("scatter_add", (A, np.array([1, 1, 0, 2])), {"size": 5}),
    *(("matmul", pair, {}) for pair in [(A, B), (A[0], B), (A, B[0]), (A[0], B[0]), (A[None], B[None])]),
    *((op, (m,), {}) for op in ("inv", "det", "slogdet") for m in (A, np.stack([A, B]))),
    *((op, (np.ones((3, 3)),), {}) for op in ("det", "slogdet")),
    *((op, (np.tril(COVARIANCE),), {}) for op in ("cholesky", "eigh", "eigvalsh")),
    ("eigvalsh", (np.eye(3),), {}),
    *((op, (m,), {}) for op in ("qr", "svd", "svdvals") for m in (A, A[:2], A[:, :3])),
    *(("pinv", (m,), {"cutoff": 1e-14}) for m in (A, A[:2], A[:, [0, 1, 1]])),
    *(("lstsq", (m, right), {"cutoff": 1e-14}) for m in (A[:, :2], A[:, [0, 1, 1]]) for right in (B, B[0])),
    *((op, (m,), {}) for op in ("expm", "eig", "eigvals") for m in (A, B, COVARIANCE)),
    ("expm", (np.stack([A, B]),), {}),
    *(("fft", (A[:, :size], B[:, :size]), {}) for size in (1, 3, 4)),
    *(("rfft", (A[:, :size],), {}) for size in (1, 3, 4)),
    *(("irfft", (A, B), {"size": size}) for size in (6, 7)),
    *(("solve", (A, right), {}) for right in (B, B[0])),
    *(("solve_triangular", (A, right), {"lower": lower}) for right in (B, B[0]) for lower in (True, False)),
]
BOTH = pytest.mark.parametrize("numbers", [PRECISE, PAIRS], ids=["mpfr", "pairs"])


def run(numbers, op, *arrays, **params):
    node = make_node(op, *map(constant, arrays), **params)
    with gmpy2.context(precision=256), np.errstate(all="ignore"):
        return kernel(node, numbers)(*(numbers.lift(a) if a.dtype.kind == "f" else a for a in arrays))


def assert_like_numpy(numbers, op, arrays, params, rtol=1e-11):
    with np.errstate(all="ignore"):
        expected = PRIMITIVES[op].numpy(*arrays, **params)
    found = run(numbers, op, *arrays, **params)
    for ours, theirs in zip(*((each if type(each) is tuple else (each,)) for each in (found, expected))):
        assert np.shape(ours) == np.shape(theirs)
        np.testing.assert_allclose(rough(ours), theirs, rtol=rtol, atol=1e-300)


def test_every_primitive_is_tested():
    assert {*ELEMENTWISE, *(op for op, _, _ in ARRAYS)} == set(PRIMITIVES)


@BOTH
@pytest.mark.parametrize("op", ELEMENTWISE)
def test_elementwise_with_infinities_and_nan(numbers, op):
    arity = PRIMITIVES[op].arity
    values = EDGES
    if op in ("betaln", "betainc", "polygamma"):  # SciPy's answers at their poles are conventions
        values = np.array([0.3, 0.9, 1, 7.5, np.nan])
    elif op in ("kve", "ive", "jv", "yv"):
        values = np.array([-2.3, -1, 0, 0.4, 2, 30, np.inf, np.nan])
    elif arity > 1:
        values = EDGES[(abs(EDGES) != 1e9) & (EDGES != 1e-9)]
    arrays = np.array(list(itertools.product(values, repeat=arity))).T
    assert_like_numpy(numbers, op, arrays, PARAMS.get(op, {}))
    assert_like_numpy(numbers, op, [np.float64(0.6)] * arity, PARAMS.get(op, {}))


@BOTH
@pytest.mark.parametrize(("op", "arrays", "params"), ARRAYS, ids=[op for op, _, _ in ARRAYS])
def test_array_operations(numbers, op, arrays, params):
    assert_like_numpy(numbers, op, arrays, params)


@BOTH
def test_a_failed_factorisation_gives_nan(numbers):
    assert np.isnan(rough(run(numbers, "cholesky", -COVARIANCE))).all()
    assert np.isnan(rough(run(numbers, "solve", np.ones((2, 2)), np.ones(2)))).all()


@pytest.mark.parametrize(
    ("op", "arguments", "exact"),
    [
        ("log_ndtr", (-2000.5,), lambda z: mpmath.log(mpmath.ncdf(z))),
        ("log_ndtr", (9.0,), lambda z: mpmath.log(mpmath.ncdf(z))),
        ("erfcx", (30.0,), lambda z: mpmath.exp(z * z) * mpmath.erfc(z)),
        ("ndtri", (1e-12,), lambda p: mpmath.sqrt(2) * mpmath.erfinv(2 * p - 1)),
        ("gammaln", (1.0000001,), mpmath.loggamma),
        ("digamma", (-2.5,), mpmath.digamma),
        ("gammaincc", (3.5, 90.0), lambda a, z: mpmath.gammainc(a, z, regularized=True)),
        ("betainc", (20.0, 0.5, 0.75), lambda a, b, z: mpmath.betainc(a, b, 0, z, regularized=True)),
        ("i1e", (-3.0,), lambda z: mpmath.besseli(1, z) * mpmath.exp(z)),
        ("kve", (2.0, 0.3), lambda v, z: mpmath.besselk(v, z) * mpmath.exp(z)),
        ("ive", (0.0, 1e-5), lambda v, z: mpmath.besseli(v, z) * mpmath.exp(-z)),
        ("yv", (7.25, 3000.1), mpmath.bessely),
        ("kve", (1.0, 30.1), lambda v, z: mpmath.besselk(v, z) * mpmath.exp(z)),
        ("jv", (-1.5, 40.0), mpmath.besselj),
        ("softplus", (-50.0,), lambda z: mpmath.log(1 + mpmath.exp(z))),
    ],
)
def test_special_functions_have_200_bits(op, arguments, exact):
    with mpmath.workprec(600):
        found = mpmath.mpf(str(run(PRECISE, op, *map(np.float64, arguments))))
        assert abs(found / exact(*map(mpmath.mpf, arguments)) - 1) < 2.0**-200


def test_eigenvectors_have_200_bits_even_for_a_repeated_eigenvalue():
    matrix = np.ones((4, 4)) + np.eye(4)
    values, vectors = run(PRECISE, "eigh", matrix)
    with gmpy2.context(precision=256):
        assert abs((vectors * values) @ vectors.T - matrix).max() < 2.0**-200


@pytest.mark.parametrize("op", ["exp", "log", "softplus", "gammaln", "sqrt"])
def test_interpolated_functions_keep_the_precision_of_pairs(op):
    centres = np.array([1e-3, 0.7, 1.0, 45.0])
    points = (centres[:, None] * RANDOM.uniform(0.999, 1.001, (4, 150))).ravel()
    with gmpy2.context(precision=256), np.errstate(all="ignore"):
        pairs = PAIRS.divide(points * 3, 3.000000001)
        exact = np.array([FUNCTIONS[op](each) for each in PRECISE.lift(pairs)])
        errors = rough(abs(PRECISE.lift(PAIRS.map(op, pairs)) - exact) / (abs(exact) + 0.01))
    assert errors.max() < 2.0**-98
