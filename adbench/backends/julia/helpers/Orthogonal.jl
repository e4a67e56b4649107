"QR, least squares and singular values, for numbers that LAPACK does not take."
module Orthogonal

using LinearAlgebra
using ..Prelude: buffer, forward, like, nans, number_type, pack, primal, unpack

function thin_qr(a)
    rows, count = size(a, 1), minimum(size(a))
    T = number_type(a)
    factors = qr!(buffer(T, a))
    return pack(lmul!(factors.Q, Matrix{T}(I, rows, count))), pack(triu!(factors.factors[1:count, :]))
end

"The shortest solution. Singular values below `cutoff` times the largest count as zero."
function least_squares(a, b, cutoff)
    dims = (size(a, 2), size(b)[2:end]...)
    all(isfinite, primal(a)) || return pack(nans(dims, a, b))
    T = promote_type(number_type(a), number_type(b))
    a, b, count = buffer(T, a), buffer(T, b), rank(primal(a); rtol = cutoff)
    count == 0 && return pack(0.0 .* (permutedims(a) * b))
    count == size(a, 2) && return pack(qr(a) \ b)
    columns = qr(a[:, qr(primal(a), ColumnNorm()).p[1:count]])
    q, r = map(unpack, thin_qr(permutedims(columns \ a)))
    return pack(q * (LowerTriangular(permutedims(r)) \ (columns \ b)))
end

pseudo_inverse(a, cutoff) = least_squares(a, Matrix{Float64}(I, size(a, 1), size(a, 1)), cutoff)

"The rotation that makes two columns orthogonal and puts the longer first. None if any would do."
turn(y, x) = abs(primal(y)) + abs(primal(x)) > 1e-14 ? atan(y, x) / 2 : like(0.0, y, x)

"""
One-sided Jacobi rotations of a tall matrix, from LAPACK's vectors for its plain numbers.

Two sweeps from there settle two derivatives. A compiled tape keeps its start, and needs more.
"""
function rotated(a, sweeps)
    start = all(isfinite, primal(a)) ? Matrix(svd(primal(a)).V) : fill(NaN, size(a, 2), size(a, 2))
    w, v = buffer(number_type(a), a * start), buffer(number_type(a), start)
    for _ in 1:sweeps, p in axes(w, 2), q in (p + 1):size(w, 2)
        first, second = inner(w, p, p), inner(w, q, q)
        scale = first + second + floatmin()
        angle = forward(turn)(2 * inner(w, p, q) / scale, (first - second) / scale)
        c, s = cos(angle), sin(angle)
        for m in (w, v), i in axes(m, 1)
            m[i, p], m[i, q] = c * m[i, p] + s * m[i, q], c * m[i, q] - s * m[i, p]
        end
    end
    return w, [sqrt(inner(w, j, j)) for j in axes(w, 2)], v
end

inner(w, p, q) = sum(i -> w[i, p] * w[i, q], axes(w, 1))
tall(a) = size(a, 1) >= size(a, 2) ? a : pack(permutedims(unpack(a)))

singular_values(a, sweeps) = pack(rotated(tall(a), sweeps)[2])

function thin_svd(a, sweeps)
    w, values, v = rotated(tall(a), sweeps)
    u = [w[i, j] / values[j] for i in axes(w, 1), j in axes(w, 2)]
    left, right = size(a, 1) >= size(a, 2) ? (u, v) : (v, u)
    return pack(left), pack(values), pack(permutedims(right))
end

end
