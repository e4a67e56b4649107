"""
What code for Zygote calls in place of `Prelude`'s functions, which write to arrays.

Only `scale_gradient` has a derivative rule.
"""
module ZygotePrelude

include("prelude_plain.jl")

import ChainRulesCore
using ChainRulesCore: @non_differentiable, NoTangent, unthunk
using SparseArrays: sparse
using Zygote: Buffer

for (f, low, high) in (
    (:acos, -1, 1), (:acosh, 1, Inf), (:asin, -1, 1), (:atanh, -1, 1), (:log, 0, Inf), (:log10, 0, Inf),
    (:log1p, -1, Inf), (:log2, 0, Inf), (:sqrt, 0, Inf), (:cos, -floatmax(), floatmax()),
    (:sin, -floatmax(), floatmax()), (:tan, -floatmax(), floatmax()),
)
    @eval $f(a) = Prelude.within(a, $low, $high) ? Base.$f(a) : nan(a)
end

# Zygote broadcasts a function with a dual number for every argument, whole numbers included. These functions
# cannot take that, and Zygote uses their reverse rules if they are wrapped.
struct ByRule{F}
    f::F
end
(wrapped::ByRule)(a, b) = wrapped.f(a, b)
const pow, polygamma = ByRule(power), ByRule(SpecialFunctions.polygamma)
const gammainc, gammaincc = ByRule(Prelude.gammainc), ByRule(Prelude.gammaincc)

"A broadcast whose results stay whole numbers."
on_integers(f, arguments...) = f.(arguments...)

"`a[at...]` for an array that does not depend on x. Zygote would add up its gradient, an array for each read."
entries(a, at...) = a[at...]

# An array that a loop fills is Zygote's own `Buffer`.
unfilled(::Type{T}, dims...) where {T} = Buffer(T[], dims...)
function buffer(::Type{T}, a) where {T}
    copy = unfilled(T, size(a)...)
    copyto!(copy, pack(a))
    return copy
end
pack(a) = a
pack(a::Buffer) = a[everything(a)...]
everything(a) = map(_ -> Colon(), size(a))

"A copy of `a` with `values` at `at`."
replaced(a, values, at...) = vcat(vec(a), flat(values))[sources(size(a), at...)]
flat(a::Real) = a
flat(a) = vec(a)
function sources(dims, at...)
    positions = collect(LinearIndices(dims))
    positions[[positions[at...]...]] = length(positions) .+ (1:length(positions[at...]))
    return positions
end

expand(a::Real, dims...) = fill(a, dims...)
expand(a, dims...) = a[repeats(size(a), dims)]
repeats(given, dims) = Prelude.expand(LinearIndices(given), dims...)

concatenate(::Val{1}, parts...) = vcat(parts...)
concatenate(::Val{2}, parts...) = hcat(parts...)
concatenate(dims::Val, parts...) = cat(parts...; dims)

function scatter_add(values, rows, count)
    totals = membership(rows, count) * reshape(values, length(rows), :)
    return reshape(totals, count, Base.tail(size(values))...)
end
membership(rows, count) = sparse(rows, eachindex(rows), 1.0, count, length(rows))

for f in (:all, :any, :maximum, :minimum, :prod, :sum)
    @eval over(::typeof($f), a, dims) = $f(a; dims)
end
function over(::typeof(norm), a, dims)
    return reshape(map(norm, eachcol(a[column_positions(size(a), dims)])), Prelude.reduced_size(a, dims))
end
column_positions(size, dims) = Prelude.columns(collect(LinearIndices(size)), dims)

function lower_cholesky(a)
    factors = cholesky(Symmetric(a, :L); check = false)
    return issuccess(factors) ? Matrix(factors.L) : nans(size(a), a)
end

for f in (
    column_positions, entries, everything, largest, membership, nan, nans, on_integers, primal, repeats, sources,
    unfilled, Prelude.argsort, Prelude.floor_divide, Prelude.number_type, Prelude.reduced_size,
    Prelude.signum, Prelude.to_bool, Prelude.to_int, Prelude.within,
)
    @eval @non_differentiable $(parentmodule(f)).$(nameof(f))(::Any...)
end
@non_differentiable Prelude.position_of_max(::Any)
@non_differentiable Prelude.position_of_min(::Any)
@non_differentiable over(::typeof(Prelude.position_of_max), ::Any, ::Any)
@non_differentiable over(::typeof(Prelude.position_of_min), ::Any, ::Any)

function ChainRulesCore.rrule(::typeof(Prelude.scale_gradient), v, factor)
    pullback(derivative) = NoTangent(), iszero(factor) ? NoTangent() : factor * unthunk(derivative), NoTangent()
    return Prelude.scale_gradient(v, factor), pullback
end

end
