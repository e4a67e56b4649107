"""Factorisations, matrix functions, banded and sparse matrices, complex numbers and Bessel functions."""

from tests.frontends.numpy.library.harness import table

BESSEL = table("""
    sp.kv(1.2, p), sp.kve(v, p), sp.kv(2.5, p), sp.kve(0.5, p), sp.kn(2, p), sp.kv(1.2, p + [0, inf, 0, 0])
    sp.k0(p), sp.k1(p), sp.k0e(p), sp.k1e(p), sp.kvp(s, p), sp.ivp(2, p, 2), sp.jvp(1, v), sp.yvp(0.3, p)
    sp.iv(2, v), sp.iv(1, v), sp.iv(v, p), sp.ive(COUNTS, v), sp.ive(-1, v), sp.ive(0, v)
    sp.jv(COUNTS, v), sp.jve(s, p), sp.j0(v), sp.j1(v), sp.yv(0.3, p), sp.yve(1, p), sp.yn(2, p)
    sp.y0(p), sp.y1(p)
    sp.spherical_jn(2, p), sp.spherical_yn(1, p), sp.spherical_in(COUNTS, p), sp.spherical_kn(0, p)
""")

DECOMPOSITIONS = table("""
    np.linalg.svd(M, False), np.linalg.svd(T, full_matrices=False), np.linalg.svd(N).Vh, sl.svd(M.T, False)
    np.linalg.svd(M, compute_uv=False), np.linalg.svdvals(T), sl.svdvals(M)
    np.linalg.svd(S, hermitian=True).S
    r = np.linalg.svd(M.T); r.U[:, :3], r.U[:, 3] ** 2  |  r = sl.svd(M[:2]); r[2][2:].T @ r[2][2:]
    np.linalg.qr(M), np.linalg.qr(T.mT), np.linalg.qr(M.T, "r"), sl.qr(M.T, mode="economic")
    sl.qr(M.T, mode="r")
    r = np.linalg.qr(M.T, "complete"); r.Q**2, r.R  |  r = sl.qr(M.T[:, :2]); r[0][:, 2:] @ r[0][:, 2:].T
    np.linalg.pinv(M), np.linalg.pinv(T, 0.4), np.linalg.pinv(S, hermitian=True), np.linalg.pinv(M, rtol=None)
    sl.pinv(M.T), sl.pinv(M, atol=1.0, return_rank=True), sl.pinvh(S, lower=False), sl.pinv(M[[0, 1, 1]])
    np.linalg.lstsq(M.T, v), np.linalg.lstsq(M, N), np.linalg.lstsq(M.T, X.T), np.linalg.lstsq(M, b, 0.5)
    sl.lstsq(M.T, Y), np.linalg.lstsq(M[[0, 1, 1]].T, v)[::2], np.polyfit(v, w, 2)
    np.polyfit(GRID, v, 1, w=p)
    np.linalg.matrix_rank(M[[0, 1, 1]]), np.linalg.matrix_rank(T, 1.0), np.linalg.cond(M)
    np.linalg.cond(N, 1)
    np.linalg.norm(M, "nuc"), np.linalg.norm(T, -2, (1, 2)), sl.polar(M), sl.polar(M, "left")
    sl.orthogonal_procrustes(M.T, X.T)
    sl.lu_factor(N), sl.lu_solve(sl.lu_factor(N), M), sl.lu_solve(sl.lu_factor(X[:, :3] + np.eye(3)), b)
    r = sl.lu_factor(N[::-1]); sl.lu_solve((2 * r[0], r[1]), b), sl.lu_solve((2 * r[0], r[1]), b, 1)
    r = sl.eigh(S, B[0, 1]); r[0], r[1] ** 2, sl.eigvalsh(S, B[0, 1], lower=False)
    sl.cho_factor(S), sl.cho_factor(S, lower=True), sl.cho_solve((sl.cho_factor(S)[0], True), b)
    r = sl.cho_factor(S); r[0][0, 0] = s; sl.cho_solve(r, b)
""")

MATRIX_FUNCTIONS = table("""
    sl.expm(N), sl.expm(B / 3), sl.sqrtm(S), sl.sqrtm(S * [1e-6, 1, 1e3]), sl.logm(S)
    sl.fractional_matrix_power(S, 0.3), sl.fractional_matrix_power(N, 2)
    sl.fractional_matrix_power(X @ X.T + 1, s)
    sl.solve_continuous_lyapunov(N, S), sl.solve_sylvester(N, np.outer(p, p), M)
""")

# The first rows are solved as full matrices, and the others by elimination along the band.
BANDED = [
    f"z = np.cos(np.outer(p + np.arange(4), np.arange({size}))); {case}"
    for size in (5, 104)
    for case in table("""
    sl.solve_banded((2, 1), z, z[0]), sl.solve_banded((1, 1), z[1:], np.ones(len(z.T)))
    sl.solve_banded((0, 1), z[:2] + [[0], [3]], z.T)
    sl.solve_banded((0, 0), z[:1] + 2, z[1]), sl.solve_banded((1, 1)
    np.ones(z[1:].shape) * [[1], [3], [1]], z[0])
    sl.solveh_banded(z[1:] + [[0], [0], [6]], z[0]), sl.solveh_banded(z[2:] + [[4], [0]], z.T, lower=True)
    r = sl.cholesky_banded(z[1:] + [[0], [0], [6]]); r, sl.cho_solve_banded((r, False), z[0])
    r = sl.cholesky_banded(z[2:] + [[4], [0]], lower=True); r, sl.cho_solve_banded((r, True), z[0])
    """)
]

ALL = [*BESSEL, *DECOMPOSITIONS, *MATRIX_FUNCTIONS, *BANDED]

REFUSED = {
    "np.linalg.qr(M, 'raw')[0]": "mode='raw'",
    "sl.qr(M, pivoting=True)[0]": "pivoting=",
}
