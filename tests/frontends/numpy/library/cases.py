"""Every translation, as a user would call it. See `harness` for the names."""

from tests.frontends.numpy.library import algebra_cases
from tests.frontends.numpy.library.harness import table


def calls(prefix, names, arguments):
    return [f"{prefix}{name}({arguments})" for name in names.split()]


ELEMENTWISE = [
    *calls(
        "np.", "negative positive abs fabs sign square reciprocal conjugate cbrt exp exp2 expm1 sinc", "v"
    ),
    *calls("np.", "sin cos tan arctan sinh cosh tanh arcsinh floor ceil rint trunc fix modf signbit i0", "v"),
    *calls(
        "np.", "deg2rad rad2deg radians degrees real imag real_if_close isreal iscomplex round around", "v"
    ),
    *calls("np.", "sqrt log log1p log2 log10 arcsin arccos arctanh arccosh logical_not", "v"),
    *calls("np.", "isnan isinf isfinite isposinf isneginf nan_to_num", "v + [0, nan, inf, -inf]"),
    *calls(
        "np.", "add subtract multiply divide power float_power remainder fmod floor_divide divmod", "M, v"
    ),
    *calls(
        "np.", "logaddexp logaddexp2 hypot arctan2 copysign maximum minimum fmax fmin", "v + GAPS, w[::-1]"
    ),
    *calls("np.", "less less_equal greater greater_equal equal not_equal", "v.round(), w.round()"),
    *calls("np.", "logical_and logical_or logical_xor bitwise_and bitwise_or bitwise_xor", "v > 0, w > 0"),
    *calls("np.", "add multiply maximum minimum matmul", "v > 0, w > 0"),
    *table("""
    ~(v > 0), (v > 0) * 2, (v > 0) * w, 1 - (v > 0)  |  np.floor((v > 0) + 1), np.sum(v > 0) ** 2
    v**2, v**3, v**-2, p**0.5, v**0, v**1, 2**v, p**Y, v**2.0  |  np.logaddexp(0, v), np.logaddexp(v, 0.0)
    np.isin(np.argsort(v), [0, 1]), np.isin(GROUP, np.argmax(v), invert=True)
    np.heaviside(v.round(), s)  |  np.ldexp(v, GROUP)  |  v.conj(), v.conjugate()
    np.isclose(v, w, atol=1), np.allclose(v, w, 9), np.isclose(v + GAPS, v + GAPS, equal_nan=True)
    np.array_equal(v, v), np.array_equal(v, M)  |  np.nan_to_num(v + [0, nan, inf, -inf], True, 1, 2, 3)
    np.clip(v, -s, t), np.clip(v, None, s), np.clip(Y, w, None), v.clip(0), v.clip(max=0), np.clip(v, min=0)
    np.round(v, 2), (v * 100).round(-1), np.round(np.argsort(v), 1)
    np.where(v > 0, M, s), np.where(MASK, 1, v), np.where(v.round(), 1, 2)
    np.select([v > 1, v > 0], [w, p], default=s)
    np.choose(GROUP, [v, w, s]), (v > 0).astype(int).choose([w, p])
    np.log(v, out=np.zeros(4), where=v > 0)  |  np.divide(v, COUNTS, out=w, where=COUNTS > 0), w
    r = np.zeros(4); np.add(v, w, r); r  |  np.exp(v, out=v), v  |  np.add(v > 0, 1, dtype=float)
    adbench.scale_gradient(v + 1, -2), adbench.stop_gradient([s, v + 1])[0]
    """),
]

REDUCTIONS = [
    *[
        f"np.{name}(T), np.{name}(T, 1), np.{name}(T, axis=-1, keepdims=True), np.{name}(s)"
        for name in [
            "sum",
            "prod",
            "max",
            "min",
            "amax",
            "amin",
            "ptp",
            "mean",
            "var",
            "std",
            "median",
            "argmax",
            "argmin",
            "count_nonzero",
        ]
    ],
    *[
        f"T.{name}(), T.{name}((0, 2)), T.{name}(axis=1, keepdims=True), (T > 0).{name}(0)"
        for name in ["sum", "prod", "max", "min", "mean", "var", "std", "any", "all"]
    ],
    *[
        f"r = M + GAPS * [[1], [0], [1]]; np.{name}(r), np.{name}(r, axis=1), np.{name}(M + GAPS, 1)"
        for name in ["nansum", "nanprod", "nanmax", "nanmin", "nanmean", "nanvar", "nanstd", "nanmedian"]
        + ["nancumsum", "nancumprod", "nanargmax", "nanargmin"]
    ],
    *calls("np.", "nansum nanmax nanmean nanvar nanmedian", "M + GAPS, axis=0, keepdims=True"),
    *calls("np.", "cumsum cumprod cumulative_sum cumulative_prod", "M, axis=1"),
    *calls("np.", "cumulative_sum cumulative_prod", "v, include_initial=True"),
    *calls("M.", "cumsum cumprod argmax argmin argsort", ""),
    *calls("np.", "add.reduce multiply.reduce maximum.reduce logaddexp.reduce hypot.reduce", "M, axis=1"),
    *calls("np.", "add.accumulate minimum.accumulate logaddexp.accumulate subtract.accumulate", "M, axis=1"),
    *[
        f"np.quantile(T, [0.1, 0.5, 1], axis=(0, 2), method={method!r}, keepdims=True)"
        for method in ("linear", "lower", "higher", "nearest", "midpoint")
    ],
    *table("""
    np.any(M > 1, 0), np.all(M > -1, axis=1), np.any(v)
    np.sum(a=v), np.sum(v > 0, dtype=float), np.sum([s, t])
    M.sum(1, where=MASK, initial=2), M.max(1, where=MASK, initial=0), M.mean(1, where=MASK), M.var(where=MASK)
    np.var(M, 1, None, None, 1), np.std(M, ddof=1), np.var(v, mean=s), np.nanstd(v + GAPS, ddof=1)
    np.sum(M, axis=0, out=w), w  |  np.sum(v[:0]), np.prod(v[:0]), np.sum(M, axis=())
    np.average(M, 1, p), np.average(v, weights=p, returned=True), np.average(M, axis=0, returned=True)
    np.percentile(v, 30), np.quantile(Y, s), np.median(v + GAPS)
    np.nanquantile(M + GAPS, [0.2, 0.7], axis=1), np.nanpercentile(v + GAPS, 40)
    np.cov(M), np.cov(M, rowvar=False, bias=True), np.cov(v, w, ddof=2), np.cov(v), np.cov(v, w, rowvar=False)
    np.corrcoef(M), np.corrcoef(v, Y)
    np.subtract.outer(v, b), np.add.outer(Y, M), np.logaddexp.reduce([s, t]), np.add.reduce(M)
    r = np.zeros(3); np.add.at(r, GROUP, v); r  |  np.subtract.at(M, (GROUP, [0, 0, 0, 1]), s); M
    np.add.at(M, GROUP, v); M  |  np.add.reduceat(M, [0, 2, 1], axis=1), np.add.reduceat(v, [0, 3])
    np.bincount(GROUP, v), np.bincount(GROUP, weights=v, minlength=5)
    np.bincount(np.argsort(v) // 2, minlength=2)
    """),
]

STRUCTURE = [
    *calls(
        "np.", "array asarray asanyarray asarray_chkfinite ascontiguousarray copy ravel transpose flip", "M"
    ),
    *calls(
        "np.", "flipud fliplr rot90 diag diagonal diagflat tril triu matrix_transpose unstack squeeze", "M"
    ),
    *calls("np.", "atleast_1d atleast_2d atleast_3d shape ndim size isscalar iterable isrealobj", "v"),
    *calls(
        "np.", "atleast_1d shape isscalar iterable iscomplexobj zeros_like float64 int64 bool_ ravel", "t"
    ),
    *calls("np.", "zeros_like ones_like triu_indices_from tril_indices_from diag_indices_from", "N"),
    *calls("np.", "stack concatenate hstack vstack dstack column_stack", "[v, Y]"),
    *calls("np.", "stack concatenate hstack vstack dstack column_stack", "[v * k for k in range(5)]"),
    *calls("np.", "stack concatenate hstack vstack dstack column_stack", "[M * k for k in range(5)]"),
    *calls("np.", "stack hstack vstack column_stack", "[s, t, 1, s, 2.0]"),
    *calls("M.", "copy ravel flatten transpose tolist diagonal squeeze", ""),
    *table("""
    np.array([[s, 1], [0, t]]), np.array([v, Y]), np.array(s, ndmin=2), np.array(v, dtype=int)
    np.array([s > 0.5])
    np.asfortranarray(M), v.astype(bool), v.astype(float, copy=False), np.astype(v, int), np.int32(t)
    np.empty_like(M).shape, np.full_like(M, s), np.full_like(Y, s, shape=2), np.full((2, 4), v)
    np.full_like(v, 2)
    np.result_type(v, 1) == float
    np.fromiter((s * k for k in range(3)), float), np.fromiter(range(3), int)
    M.item(5), M.item(1, 2), v[:1].item()
    np.reshape(M, (2, -1)), M.reshape(6, 2), M.reshape((4, 3), order="F")
    M.T.reshape(-1), M.T.ravel(), v[::2].ravel(), M.flatten("F"), M.ravel("F")
    T.transpose(1, 0, 2), T.transpose((2, 0, 1)), np.swapaxes(T, 0, -1), T.swapaxes(1, 2), v.transpose(0)
    np.moveaxis(T, [0, 1], [-1, 0]), np.rollaxis(T, 2), np.linalg.matrix_transpose(T), np.flip(T, (0, 2))
    np.expand_dims(M, (0, -1)), np.squeeze(M[:1, None], 1), np.atleast_2d(v, s)[0], np.squeeze(v[:1]) + 0
    np.broadcast_to(v, (2, 4)), np.broadcast_to(s, 3), np.broadcast_arrays(v, b[:, None], 1.0)
    np.split(v, 2), np.split(M, [1, 1, 9], axis=1), np.array_split(v, 3), np.vsplit(M, 3), np.hsplit(M, 2)
    np.dsplit(T, [1])  |  np.lib.stride_tricks.sliding_window_view(v, 2)
    np.diagonal(T, 1, 2, 1), np.linalg.diagonal(T), np.diag(v), np.diag(v, 1), np.diag(v, -2), np.diag(M, -1)
    np.tril(T, 1), np.triu(M, -1), np.triu(v)
    np.concatenate([M, N], axis=-1), np.concatenate([M, v], None), np.concatenate([v, []]), np.concatenate(T)
    np.concatenate([M * k for k in range(4)], 1), np.stack([M] * 4, -1), np.stack([v, w], axis=1)
    np.concatenate([v]), np.hstack([s, v, 1]), np.vstack([M, v]), np.column_stack([M, b]), np.append(v, s)
    np.append(M, [v], axis=0), np.block([[M, N], [v, b]]), np.block([s, v])
    np.r_[s, v, 0:2], np.c_[v, Y], np.c_[M, b]
    np.meshgrid(v, b), np.meshgrid(v, Y, b, indexing="ij", sparse=True)
    np.linspace(s, t, 5), np.linspace(0, v, 3, endpoint=False, retstep=True), np.linspace(v, w, 3, axis=1)
    np.logspace(s, t, 3), np.geomspace(s, t, 4), np.vander(v, 3), np.vander(v, increasing=True)
    v.fill(s); v  |  np.copyto(M, v, where=M > 0); M  |  np.fill_diagonal(M, b); np.fill_diagonal(N, 1); M, N
    r = np.eye(3); np.fill_diagonal(r, s); r  |  np.put(M, [0, 5, -1], [s, t]); v.put(1, s); M, v
    np.putmask(v, v > 0, w); np.place(p, MASK, [s, t]); v, p
    np.put_along_axis(M, np.argmax(M, 1)[:, None], s, 1); M
    np.tile(v, (2, 2)), np.repeat(M, [1, 0, 2], axis=0), v.repeat(2), np.repeat(s, 3), np.roll(M, 1, axis=1)
    np.delete(M, 1, 0), np.insert(v, 0, s), np.insert(Y, [1, 3], [s, t]), np.insert(M, 1, 0, 1)
    np.resize(v, 6)
    np.pad(v, (1, 2)), np.pad(M, 1, constant_values=s), np.pad(v, 2, "edge"), np.pad(v, 2, mode="reflect")
    sl.toeplitz(v), sl.toeplitz(v, b), sl.hankel(v), sl.circulant(b), sl.block_diag(M, s, np.eye(2))
    np.take(M, [1, 5]), M.take(1, axis=1), np.take(v, [5, -6], mode="wrap"), np.take(Y, np.argsort(v))
    np.take_along_axis(M, np.argsort(M, 1), 1), np.take_along_axis(M, GROUP[None], axis=0)
    np.compress(MASK, M, axis=1), v.compress(MASK), np.extract(MASK, v)
    np.sort(M), np.sort(M, axis=0), np.sort(M, None), np.argsort(v, kind="stable"), v[np.argsort(-v)]
    v.sort(); v  |  np.partition(v, 1)[1], np.argpartition(v, 2)[2]
    np.searchsorted(GRID, v), np.searchsorted(np.sort(v), Y, side="right"), GRID.searchsorted(s)
    np.digitize(v, GRID), np.digitize(v, GRID[::-1], right=True), np.digitize(Y, np.sort(v))
    """),
]

PRODUCTS = [
    *[
        f"np.einsum({subscripts!r}, {operands})"
        for subscripts, operands in (
            ("i,i", "v, w"),
            ("ij,j->i", "M, v"),
            ("ij,ik", "M, N"),
            ("ij,ij->i", "M, X"),
            ("ij,ij", "M, X"),
            ("i,j->ji", "v, b"),
            ("ii", "N"),
            ("ii->i", "N"),
            ("ji", "M"),
            ("ijk->kj", "T"),
            ("i,ij,j", "b, M, v"),
            ("ni,ij,nj->n", "M.T, N, M.T"),
            ("bij,bkj->bik", "T, T"),
            ("...ij,...jk->...ik", "B, T"),
            ("...i,i", "T, v"),
            ("abii,j->jba", "B, v"),
            ("ij,ij->j", "M[:1], M"),
            (",i->i", "s, v"),
            ("ij,kl->", "M, N"),
        )
    ],
    *table("""
    v @ w, M @ v, b @ M, N @ M, X @ v, T @ v, b @ T, N @ T, T @ M.T, B @ T, np.linalg.matmul(M, v)
    np.dot(M, v), v.dot(w), X.dot(v), np.dot(s, v), np.dot(N, T), np.dot(T, v), np.dot([s, t], [1, 2])
    np.inner(M, T), np.inner(v, s), np.outer(M, v), np.linalg.outer(v, b), np.vdot(M, X)
    np.tensordot(T, M), np.tensordot(T, N, (1, 0)), np.tensordot(v, b, 0), np.linalg.tensordot(M, v, axes=1)
    np.vecdot(M, v), np.linalg.vecdot(T, T, axis=1), np.matvec(T, v), np.vecmat(b, T)
    np.kron(N, M), np.kron(v, b), np.kron(np.eye(2), v), np.cross(b, N), np.linalg.cross(N, b)
    np.trace(N), M.trace(1), np.trace(T, 0, 1, 2), np.linalg.trace(B), np.linalg.multi_dot([b, N, M, v])
    np.einsum(M, [0, 1], v, [1]), np.einsum(T, [..., 1], [1, ...]), np.einsum("ij,j", M, v, optimize=True)
    r = sparse.csr_matrix(np.triu(X)); r @ v, r.dot(M.T), b @ sparse.coo_array(X)
    """),
]

LINEAR_ALGEBRA = [
    *algebra_cases.ALL,
    *calls("np.linalg.", "cholesky inv det slogdet eigvalsh", "S"),
    *calls("np.linalg.", "cholesky inv det slogdet eigvalsh", "B"),
    *calls("sl.", "cholesky inv det eigvalsh norm", "S"),
    *[
        f"sl.solve(S, b, assume_a={kind!r}), sl.solve(S, M, lower=True, assume_a={kind!r})"
        for kind in ("gen", "sym", "pos", "diagonal", "tridiagonal", "upper triangular", "lower triangular")
    ],
    *[
        f"np.linalg.norm(v, {order}), np.linalg.norm(T, {order}, 1)"
        for order in ["None", "0", "1", "2", "3", "inf", "-inf"]
    ],
    *[
        f"np.linalg.norm(M, {order}), np.linalg.norm(T, {order}, (2, 0), True)"
        for order in ["'fro'", "1", "-1", "2", "inf", "-inf"]
    ],
    *table("""
    np.linalg.cholesky(S, upper=True), sl.cholesky(S, lower=True, check_finite=False)
    np.linalg.slogdet(N).sign
    np.linalg.solve(N, b), np.linalg.solve(N, M), np.linalg.solve(B, b), np.linalg.solve(B, T)
    np.linalg.solve(N, T)
    sl.solve(N, b, transposed=True), sl.solve(X[:, :3], b), sl.solve_toeplitz(v + [9, 0, 0, 0], w)
    sl.solve_triangular(S, b), sl.solve_triangular(S, M, lower=True), sl.solve_triangular(S, b, "T", True)
    sl.solve_triangular(S, b, trans=1, unit_diagonal=True)
    sl.cho_solve(sl.cho_factor(S), b), sl.cho_solve(sl.cho_factor(S, lower=True), M)
    np.diag(sl.cho_factor(S)[0])
    r = np.linalg.eigh(S); r.eigenvalues, r.eigenvectors**2  |  r = np.linalg.eigh(B, "U"); r[0], r[1] ** 2
    r = sl.eigh(S, lower=False); r[0], r[1] ** 2, sl.eigh(S, eigvals_only=True, subset_by_index=[1, 2])
    np.linalg.lstsq(X.T, v), np.linalg.lstsq(X, N, rcond=None), sl.lstsq(X.T, M.T)[:2], sl.lstsq(X.T, v)[:2]
    sl.solve_discrete_lyapunov(N / 9, S)
    np.polyfit(GRID, v, 2), np.polyfit(GRID, M.T, 1, w=GROUP + 1), P.polynomial.polyfit(GRID, v, 2)
    np.linalg.matrix_power(N, 5), np.linalg.matrix_power(N, -1), np.linalg.matrix_power(N, 0)
    np.linalg.norm(T), np.linalg.vector_norm(T, axis=(0, 1), ord=1), np.linalg.matrix_norm(T)
    np.linalg.norm([s, t])
    """),
]

SPECIAL = [
    *calls(
        "sp.", "expit log_expit softplus gamma gammaln loggamma gammasgn rgamma digamma erf erfc erfcx", "v"
    ),
    *calls("sp.", "ndtr log_ndtr i0 i1 i0e i1e expm1 cbrt exp2 exp10 exprel entr factorial", "v"),
    *calls("sp.", "logit erfinv erfcinv ndtri log1p", "u"),
    *calls(
        "sp.",
        "xlogy xlog1py beta betaln gammainc gammaincc poch binom comb chdtr chdtrc pdtr pdtrc",
        "p, t * u",
    ),
    *calls("sp.", "rel_entr kl_div huber pseudo_huber", "v, w"),
    *calls("sp.", "betainc betaincc gdtr gdtrc", "p, t, u"),
    *calls("sp.", "boxcox boxcox1p inv_boxcox inv_boxcox1p", "p, u * MASK"),
    *calls("sp.", "logsumexp softmax log_softmax", "T"),
    *calls("sp.", "logsumexp softmax log_softmax", "T, axis=1"),
    *calls("sp.", "logsumexp softmax log_softmax", "T, axis=(0, 2)"),
    *table("""
    sp.logsumexp(M, 1, p, True), sp.logsumexp([s, t]), sp.logsumexp(s)
    sp.logsumexp(v + [0, 900, 0, 0], b=MASK)
    sp.logsumexp(M, axis=0, b=w, return_sign=True), sp.logsumexp(v - inf, b=p)
    sp.polygamma(0, p), sp.polygamma(2, p), sp.zeta(2, p), sp.multigammaln(p + 1, 3), sp.stdtr(t, v * MASK)
    sp.kv(0.5, p), sp.kv(2.5, p), sp.kve(-1.5, p), sp.cosm1(v)
    sp.iv(0, v), sp.ive(1, v), sp.beta(v, w), sp.binom(v, 2)
    """),
]

NUMERICS = [
    *[
        f"{name}(v, b, {mode!r}), {name}(b[:2], w, {mode!r}), {name}(M.ravel(), X.ravel()[:6], {mode!r})"
        for name in ("np.convolve", "np.correlate", "signal.convolve", "signal.fftconvolve")
        for mode in ("full", "same", "valid")
    ],
    *[
        f"P.{module}.{prefix}val(Y, v), P.{module}.{prefix}val(s, M), P.{module}.{prefix}vander(v, 3), "
        f"P.{kind}(v, domain=[0, 3])(Y), P.{kind}([1, 2, 3])(v)"
        for module, prefix, kind in (
            ("polynomial", "poly", "Polynomial"),
            ("chebyshev", "cheb", "Chebyshev"),
            ("legendre", "leg", "Legendre"),
            ("laguerre", "lag", "Laguerre"),
            ("hermite", "herm", "Hermite"),
            ("hermite_e", "herme", "HermiteE"),
        )
    ],
    *[
        f"distance.cdist(M, X, {metric!r}), distance.pdist(M, {metric!r}), distance.{metric}(v, w)"
        for metric in [
            "euclidean",
            "sqeuclidean",
            "cityblock",
            "chebyshev",
            "minkowski",
            "cosine",
            "correlation",
        ]
    ],
    *table("""
    np.diff(v), np.diff(M, 2), np.diff(M, axis=0, prepend=s), np.diff(v, append=[1, 2]), np.diff(v > 0)
    np.ediff1d(M, to_begin=s)  |  np.gradient(v), np.gradient(M, s), np.gradient(M, GRID, axis=1)
    np.trapezoid(M), np.trapezoid(M, v), np.trapezoid(M, b, axis=0), integrate.trapezoid(v, dx=s)
    integrate.cumulative_trapezoid(M, GRID, initial=0), integrate.simpson(M, x=GRID)
    integrate.simpson(b, dx=s)
    np.interp(Y, GRID, v), np.interp(v, GRID, Y), np.interp(Y, np.sort(v), w, left=s, right=0)
    np.interp(s, GRID, v)
    np.piecewise(v, [v < 0, v > 1], [lambda z: z**2, 3.0, np.exp])
    np.vectorize(lambda z, k: z if z > k else -z * k)(M, v), np.vectorize(lambda y: y * s)(Y)
    np.piecewise(Y, [Y < 0], [lambda z: s * z, 0]), np.piecewise(Y, Y < 0, [np.exp])
    np.piecewise(s, s > 0.5, [2, np.log])
    np.vectorize(math.erf)(v), np.vectorize(abs, otypes=[float])(COUNTS)
    np.apply_along_axis(lambda r: r.max() * s, 0, X), np.apply_along_axis(np.cumsum, 1, T)
    np.polyval(v, Y), np.polyval([1, 2, 3], v), np.polyval([s], Y), np.poly1d(v)(Y), np.poly1d([1, 2])(v)
    np.polyder(v), np.polyadd(v, b), np.polysub(b, v), np.polymul(v, b), P.polynomial.polymul(v, b)
    distance.squareform(distance.pdist(M)), distance.cdist(M, M), distance.cdist(M, X, "minkowski", p=t, w=p)
    distance.cdist(X, X, "seuclidean", V=p), distance.seuclidean(v, w, p), distance.mahalanobis(b, N[0], S)
    signal.lfilter([1], [1, -s], Y), signal.lfilter(b, [t], v)
    signal.lfilter([1, s], [2, s, -0.2], M.ravel())
    signal.lfilter(b, [1, -s], v, zi=[s, t]), signal.lfilter([t], [1, -s, 0.1], Y, zi=[s, 1])
    interpolate.CubicSpline(GRID, v, bc_type="natural")(Y, 1), interpolate.BSpline(np.arange(7.0), v, 2)(2.5)
    interpolate.interp1d(GRID, v, bounds_error=False, fill_value=3)(X)
    interpolate.make_interp_spline(x=GRID, y=v, k=2)(Y)
    stats.zscore(M), stats.zscore(v, ddof=1), stats.entropy(p), stats.entropy(p, u, base=2)
    """),
]

PYTHON = [
    *calls(
        "math.",
        "exp expm1 exp2 log log1p log2 log10 sqrt cbrt sin cos tan asin acos atan sinh cosh tanh",
        "s",
    ),
    *calls("math.", "asinh atanh erf erfc gamma lgamma fabs degrees radians isnan isinf isfinite modf", "s"),
    *calls("math.", "floor ceil trunc", "v[0]"),
    *calls("math.", "pow atan2 hypot copysign fmod log isclose", "t, s"),
    *calls("", "sum min max any all sorted abs math.fsum math.prod", "v"),
    *calls("", "sum min max sorted math.fsum math.prod", "[s, 1, t]"),
    *calls("", "sum min max sorted math.fsum math.prod", "[s * y for y in X.ravel()]"),
    *calls("", "sum min max sorted math.fsum math.prod", "s * y for y in Y"),
    *calls("", "sum min max sorted any all math.fsum math.prod", "y for y in COUNTS"),
    *table("""
    math.acosh(t), math.hypot(s, t, 1), math.dist(v, Y), math.ldexp(s, 2)
    float(s), int(v[0]), bool(s > 0.5), round(t), round(t, 1), pow(s, 2), divmod(t, s), float(s > 0.5)
    sum(M), sum([v, s, 1]), sum([1, 2, s], 3), sum(v, start=s), sum([v]), sum([[s], [t]], [])
    sum(z > 0 for z in v)
    max(s, 0.5), min(s, t, 0.6), max([], default=s), max(v, key=abs), min(range(4), key=lambda k: v[k])
    any(z > 1 for z in v), all([s > 0.5, True]), any([s > 2, 1]), sorted(v, reverse=True)
    max(s, s * nan), max(s * nan, s), min(2, s * nan), max(v + GAPS), min(v[1:] + GAPS[1:]), max(s, nan)
    isinstance(s, float), isinstance(v, np.ndarray), isinstance(s, np.ndarray), isinstance([s], list)
    """),
]

_SERIES = "r = FRAME.gaps * v; "
_TABLE = "r = FRAME[['y', 'z', 'gaps']] * b; "
_SUMMARIES = "sum prod mean median max min var std cumsum cumprod count"
PANDAS = [
    *calls(_SERIES + "r.", _SUMMARIES + " abs round isna notna diff dropna copy tolist to_list to_numpy", ""),
    *calls(_SERIES + "r.", "head tail shift repeat", "2"),
    *calls(_SERIES + "np.", "sum mean std var max cumsum exp argmax median diff flip isnan", "r"),
    *calls(_TABLE + "r.", _SUMMARIES, ""),
    *calls(_TABLE + "r.", _SUMMARIES, "axis=1"),
    *calls(_SERIES + "r.groupby(FRAME.g).", "sum mean var std max min prod median cumsum", ""),
    *calls(
        "FRAME.y.", "add sub subtract mul multiply div divide truediv pow radd rsub rmul rdiv rpow dot", "v"
    ),
    *calls("FRAME[['y', 'z']].", "add sub mul div truediv pow radd rsub rmul rdiv rpow", "v, axis=0"),
    *table("""
    FRAME.y - s, s - FRAME.y, v * FRAME.y, FRAME.y > s, np.logaddexp(FRAME.y, v), (FRAME.y * s) ** 2
    -(FRAME.y * s)
    FRAME.y * s + FRAME.z[::-1], FRAME.y[1:] * s - FRAME.z[:-1] * t, (FRAME.y[1:] * s - FRAME.z[:-1]).sum()
    FRAME[["y", "z"]] @ b[:2], FRAME[["y", "gaps"]].dot(M[:2]), v @ FRAME[["y", "z"]]
    (FRAME.y * s) @ FRAME.z[::-1]
    FRAME[["y", "z"]] @ pd.Series(b[:2], ["z", "y"]), FRAME[["y", "z"]] * pd.Series({"z": s, "y": t})
    r = FRAME.y * s; r.values, r.iloc[1], r.iloc[1:], r.loc[20], r[[40, 10]], r[FRAME.z > 0], r.iloc[[2, 0]]
    r = FRAME.y * s; list(r)
    r = FRAME.y * s; r.sort_index(), r.reset_index(drop=True), r.reindex([20, 5]), r.shift(1, fill_value=t)
    r = FRAME.y * s; r.where(r > 0, t), r.mask(FRAME.z > 0), r.clip(0, 1), np.clip(r, 0, None)
    r = FRAME.y * s; r.astype(float)
    r = FRAME[["y", "z"]] * s; r.y, r["z"], r.T, r.iloc[1:, 0], r.loc[20], np.sum(r.values)
    r = FRAME[["y", "z"]] * s; np.mean(r, axis=0)
    r = FRAME.gaps * v; r.fillna(s), r.sum(skipna=False), r.std(ddof=0), r.groupby(FRAME.g).transform("mean")
    r = FRAME.y * s; r += v; r.apply(np.exp), (r > 0).any(), (r > 0).all(), (r > 0).sum()
    r = FRAME.y * s; r += v; isinstance(r, pd.Series)
    np.log(FRAME.y * s).sum(), np.log(FRAME.y * s).mean(), sum(FRAME.y * s), abs(FRAME.y * s)
    max(FRAME.y * s)
    FRAME.gaps.fillna(s), FRAME.y.where(FRAME.z > 0, v), FRAME.y.clip(s), FRAME.y.mask(v > 0, 1.0)
    r = FRAME.assign(m=s * FRAME.z, e=lambda d: d.y - d["m"]); r.e, r[["m", "y"]], r[r.z > 0].e
    r = FRAME.assign(m=s * FRAME.z, e=lambda d: d.y - d["m"]); r.groupby("g").e.sum()
    r = FRAME.assign(m=lambda d: d.z * s); r["k"] = v; r.groupby(["g", "z"])["k"].mean()
    r = FRAME.assign(m=lambda d: d.z * s); r["k"] = v; FRAME.assign(k=1.0).k * s
    pd.DataFrame({"g": FRAME.g, "e": FRAME.y * s, "k": v}).groupby("g")["e"].sum()
    r = (FRAME.gaps * v).rolling(2); r.sum(), r.mean(), r.var(), r.std(ddof=0)
    pd.concat([FRAME.y * s, FRAME.z[:2]], axis=1), pd.concat({"a": FRAME.y * s, "b": FRAME.gaps}).sum()
    r = FRAME.y * s; r.apply(math.exp), r.map(lambda z: z if z > 0 else t), r.gt(0), r.between(0, 1)
    r = (FRAME.y * s).groupby(FRAME.g); r.apply(lambda z: np.exp(z).sum()), r.agg("sum"), [z for _, z in r]
    r = FRAME.gaps * s; r**0, 1**r, np.fmax(r, 0), (r > 0) & (FRAME.z > 0), ~(r > 0), np.isnan(r)
    k = pd.DataFrame({"g": list("ab"), "m": b[:2]}); FRAME.merge(k, on="g").m, pd.merge(k, k.g).m
    k = pd.DataFrame({"z": [-3.0, 0.0], "m": b[:2]}); pd.merge_asof(FRAME, k).m, FRAME.join(k.m).m
    FRAME.query("y > 0").y * s, FRAME.eval("y + z") * s, FRAME.y.apply(lambda z: z * s)
    np.require(M.T, float, "C"), np.require(v), np.array(v, copy=np._CopyMode.IF_NEEDED)
    FRAME.y.pipe(np.add, s)
    FRAME.apply(lambda row: row.y * s, axis=1), FRAME.loc[v > 0, "y"].sum(), M.flat[1:3], M.view()
    r = FRAME.groupby("g").y; f = lambda z: z.sum() * s; r.apply(f), r.agg(f), r.transform(f)
    r = FRAME.groupby("g")[["y"]]; f = lambda z: z.sum() * s; r.apply(f), r.agg(f), r.transform(f)
    r = (FRAME.gaps * v).rolling(3, min_periods=1, center=True); r.sum(), r.mean(), r.var(), r.std()
    r = (FRAME.gaps * v).expanding(); r.sum(), r.mean(), r.var(), r.std(ddof=0)
    r = FRAME.y * t; r.ewm(alpha=s).mean(), FRAME.y.ewm(span=t, adjust=False).mean(), r.shift().ewm(t).mean()
    r = FRAME.y * t; r.ewm(halflife=2).mean(), r.rolling(2, center=True).mean()
    r = FRAME.gaps * v; r.cummax(), r.cummin(), r.quantile(0.3), r.quantile([0.2, 0.9])
    r = FRAME.gaps * s; r.corr(FRAME.z), r.cov(FRAME.z[1:]), FRAME.y.corr(r * r), FRAME.y.cov(r, ddof=0)
    r = FRAME.gaps * v; r.sort_values().values, r.sort_values(ascending=False, ignore_index=True)
    r = FRAME.y * s; r.nlargest(2).sum(), r.nsmallest(3).diff().iloc[-1], r.add(FRAME.gaps[:2], fill_value=t)
    r = FRAME[["y", "z"]] * s; r[r > 0], r.diff(axis=1)
    FRAME.g.map({"a": s, "b": t}), FRAME.g.map(pd.Series(b, list("cab"))), b[pd.Series(GROUP)]
    pd.Series(v), pd.Series(s, index=[1, 2]), pd.DataFrame(M, columns=list("abcd"))
    pd.DataFrame({"a": v, "y": FRAME.y})
    stats.norm.logpdf(FRAME.y, FRAME.z[::-1] * s), stats.norm(FRAME.y * s).cdf(FRAME.z)
    np.where(FRAME.y > s, v, 0)
    """),
]

MULTIVARIATE = table("""
    stats.multivariate_normal.logpdf(M.T, b, S), stats.multivariate_normal.pdf(N[0], mean=b, cov=S)
    stats.multivariate_normal.logpdf(v, w, p), stats.multivariate_normal.logpdf(v, cov=s)
    stats.multivariate_normal.logpdf(M, v, t)
    stats.multivariate_normal.logpdf(T.mT, cov=S)
    stats.multivariate_normal.logpdf(X[:1, :3], b, S, allow_singular=True)
    stats.multivariate_normal(b, S).logpdf(X.T), stats.multivariate_normal(Y, np.eye(4) + 1).logpdf(M)
    stats.multivariate_normal(Y).pdf(v), stats.multivariate_normal.logpdf(s, t, 2.0)
    stats.multivariate_normal.logpdf(X.T, cov=stats.Covariance.from_cholesky(np.linalg.cholesky(S)))
    stats.multivariate_normal.logpdf(X.T, cov=stats.Covariance.from_precision(B[0, 0]))
    stats.multivariate_normal.logpdf(X, cov=stats.Covariance.from_diagonal(p))
    stats.multivariate_t.logpdf(M.T, b, S, df=t), stats.multivariate_t(b, S, 4).pdf(N[0])
    stats.multivariate_t.pdf(v, Y)
    stats.multivariate_t(Y, df=3).logpdf(v), stats.multivariate_t(Y, df=3).pdf(v)
    r = u / u.sum(); stats.dirichlet.logpdf(r, p), stats.dirichlet.pdf(r[:3], p)
    r = u / u.sum(); stats.dirichlet(p).logpdf([0.25] * 4)
    r = sp.softmax(M, 0); stats.dirichlet([1, 2, 3]).logpdf(r), stats.dirichlet([1, 2, 3]).pdf(r)
    r = u / u.sum(); stats.multinomial.logpmf(COUNTS, 11, r)
    r = u / u.sum(); stats.multinomial(11, r).pmf([COUNTS, COUNTS + 1])
    stats.multinomial.pmf(COUNTS, 11, sp.softmax(M, 1)), stats.multinomial.logpmf(COUNTS, 11, v)
    r = np.array([2, 1]) + (s > 0.5); stats.multinomial(5, [0.3, 0.7]).logpmf(r)
    r = np.array([2, 1]) + (s > 0.5); stats.multinomial(5, [0.3, 0.7]).pmf(r)
    stats.dirichlet_multinomial.logpmf(COUNTS, p, 11), stats.dirichlet_multinomial(p, 11).pmf(COUNTS)
    r = np.array([2, 1]) + (s > 0); d = stats.dirichlet_multinomial([1, 2], 5); d.logpmf(r), d.pmf(r)
    stats.wishart.logpdf(B[0, 0], t + 2, B[1, 1]), stats.wishart(4, np.eye(3)).logpdf(B[0].T)
    stats.wishart(4, s).pdf(p)
    stats.invwishart.logpdf(B[0, 0], t + 2, B[1, 1]), stats.invwishart(4, np.eye(3)).logpdf(B[0, 1])
    stats.invwishart(4, s).pdf(t), stats.invwishart(4, 2.0).pdf(t), stats.wishart(4, 2.0).pdf(t)
    stats.norm(s, t).logpdf(Y), stats.norm(scale=t).cdf(v), stats.t.freeze(t, s).logsf(Y)
    stats.gamma(a=t).pdf(x=p)
    r = stats.norm(1, 2); r.logpdf(v), r.pdf(v), r.cdf(v), r.sf(v), r.logcdf(v), r.logsf(v), r.ppf(u)
    r = stats.norm(1, 2); r.isf(u)
    r = stats.poisson(2); k = np.round(p); r.logpmf(k), r.pmf(k), stats.poisson(t).logpmf(COUNTS)
    r = stats.poisson(t); r.cdf(COUNTS), r.sf(COUNTS), r.logcdf(COUNTS), r.logsf(COUNTS)
    r = stats.betabinom([4, 5, 0, 9], s, p); r.cdf(COUNTS), r.sf(COUNTS), r.logcdf(COUNTS), r.logsf(COUNTS)
    stats.t.logpdf(v, inf), stats.norm.logpdf(x=v, loc=s), stats.bernoulli.logpmf(MASK, u)
    stats.uniform.ppf(u), stats.multivariate_normal(b).entropy(), stats.gamma.nnlf([t, -s, t], p)
    stats.f.cdf(p, t, 3), stats.f.sf(p, t, s), stats.powerlaw.sf(u, t), stats.truncnorm.support(-s, inf, t, s)
    stats.crystalball.logpdf(v, t, t + 1), stats.triang.pdf(v, s, -t, 2 * t)
    stats.entropy(p, [1, 2, 3, 4] + M**2, axis=-1), stats.binom.sf(COUNTS, [0, 5, 0, 9], u)
    stats.boxcox_llf(s, p), stats.boxcox_llf(-t, M**2), stats.yeojohnson_llf(t, Y), stats.yeojohnson(v, s)
    r = stats.Normal(mu=s, sigma=t); r.logpdf(v), r.pdf(Y), r.cdf(v), r.ccdf(v), r.logcdf(v), r.logccdf(Y)
    stats.poisson_binom.logpmf(2, u), stats.cosine.cdf(v), stats.dpareto_lognorm.logsf(p, s, t, 1, 2)
    sp.log_wright_bessel(s, 0, p * [1, 1e-3, 1e2, 1e5])
    sp.log_wright_bessel([0, 3, 0.1, 1], [1, 0, 90, 4], p * 50)
    sp.wright_bessel(t, s, p), stats.ncf.logpdf(p, t, 9, [0, 1, 50, 300] * u)
    np.common_type(v) is np.float64
    stats.truncate(stats.Normal(mu=s, sigma=t), [-inf, 0, 9, -1], [0, inf, 12, 1]).logpdf(v + [-5, 5, 10, 0])
    r = stats.gaussian_kde(X[:2], s); r.logpdf(M[:2]), r.pdf(b[:2]), stats.gaussian_kde(Y).logpdf(v)
    stats.norm(v[v > 0], s).logpdf(Y[v > 0]).sum(), stats.gamma(t, scale=s).mean(), stats.norm(s, t).entropy()
    stats.t.logpdf(v, [3, inf, 5, inf], s, t), stats.t.logcdf(v, [3, inf, 5, inf] * p)
    stats.multivariate_t.logpdf(M.T, b, S, inf * t)
    stats.multivariate_t(b, M[:, :2] @ M[:, :2].T, t, allow_singular=True).logpdf(X.T)
    r = M[:, :2]; stats.multivariate_normal.logpdf([r @ v[:2], b], None, r @ r.T, allow_singular=True)
    stats.multivariate_normal.logpdf([v * MASK, v], 0 * Y, p * MASK, allow_singular=True)
    stats.multivariate_normal(cov=np.ones((2, 2)), allow_singular=True).logpdf([[s, s], [s, t]])
    stats.multivariate_normal.logpdf([[s, 0], [s, t]], cov=stats.Covariance.from_diagonal([2, 0]))
    stats.entropy(M**2, p), stats.entropy(p * MASK, u[:, None], axis=1), stats.entropy(p, u * MASK)
    stats.skew(v), stats.kurtosis(M, axis=1), stats.gmean(p), stats.sem(v), stats.trim_mean(v, 0.25)
    stats.gamma.ppf(u, t), stats.gamma.isf([0, 1e-9, 0.5, 1], s), stats.chi2.isf(u, t), sp.chdtri(t, u)
    stats.t.ppf([1e-7, 0.5, 0.9, 2], t), stats.beta.ppf(u, s, t), sp.betaincinv(t, s, 0.3)
    stats.f.ppf(s, t, 3)
    stats.nct.logpdf(v, [0.2, 2, 9, 500] * p, w), stats.pearsonr(v, Y)[0], v.flags.writeable, M.T.flags["C"]
    r = stats.Binomial(n=7, p=s); r.logpmf(COUNTS), r.pmf(COUNTS + 1)
    r = stats.Uniform(a=-s, b=t); r.logpdf(v), r.cdf(v), (t * stats.Normal() + s).logpdf(Y)
    stats.norm.cdf([-inf, 0, inf, nan], v, p), stats.gamma.logsf([-inf, 0, inf, nan], p, scale=t)
    stats.truncnorm.logpdf(v, -s, inf), stats.truncnorm.logcdf(v, -inf, t)
    stats.truncnorm.logpdf(p + 40, 40, 45 + s)
    stats.genextreme.logpdf(v, s * MASK), stats.genpareto.logsf(p, -s * MASK)
    stats.binom.cdf(COUNTS, [0, 5, 0, 9], u)
""")

# These give arrays, whose sharing of memory with their arguments is checked too.
NUMPY = [*ELEMENTWISE, *REDUCTIONS, *STRUCTURE, *PRODUCTS, *LINEAR_ALGEBRA, *SPECIAL, *NUMERICS, *PYTHON]
OTHERS = [*algebra_cases.SPARSE, *PANDAS, *MULTIVARIATE]

# Each with words that its refusal must hold.
REFUSED = {
    **algebra_cases.REFUSED,
    "np.nonzero(v > 0)": "mask",
    "(v > 0).nonzero()": "mask",
    "np.flatnonzero(v > 0)": "mask",
    "np.argwhere(v > 0)": "mask",
    "np.where(v > 0)": "mask",
    "np.float32(s)": "float32",
    "np.sum(v, dtype=int)": "dtype=int64",
    "np.cov(M, aweights=GROUP + 1)": "aweights=",
    "np.gradient(v, edge_order=2)": "edge_order=",
    "np.pad(v, 1, 'mean')": "mode='mean'",
    "np.quantile(v, 0.3, method='hazen')": "method='hazen'",
    "np.argsort(v) & 1": "bitwise",
    "np.repeat(Y, np.argsort(v))": "repeat",
    "np.maximum.at(v, GROUP, w); v": "maximum.at",
    "sp.factorial(np.argsort(v)[0], exact=True)": "exact=",
    "distance.pdist(M, 'canberra')": "canberra",
    "stats.kstwo.logpdf(u, 3)": "`scipy.stats.kstwo.logpdf` is in the way",
    "stats.poisson.ppf(u, 2)": "poisson.ppf",
    "stats.poisson.isf(u, 2)": "poisson.isf",
    "stats.poisson(s).median()": "`scipy.stats.poisson.median` is in the way",
    "stats.zscore(v, nan_policy='omit')": "nan_policy=",
    "adbench.scale_gradient(v, s)": "factor",
    "FRAME.y.groupby(v > 0).sum()": "grouping",
    "FRAME.groupby(FRAME.y * s).y.sum()": "grouping",
    "(FRAME.y * s).rank()": "Series.rank",
    "(FRAME.y * s).sum(min_count=1)": "min_count=",
    "FRAME.y.add(v, fill_value=0)": "fill_value=",
    "r = FRAME.y * s; r[r > 0].cumsum()": "mask",
    "(FRAME.y * s).groupby(FRAME.g).skew()": "groupby",
    "FRAME.y.ewm(alpha=s).std()": "ewm",
    "FRAME[['y']].ewm(alpha=s).mean()": "ewm",
    "(FRAME.y * s).sort_values() - FRAME.z": "Sorting",
    "(FRAME.y * s).corr(FRAME.z, 'kendall')": "`corr` with these arguments",
}
