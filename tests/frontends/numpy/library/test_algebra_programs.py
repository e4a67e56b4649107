"""What linear algebra, sparse matrices and complex numbers leave in a program."""

import numpy as np
import pytest

from adbench.frontends.numpy.recording import capture
from adbench.verdicts.conventions import sign_dependence
from tests.frontends.numpy.library import harness


@pytest.mark.parametrize(
    ("case", "absent"),
    [
        ("r = sl.cho_factor(S); sl.cho_solve(r, b), np.diag(r[0])", "where"),
        ("sl.lu_solve(sl.lu_factor(N), b)", "argmax"),
        ("np.linalg.svd(M.T).U[:, :2]", "qr"),
        ("np.linalg.lstsq(M.T, v)[0]", "svdvals"),
        ("np.linalg.lstsq(X.T, v)[0]", "lstsq"),
        ("abs(np.fft.rfft(v)) ** 2", "hypot"),
        ("np.exp(1j * v).real", "multiply"),
        ("sp.kv(1.5, p)", "kve"),
    ],
)
def test_no_work_that_a_person_would_leave_out(case, absent):
    assert absent not in harness.operations(case)


def test_a_large_sparse_matrix_is_never_dense():
    case = """
W = sparse.eye(20_000, k=7_000).tocsr()
A = sparse.eye(20_000) - s * W
((A.T @ A) @ np.cos(np.arange(20_000))).sum()
"""
    program = harness.require_same_as_numpy(case, aliasing=False)
    assert max(value.size for value in program.body.reads()) < 100_000


def test_a_long_band_is_a_loop():
    program = harness.require_same_as_numpy(
        "sl.solve_banded((1, 1), b[:, None] * np.ones(150), np.arange(150.0))"
    )
    assert len(list(program.body.walk())) < 150
    assert max(value.size for value in program.body.reads()) < 1000


@pytest.mark.parametrize(
    ("case", "words"),
    [
        ("np.linalg.svd(M, False).U", "signs of the vectors from svd"),
        ("np.linalg.qr(M).R", "signs of the vectors from qr"),
        ("r = np.linalg.eig(S); r[1][:, np.argmax(r[0])].real", "signs of the vectors from eig"),
        ("np.linalg.eigvals(S)[0].real", "order of the values from eigvals"),
        ("r = np.linalg.svd(M, False); r.U @ r.Vh, np.sort(np.linalg.eigvals(N).real)", None),
    ],
)
def test_a_function_that_depends_on_a_librarys_choice_is_found(case, words):
    problem = harness.problem_of(case)
    found = sign_dependence(capture(problem), np.asarray(problem.x0))
    assert words in found.explanation if words else found is None
