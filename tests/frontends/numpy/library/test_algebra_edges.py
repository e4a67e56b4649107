"""Linear algebra and complex numbers against their libraries, on seeded inputs at their edges."""

import re
import warnings

import mpmath
import numpy as np
import pytest
import scipy.linalg

import adbench
from adbench.frontends.numpy.recording import capture
from adbench.program.interpreter import evaluate
from tests.frontends.numpy.library import harness
from tests.frontends.numpy.library.harness import table

MATRICES = table("""
    np.linalg.cholesky(S)  |  sl.cholesky(S)  |  sl.cho_factor(S)[0]  |  sl.cho_solve((S, True), b)
    np.linalg.inv(N)  |  sl.inv(N)  |  np.linalg.det(N)  |  sl.det(N)  |  np.linalg.slogdet(N)
    np.linalg.solve(N, b)  |  sl.solve(N, M)  |  sl.solve(S, b, assume_a="pos")
    sl.solve(S, b, assume_a="sym")
    sl.solve_triangular(N, b)  |  sl.solve_triangular(N, M, 1, True, True)  |  sl.solve_toeplitz(b, N)
    np.linalg.eigh(S)  |  np.linalg.eigvalsh(S, "U")  |  sl.eigvalsh(S)  |  sl.eigvalsh(N, S)
    r = sl.eigh(S); r[1] * r[0] @ r[1].T  |  np.linalg.eigvals(N) + 0j  |  np.linalg.eig(N)[1] + 0j
    np.linalg.svd(M, False)  |  np.linalg.svdvals(M)  |  np.linalg.qr(M)  |  sl.polar(N)[1]
    np.linalg.pinv(M)  |  sl.pinv(M)  |  sl.pinvh(S)  |  np.linalg.lstsq(M.T, v)[::2]
    sl.lstsq(M, b, 1e-12)[::2]
    np.linalg.matrix_rank(M)  |  1 / np.linalg.cond(N)  |  1 / np.linalg.cond(N, 1)
    np.linalg.norm(M)  |  np.linalg.norm(M, 2)  |  np.linalg.norm(M, "nuc")  |  np.linalg.norm(M, 1)
    np.linalg.norm(v, 0)  |  np.linalg.norm(v, 3)  |  np.linalg.norm(v, -inf)
    np.linalg.matrix_power(N, -2)
    sl.lu_factor(N)  |  sl.lu_solve(sl.lu_factor(N), b)  |  sl.expm(N)  |  sl.sqrtm(S) + 0j
    sl.logm(S) + 0j
    sl.solve_discrete_lyapunov(N / 7, S)  |  sl.solve_continuous_lyapunov(S, N)  |  sl.solve_circulant(v, w)
    sl.solve_banded((1, 1), M, v)  |  sl.solveh_banded(S[:2] + [[0], [2]], b)
    sl.cholesky_banded(S[:2] + [[9], [0]], lower=True)
    N @ M  |  np.kron(N, v)  |  np.trace(N)  |  np.cross(b, N)  |  np.einsum("ij,j", M, v)
    NEIGHBOURS @ v  |  (sparse.diags(v) @ NEIGHBOURS) @ w  |  np.fft.rfft(v)  |  np.fft.ifft(M)
    np.fft.irfft(v)
""")
ELEMENTWISE = table("""
    z * z[::-1]  |  z / z[::-1]  |  abs(z)  |  abs(z) ** 2  |  np.angle(z)  |  np.exp(z)
    np.log(z)  |  np.sqrt(z)
    z**2  |  z**-1  |  z**1.5  |  z**COUNTS  |  np.tanh(z)  |  np.log1p(z)  |  np.sort(z)  |  np.argmax(z)
    sp.kv(1.2, v)  |  sp.kv(1.5, v)  |  sp.kve(0.5, v)  |  sp.k0(v)  |  sp.k1e(v)
    sp.kv(w, v)  |  sp.iv(2, v)
    sp.iv(0.5, v)  |  sp.ive(1, v)  |  sp.j0(v)  |  sp.y1(v)  |  sp.spherical_jn(0, v)
    sp.spherical_in(1, v)
    sp.spherical_yn(1, v)  |  sp.spherical_kn(1, v)
""")


# Where the two differ by design. At a singular matrix SciPy warns and returns numbers, and a program has NaN.
SINGULAR = {"zeros", "some zeros", "ties", "singular", "a zero column"}
ALLOWED = {
    "sl.lu_solve(sl.lu_factor(N), b)": SINGULAR,
    "sl.solve_continuous_lyapunov(S, N)": SINGULAR,
    "sl.sqrtm(S) + 0j": {*SINGULAR, "negated"},  # the result is complex
    "sl.logm(S) + 0j": {*SINGULAR, "negated"},
    "sl.solve_toeplitz(b, N)": {"ties", "a zero column"},  # SciPy's recursion has no pivoting, and stops
    "z / z[::-1]": SINGULAR,  # by zero: NaN for NumPy's infinity
    "np.angle(z)": {"infinity"},  # in NumPy the real part of 1j * inf is NaN
    "np.argmax(z)": {"infinity"},
    "sp.ive(1, v)": {"infinity"},  # the limit, where SciPy has NaN
}


def changed(array, random, number):
    array = array.copy()
    array.flat[random.integers(array.size)] = number
    return array


EDGES = {
    "zeros": lambda a, random: np.zeros_like(a),
    "some zeros": lambda a, random: np.where(random.random(a.shape) < 0.4, 0.0, a),
    "ties": lambda a, random: np.rint(a) + 0.0,
    "identity": lambda a, random: np.eye(*a.shape) if a.ndim == 2 else np.ones_like(a),
    "singular": lambda a, random: np.ones_like(a),
    "a zero column": lambda a, random: np.where(np.arange(a.shape[-1]) > 0, a, 0.0),
    "negated": lambda a, random: -a,
    "infinity": lambda a, random: changed(a, random, np.inf),
    "nan": lambda a, random: changed(a, random, np.nan),
}


def differences(case):
    """The edges at which the program and the library disagree."""
    problem = harness.problem_of(f"z = v + 1j * w; {case}" if "z" in case.replace("toeplitz", "") else case)
    program, found = capture(problem), {}
    for edge, change in EDGES.items():
        if edge in ("infinity", "nan") and re.search("svd|pinv|lstsq|rank|cond|nuc|M, 2", case):
            continue  # LAPACK's singular values print an error there, or never end
        for seed in range(3):
            random, usual = (
                np.random.default_rng(seed),
                problem.layout.unflatten(harness.point(problem, seed)),
            )
            x = problem.layout.flatten(
                {name: change(a, random) if np.ndim(a) else a for name, a in usual.items()}
            )
            ours = evaluate(program, x)
            try:
                with np.errstate(all="ignore"), warnings.catch_warnings():
                    warnings.simplefilter("ignore")
                    theirs = problem(x)
            except np.linalg.LinAlgError:
                agrees, theirs = not np.isfinite(ours).all(), "LinAlgError"
            except ValueError:  # SciPy's `check_finite`, which a program does not spend time on
                agrees, theirs = not np.isfinite(x).all(), "ValueError"
            else:
                # Which entries a NaN or an infinity spreads to is a matter of the algorithm.
                spoilt = not np.isfinite(x).all() and not np.isfinite(theirs).all()
                close = np.allclose(ours, theirs, 1e-8, 1e-10, equal_nan=True)
                agrees = not np.isfinite(ours).all() if spoilt else close
            if not agrees:
                found[edge] = ours[1:], theirs if isinstance(theirs, str) else theirs[1:]
    return found


@pytest.mark.parametrize("case", [*MATRICES, *ELEMENTWISE])
def test_edge_values(case):
    assert {edge: each for edge, each in differences(case).items() if edge not in ALLOWED.get(case, ())} == {}


@pytest.mark.parametrize(
    "case",
    [
        f"A = {view}; {case}"
        for view in ("S.T", "S[::-1, ::-1]", "B[1, 0, 1:, 1:]", "S[:1, :1]")
        for case in table("""
        np.linalg.cholesky(A), np.linalg.inv(A), np.linalg.eigvalsh(A)
        sl.cho_factor(A)[0], sl.expm(A), sl.sqrtm(A)
        np.linalg.svd(A), np.linalg.qr(A), np.linalg.pinv(A), np.linalg.lstsq(A, A[0])
        np.fft.rfft(A), sl.lu_factor(A)
        """)
    ],
)
def test_views_and_single_entries(case):
    harness.require_same_as_numpy(case)


@pytest.mark.parametrize(
    "case",
    table("""
    np.linalg.cholesky(E)  |  np.linalg.inv(E)  |  np.linalg.det(E)  |  np.linalg.slogdet(E)
    np.linalg.eigh(E)
    np.linalg.solve(E, b[:0])  |  np.linalg.solve(N, M[:, :0])  |  np.linalg.solve(B[:0], N)  |  sl.expm(E)
    np.linalg.svd(M[:0], False)  |  np.linalg.qr(M[:, :0])  |  np.linalg.pinv(M[:0])  |  np.linalg.eigvals(E)
    np.linalg.lstsq(M[:, :0], b)  |  np.linalg.lstsq(N, M[:, :0])[0]  |  sl.solve_triangular(N, M[:, :0])
    M[:, :0] @ M.T[:0]  |  np.linalg.norm(v[:0])  |  np.fft.rfft(v[:0], 4)  |  (v * 1j)[:0].sum()
    v[:0] * complex(s, t)  |  sparse.csr_array((4, 4)) @ v  |  (s * sparse.csr_array((4, 4))).toarray()
    """),
)
def test_empty_arrays(case):
    harness.require_same_as_numpy(f"E = N[:0, :0] * s; {case}")


def test_the_root_of_a_badly_scaled_matrix_keeps_its_small_entries():
    """SciPy's own are right only relative to the largest, so it cannot be the judge."""
    matrix = np.array([[2.0, 0.5, 0.1], [0.3, 1.5, 0.4], [0.1, 0.2, 1.0]]) * [1e-6, 1, 1e3]
    program = capture(adbench.Function(lambda x, data: scipy.linalg.sqrtm(x), x0=matrix))
    with mpmath.workdps(50):
        exact = np.array(mpmath.sqrtm(mpmath.matrix(matrix.tolist())).tolist(), dtype=complex).real
    np.testing.assert_allclose(evaluate(program, matrix.ravel()), exact.ravel(), rtol=1e-11)
