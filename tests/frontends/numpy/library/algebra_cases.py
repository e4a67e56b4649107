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
    sl.expm(N), sl.expm(B / 3), sl.sqrtm(S), sl.logm(S)
    sl.fractional_matrix_power(S, 0.3), sl.fractional_matrix_power(N, 2)
    sl.fractional_matrix_power(X @ X.T + 1, s)
    sl.solve_continuous_lyapunov(N, S), sl.solve_sylvester(N, np.outer(p, p), M)
""")

# The first rows are solved as full matrices, and the others by elimination along the band.
BANDED = [
    f"z = np.cos(np.outer(p + np.arange(4), np.arange({size}))); {case}"
    for size in (5, 101)
    for case in table("""
    sl.solve_banded((2, 1), z, z[0]), sl.solve_banded((1, 1), z[1:], np.ones(len(z.T)))
    sl.solve_banded((0, 1), z[:2] + [[0], [3]], z.T)
    sl.solve_banded((0, 0), z[:1] + 2, z[1])
    sl.solve_banded((1, 1), np.ones(z[1:].shape) * [[1], [3], [1]], z[0])
    sl.solveh_banded(z[1:] + [[0], [0], [6]], z[0]), sl.solveh_banded(z[2:] + [[4], [0]], z.T, lower=True)
    r = sl.cholesky_banded(z[1:] + [[0], [0], [6]]); r, sl.cho_solve_banded((r, False), z[0])
    r = sl.cholesky_banded(z[2:] + [[4], [0]], lower=True); r, sl.cho_solve_banded((r, True), z[0])
    """)
]

COMPLEX = [
    f"z = v + 1j * w; Z = N + 1j * S; {case}"
    for case in table("""
    z + p, p - z, z * z, z * 2j, z / p, p / z, z / z[::-1], Y * z, (Y + 1j) * s, -z, +z, z.conj(), np.conj(z)
    z.real, z.imag, np.real(z), np.imag(z), v.imag, abs(z)
    abs(z) ** 2, np.abs(1j * v), np.angle(z), np.angle(v)
    np.exp(z), np.exp(1j * v), np.expm1(z), np.log(z), np.log1p(z), np.log2(z), np.log10(z), np.sqrt(z)
    np.sin(z), np.cos(z), np.tan(z), np.sinh(z), np.cosh(z), np.tanh(z), np.sqrt(v + 0j), np.square(z)
    z**3, z**-2, z**0, z**0.5, z**s, z**z, p**z, 2**z, z**COUNTS, np.reciprocal(z), np.angle(z, deg=True)
    z == z[0], z != 1, z > 0, z <= z[1], np.isfinite(z), np.isnan(z), np.isreal(z), np.isclose(z, z[0])
    z[1], z[::2], z[GROUP], z[np.argmax(p)], Z.T, Z.reshape(-1), np.diag(Z)
    np.diag(z), np.roll(z, 1), z.copy()
    np.concatenate([z, v]), np.stack([Y, z]), np.array([[z[0], 1], [s, 1j]]), np.r_[1, z], np.append(z, 2j)
    z.sum(), Z.mean(0), np.cumsum(z), np.diff(z), np.trace(Z), np.prod(z), Z.prod(1), sum(z), sum([z, v, z])
    np.trapezoid(z, GRID), np.pad(z, 1), np.where(v > 0, z, 0), np.where(MASK, 1j, v), np.full(2, z[0])
    Z @ Z, Z @ b, X @ z, np.dot(z, z), np.vdot(z, z), np.outer(z, v), np.kron(Z, N), np.convolve(z, z)
    np.einsum("ij,j,i", Z, b, Z[0]), np.polyval(v, z), np.polyval(z, 2.0), P.polynomial.polyval(z, [1, s, t])
    np.linalg.solve(Z, b), np.linalg.solve(N, Z), np.linalg.inv(Z), np.linalg.inv(B + 1j), sl.expm(Z / 3)
    np.linalg.det(Z), np.linalg.slogdet(B + 1j), np.linalg.norm(z)
    np.linalg.norm(Z, 1), np.linalg.norm(Z, axis=0)
    np.sort(z), np.argsort(z), np.argmax(z), z.min(), Z.max(0), np.real_if_close(z * z.conj())
    v.astype(complex), np.array(v, dtype=complex), np.asarray(z), np.zeros_like(z), np.shape(Z), z.size
    complex(s, t), np.complex128(s), complex(z[0], z[1]), cmath.rect(s, t)
    cmath.polar(z[0]), cmath.phase(z[1])
    cmath.exp(z[0]), cmath.log(z[0]), cmath.log(z[0], 3), cmath.log10(z[0]), cmath.sqrt(-s), cmath.tan(z[0])
    cmath.sin(z[0]), cmath.cos(z[0]), cmath.sinh(z[0]), cmath.cosh(z[0]), cmath.tanh(z[0])
    cmath.isfinite(z[0]), cmath.isnan(z[0]), cmath.isinf(z[0])
    r = z[1:]; r *= 1j; z[0] = s; z.imag[1] = t; z, r  |  r = abs(z); r[0] = s; r**2
    r = np.zeros((2, 4), complex); row = r[1]; r[0] = z; r[1][2] = s; r += 1j * v; r[0, 0] = 2j; r, row
    r = np.ones(4, dtype=complex); r -= np.exp(1j * v); r.real[0] = s; r
    z[0] if s > 0.6 else z[1] * t
    """)
]

FOURIER = [
    *(
        f"z = M + 1j * v; f = {module}; {case}"
        for module in ("np.fft", "scipy.fft")
        for case in table("""
        f.fft(v), f.fft(z, 3, 0), f.ifft(z, 7), f.ifft(v, norm="ortho"), f.fft(z, norm="forward"), f.rfft(b)
        f.rfft(M, 6, 0, "ortho"), f.irfft(z), f.irfft(z, 5)
        f.irfft(v, 11, norm="forward"), f.irfft(f.rfft(v))
        f.fft2(T), f.ifft2(z, (2, 5)), f.rfft2(M), f.irfft2(z), f.fftn(T), f.ifftn(T, axes=(0, 2)), f.rfftn(T)
        f.irfftn(T, (3, 5), (1, 2), "ortho"), f.fftshift(z), f.ifftshift(M, 0), f.fftshift(b), f.ifftshift(z)
        """)
    ),
    *(
        f"scipy.fft.dct(M, norm={norm!r}), scipy.fft.idct(M, 2, 5, 0, {norm!r})"
        for norm in (None, "ortho", "forward")
    ),
    "sl.solve_circulant(v, w), sl.solve_circulant(b, M)",
]

# NumPy's own type for eigenvalues changes from point to point, so these ask for one.
EIGENVALUES = table("""
    r = np.linalg.eig(N); r.eigenvalues + 0j, r.eigenvectors + 0j, np.linalg.eigvals(B @ N) + 0j
    r = sl.eig(N); r[0], r[1] + 0j, sl.eigvals(N), np.abs(r[0]).max(), r[1][:, np.argmax(r[0])].real
    r, V = np.linalg.eig(S); (V @ np.diag(np.log(r)) @ np.linalg.inv(V)).real, sp.gammaln(r), np.maximum(r, 3)
""")

SPARSE = [
    f"W = sparse.{kind}(NEIGHBOURS); A = s * W + sparse.eye(4); {case}"
    for kind in ("csr_array", "csc_matrix")
    for case in table("""
    W @ v, M @ W, W.dot(M.T), A @ v, v @ A, A.T @ M.T, A.dot(Y), (A @ W).toarray(), (W @ A @ A).toarray()
    (W - A / t).toarray(), (-A * 2).toarray(), W.multiply(v).toarray()
    A.multiply(W).toarray(), (A * A).toarray()
    A.diagonal(), A.diagonal(1), A.sum(), A.sum(0), A.sum(1), A.trace(), A[1, 1], A[1:, :2].toarray()
    A + np.eye(4), A.tocsc().power(2).toarray(), abs(A).toarray(), sparse.issparse(A), A.shape
    f = scipy.sparse.linalg; f.spsolve(A, v), f.spsolve(W, M.T), f.splu(A).solve(Y), f.factorized(A)(v)
    sparse.kron(A, W).toarray(), sparse.kron(X, A).toarray(), sparse.block_diag([A, W]).toarray()
    sparse.bmat([[A, None], [W, A]]).toarray(), sparse.block_array([[A, W]]).toarray()
    sparse.hstack([A, W]).toarray(), sparse.vstack([W, A]).toarray()
    """)
] + table("""
    sparse.csr_matrix(NEIGHBOURS) * v, (sparse.diags(p) @ NEIGHBOURS).toarray(), sparse.csr_array(M) @ v
    sparse.diags([s, 1.0, t], [-1, 0, 2], shape=(4, 4)).toarray(), sparse.spdiags(M, [0, 1, -1], 4, 4) * Y
    sparse.diags_array([b, v], offsets=[1, 0]).toarray(), sparse.csr_matrix((v, ([0, 1, 0, 2], GROUP))) * b
    sparse.coo_matrix((v, (GROUP, GROUP))) @ b, sparse.coo_array((v, (GROUP, COUNTS)), shape=(3, 9)).toarray()
    sparse.csc_array((v, GROUP, [0, 2, 4])).toarray(), sparse.csc_matrix(M).toarray()
    [each(NEIGHBOURS).multiply(v) @ v for each in (sparse.dia_array, sparse.lil_array, sparse.coo_array)]
    sparse.bsr_array(NEIGHBOURS).multiply(v) @ v, sparse.coo_matrix(NEIGHBOURS).dot(v)
    r = sparse.eye(110) - s * sparse.eye(110, k=55) - t * sparse.eye(110, k=-1) / 9; \
    scipy.sparse.linalg.spsolve(r.tocsc(), np.cos(np.arange(110)))
""")

ALL = [*COMPLEX, *FOURIER, *EIGENVALUES, *BESSEL, *DECOMPOSITIONS, *MATRIX_FUNCTIONS, *BANDED]

REFUSED = {
    "sp.erf(v * 1j).real": "complex value",
    "np.linalg.det(np.eye(6) * s * 1j).real": "more than 5 rows",
    "scipy.fft.dct(v, 1)": "type=1",
    "(s * NEIGHBOURS).max()": "`.max` of a sparse matrix",
    "scipy.sparse.linalg.splu(s * NEIGHBOURS.tocsc()).U.diagonal()": "`.U` of `splu`",
    "np.linalg.qr(M, 'raw')[0]": "mode='raw'",
    "sl.qr(M, pivoting=True)[0]": "pivoting=",
}
