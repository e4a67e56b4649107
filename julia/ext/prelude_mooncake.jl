"What code for Mooncake calls in place of `Prelude`'s functions. Only `scale_gradient` has a derivative rule."
module MooncakePrelude

include("prelude_plain.jl")

import Mooncake
using Mooncake: CoDual, Dual, MinimalCtx, NoRData

const pow = power

# Base sorts floats by their bits, through which no derivative passes.
sort(a; dims = 1) = a[sorted_positions(a, dims)]
function sorted_positions(a, dims)
    return mapslices(line -> line[sortperm(a[line])], collect(LinearIndices(a)); dims)
end
argsort(a; dims) = ranks(a, dims)
ranks(a, dims) = Prelude.argsort(a; dims)

for constant in (largest, ranks, sorted_positions, Prelude.position_of_max, Prelude.position_of_min)
    @eval Mooncake.@zero_derivative MinimalCtx Tuple{typeof($constant),Vararg}
end

scaled(derivative, factor) = iszero(factor) ? 0.0 : factor * derivative

# The reverse rule's value. Inlined, it would reach forward-over-reverse as a plain `v`, without its factor.
@noinline scale_gradient_again(v, factor) = v

const ScaleGradient = typeof(Prelude.scale_gradient)
const Scaling = Union{ScaleGradient,typeof(scale_gradient_again)}
Mooncake.@is_primitive MinimalCtx Tuple{Scaling,Float64,Float64}

function Mooncake.frule!!(::Dual{<:Scaling}, v::Dual{Float64}, factor::Dual{Float64})
    return Dual(Mooncake.primal(v), scaled(Mooncake.tangent(v), Mooncake.primal(factor)))
end

function Mooncake.rrule!!(::CoDual{ScaleGradient}, v::CoDual{Float64}, given::CoDual{Float64})
    factor = Mooncake.primal(given)
    pullback(derivative) = NoRData(), scaled(derivative, factor), 0.0
    return Mooncake.zero_fcodual(scale_gradient_again(Mooncake.primal(v), factor)), pullback
end

end
