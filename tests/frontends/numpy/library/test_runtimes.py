"""Every primitive on every backend: its value against NumPy, and its derivative against the reference."""

import numpy as np
import pytest

from adbench.frontends.numpy.recording import capture
from adbench.program.primitives import PRIMITIVES
from tests.frontends.numpy.library import harness
from tests.frontends.numpy.library.cases import calls
from tests.frontends.numpy.library.harness import table

# The libraries differentiate `cholesky` and `eigh` for symmetric matrices only, so they are given those.
BATCHES = {
    "elementwise": [
        *calls("np.", "negative abs sign cbrt exp expm1 sin cos tan arctan sinh cosh tanh arcsinh", "v"),
        *calls("np.", "floor ceil rint isnan isinf isfinite logical_not", "v"),
        *calls("np.", "sqrt log log1p log2 log10 arcsin arccos arctanh", "u"),
        *calls("np.", "add subtract multiply divide maximum minimum remainder floor_divide power", "p, w"),
        *calls(
            "np.", "logaddexp hypot arctan2 less less_equal greater greater_equal equal not_equal", "v, s"
        ),
        *calls("np.", "logical_and logical_or logical_xor", "v > 0, w > 0"),
        *table("""
        np.arccosh(1 + p), np.clip(v, -s, t), np.logaddexp(0, v), v**3, v**-2, np.where(v > 0, w, s)
        v.astype(int) * w, adbench.scale_gradient(v, -0.5), M * v + b[:, None]
        """),
    ],
    "special": [
        *calls("sp.", "expit log_expit erf erfc erfcx ndtr log_ndtr i0e i1e", "v"),
        *calls("sp.", "logit gamma gammaln digamma erfinv ndtri", "u"),
        *calls("sp.", "xlogy xlog1py betaln", "p, u"),
        *table("sp.polygamma(1, p), sp.gammainc(2.5, p), sp.gammaincc(2.5, p)"),
    ],
    "incomplete beta": ["sp.betainc(2.5, 0.7, u)"],
    "reductions": [
        *calls("np.", "sum prod max min argmax argmin argsort sort cumsum cumprod linalg.norm", "M, axis=1"),
        *calls("np.", "sum prod max min argmax argmin argsort sort cumsum cumprod linalg.norm", "v"),
        *calls("sp.", "logsumexp softmax log_softmax", "M, axis=0"),
        *calls("sp.", "logsumexp softmax log_softmax", "v"),
        *table("np.any(M > 1, 0), np.all(v > -1), T.sum((0, 2)), T.max(1)"),
    ],
    "structure": table("""
        M.reshape(2, 6), T.transpose(1, 2, 0), np.broadcast_to(v, (2, 4)), np.diagonal(M)
        np.concatenate([M, N], 1), np.stack([v, Y], 1), np.array([s, t, 1.0])
        M[1], M[:, 2], M[1:, ::2], M[GROUP], T[1, :, GROUP], v[np.argmax(w)], v[np.argsort(w)]
        v[np.argmax(w)] = s; v  |  np.bincount(GROUP, v), np.add.reduceat(M, [0, 2])
    """),
    "linear algebra": table("""
        v @ w, M @ v, b @ M, N @ M, X @ v, B[0] @ T
        np.linalg.cholesky(S + S.T), np.linalg.inv(N), np.linalg.det(N), np.linalg.slogdet(N)
        np.linalg.cholesky(B[0] + B[0].mT), np.linalg.inv(B[0]), np.linalg.det(B[0]), np.linalg.slogdet(B[0])
        np.linalg.solve(N, b), np.linalg.solve(N, M)
        sl.solve_triangular(S, b), sl.solve_triangular(S, M, lower=True)
    """),
    "eigenvalues": ["np.linalg.eigvalsh(S + S.T)", "r = np.linalg.eigh(S + S.T); r[0], r[1] ** 2"],
    "bessel": table("sp.kv(1.2, p), sp.iv(2.5, p), sp.ive(-3, v), sp.jv(2.3, p), sp.yv(0, p), sp.k1e(p)"),
    "bessel orders": ["sp.kve(v, p), sp.ive(v, p + 1)"],
    "orthogonal": table("""
        np.linalg.svdvals(M), np.linalg.pinv(M), np.linalg.lstsq(M.T, v)[0], np.linalg.lstsq(M, N)[0]
        r = np.linalg.svd(M.T, False); r.U @ r.Vh, r.S  |  r = np.linalg.qr(M.T); r.Q**2, r.R**2
    """),
    "fourier": table("np.fft.rfft(v, 40), np.fft.ifft(M + 1j * v), np.fft.irfft(M, 5), abs(np.fft.fft(v))"),
    "general eigenvalues": [
        "r = np.linalg.eig(N); np.linalg.eigvals(N).real.max(), (abs(r[1]) ** 2 * abs(r[0])).sum(1)"
    ],
    "exponential": ["sl.expm(N), sl.expm(B[0] * [[[0.1]], [[0.3]]])"],
}

# What a library lacks. The backend has to say so, and must not fail or return a wrong number.
UNSUPPORTED = {
    "general eigenvalues": ("forwarddiff", "reversediff", "reversediff-compiled"),
    "eigenvalues": ("reversediff", "reversediff-compiled"),
}


def test_every_primitive_has_a_case():
    programs = [capture(harness.batch_of(cases)) for cases in BATCHES.values()]
    assert set(PRIMITIVES) - {node.op for program in programs for node in program.body.walk()} == {"detach"}


@pytest.mark.parametrize("batch", BATCHES)
def test_the_reference_agrees_with_numpy(batch):
    problem = harness.batch_of([case for case in BATCHES[batch] if "scale_gradient" not in case])
    x = harness.point(problem, 1)
    value, gradient = harness.reference(problem, x)
    coarse = [(problem(x + step) - problem(x - step)) / 2e-6 for step in 1e-6 * np.eye(len(x))]
    assert value == pytest.approx(problem(x), rel=1e-12)
    np.testing.assert_allclose(gradient, coarse, rtol=1e-5, atol=1e-6)


# These take long to compile. PyTorch compiles nothing, so it runs them in every test run.
SLOW = ("bessel", "bessel orders", "orthogonal", "fourier", "general eigenvalues", "exponential")


@pytest.mark.parametrize("batch", SLOW)
def test_numerical_methods_on_pytorch(batch, pool):
    assert harness.faults("torch", BATCHES[batch], pool) == {}


@pytest.mark.parametrize(
    "batch", [pytest.param(each, marks=[pytest.mark.long] * (each in SLOW)) for each in BATCHES]
)
@pytest.mark.long_on("reversediff", "reversediff-compiled")
def test_primitives(backend, batch, pool):
    if backend in UNSUPPORTED.get(batch, ()):
        assert harness.disagreement(backend, BATCHES[batch], pool).startswith("unsupported")
    else:
        assert harness.faults(backend, BATCHES[batch], pool) == {}


@pytest.mark.long_on("forwarddiff", "reversediff-compiled", "jax")
def test_a_sign_that_goes_by_parity_leaves_no_nan_at_an_even_number(backend, pool):
    case = "r = s / 9; sp.beta(2 + r, 4 + r), sp.rgamma(r - 2), sp.binom(r - 4, 2 + r), sp.poch(r - 2, 2 + r)"
    assert harness.faults(backend, [case], pool) == {}
