permute(a, order) = rearrange(entries -> permutedims(entries, order), a)
diagonal(a) = rearrange(diag, a)

expand(a::Real, dims...) = fill(a, dims...)
expand(a, dims...) = rearrange(entries -> (similar(entries, dims) .= entries), a)

flip(a::AbstractVector) = a
flip(a::AbstractArray{<:Any,N}) where {N} = permutedims(a, ntuple(axis -> N + 1 - axis, Val(N)))

"`reshape` in NumPy's order, in which the last index moves fastest."
reshape_rows(a, dims...) = rearrange(entries -> flip(reshape(flip(entries), reverse(dims))), a)

function concatenate(::Val{axis}, parts...) where {axis}
    # ReverseDiff's own methods of `cat` look for a tracked array among the first three parts only.
    any(ReverseDiff.istracked, parts) && return ReverseDiff.track(cat, parts...; dims = axis)
    return axis == 1 ? vcat(parts...) : axis == 2 ? hcat(parts...) : cat(parts...; dims = Val(axis))
end

"Add row `i` of `values` to row `rows[i]` of `count` rows of zeros."
function scatter_add(values, rows, count)
    totals = zeros(number_type(values), count, Base.tail(size(values))...)
    for rest in CartesianIndices(Base.tail(size(values))), (i, row) in enumerate(rows)
        totals[row, rest] += values[i, rest]
    end
    return pack(totals)
end

# Reductions over `dims`, a tuple. They keep those axes, with length 1.

reduced_size(a, dims) = ntuple(axis -> axis in dims ? 1 : size(a, axis), Val(ndims(a)))

"`a` as a matrix, with one column for each result of a reduction."
function columns(a, dims)
    kept = (axis for axis in 1:ndims(a) if !(axis in dims))
    moved = permutedims(a, NTuple{ndims(a),Int}([dims..., kept...]))
    return reshape(moved, :, prod(reduced_size(a, dims)))
end
columns(a::Matrix, (axis,)::Tuple{Int}) = axis == 1 ? a : permutedims(a)

"Reduce with `f`, a function of a vector."
function over(f::F, a, dims) where {F}
    return pack(reshape(map(f, eachcol(columns(unpack(a), dims))), reduced_size(a, dims)))
end

over(::typeof(sum), a, dims) = sum(a; dims)
over(::typeof(sum), a::TrackedArray, dims) = sum!(tracked_zeros(a, reduced_size(a, dims)), a)
over(::typeof(maximum), a::TrackedArray, dims) = extreme(max, a, dims)
over(::typeof(minimum), a::TrackedArray, dims) = extreme(min, a, dims)

function extreme(pick, a, dims)
    at = columns(collect(LinearIndices(a)), dims)
    best = if size(at, 1) <= size(at, 2)
        mapfoldl(row -> a[collect(row)], (left, right) -> pick.(left, right), eachrow(at))
    else
        pack([mapfoldl(i -> a[i], pick, column) for column in eachcol(at)])
    end
    return reshape(best, reduced_size(a, dims))
end

# LogExpFunctions branches on the largest entry, and a tape would keep those branches. On a tape the
# shift comes from `max`, which is replayed.
finite_or_zero(a) = isfinite(a) ? primal(a) : 0.0
shift(a, dims) = broadcast(forward(finite_or_zero), over(maximum, a, dims))
log_sum_exp(a, dims) = broadcast(NaNMath.log, over(sum, exp.(a), dims))

logsumexp(a) = LogExpFunctions.logsumexp(a)
function logsumexp(a::TrackedArray)
    top = forward(finite_or_zero)(foldl(max, a))
    return top + NaNMath.log(sum(broadcast(exp, a .- top)))
end
function over(::typeof(logsumexp), a::TrackedArray, dims)
    top = shift(a, dims)
    return top + log_sum_exp(a .- top, dims)
end

softmax(a; dims) = LogExpFunctions.softmax(a; dims)
function softmax(a::TrackedArray; dims)
    weights = broadcast(exp, a .- shift(a, (dims,)))
    return weights ./ over(sum, weights, (dims,))
end

function log_softmax(a; dims)
    shifted = a .- shift(a, (dims,))
    return shifted .- log_sum_exp(shifted, (dims,))
end

# Positions count from zero, as in NumPy.
position_of_max(a) = argmax(primal(a)) - 1
position_of_min(a) = argmin(primal(a)) - 1
argsort(a; dims) = mapslices(line -> sortperm(line) .- 1, primal(a); dims)
