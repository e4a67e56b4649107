"The type that holds any number computed from `x`."
number_type(x::AbstractArray) = eltype(x)
number_type(::AbstractArray{<:TrackedReal{V,D}}) where {V,D} = TrackedReal{V,D,Nothing}

"A function of one or two numbers as one instruction, which a tape runs afresh, branches included."
forward(f::F) where {F} = ReverseDiff.@forward(f)

"""
Broadcast `f` as one instruction, which a tape runs afresh.

Dot syntax would reach the same instruction for arrays, but takes a pass per argument if one is a number.
"""
function fused(f::F, arguments::Vararg{Any,N}) where {F,N}
    any(map(ReverseDiff.istracked, arguments)) || return f.(arguments...)
    return ReverseDiff.∇broadcast((duals::Vararg{Any,N}) -> like(f(duals...), first(duals)), arguments...)
end

gate(open, a) = select(open, a, 0.0)

"`select` between two numbers, by an `indicator`, so that a tape chooses afresh."
choose(condition, a, b) = forward(gate)(condition, a) + forward(gate)(1 - condition, b)

function tracked_zeros(like::AbstractArray{<:TrackedReal{V,D}}, dims) where {V,D}
    return ReverseDiff.track(zeros(V, dims), D, ReverseDiff.tape(like))
end

"Tracked numbers as one tracked array, on which an operation is one instruction."
pack(a) = a
pack(a::Array{<:TrackedReal}) = tracked_zeros(a, size(a)) + a

"A tracked array as an array of numbers, for algorithms that work entry by entry."
unpack(a) = a
unpack(a::TrackedArray) = buffer(number_type(a), a)

"A copy of `a` that may be written to."
buffer(::Type{T}, a::AbstractArray) where {T} = copyto!(Array{T}(undef, size(a)), a)

"`move(a)` for a function that only moves or repeats entries. On a tape it is one indexing instruction."
rearrange(move, a) = move(a)
rearrange(move, a::TrackedArray) = a[move(collect(LinearIndices(a)))]
