"Roots, found in plain numbers and differentiated implicitly. A search that fails gives NaN."
module Roots

using ..Prelude: primal
import ForwardDiff
using LinearAlgebra: issuccess, lu

slope_at(f::F, z::Real) where {F} = ForwardDiff.derivative(f, z)
slope_at(f::F, z::AbstractVector) where {F} = ForwardDiff.jacobian(f, z)

inverted(slope::Real) = 1 / slope
function inverted(slope::AbstractMatrix)
    factors = all(isfinite, slope) ? lu(slope; check=false) : nothing
    return factors !== nothing && issuccess(factors) ? inv(factors) : NaN * slope
end

plain(f::F, args) where {F} = let values = map(primal, args)
    z -> f(z, values...)
end

"Each Newton step from the root, with its Jacobian held fixed, makes one more derivative right."
function implicit(f::F, root, args) where {F}
    # A failed search must spoil the derivative too, even where the slope is a constant.
    inverse = inverted(slope_at(plain(f, args), root)) * (all(isfinite, root) ? 1.0 : NaN)
    once = root - inverse * f(root, args...)
    return once - inverse * f(once, args...)
end

function bisection(f::F, low, high, rtol, atol) where {F}
    at_low, at_high = f(low), f(high)
    iszero(at_low) && return low
    iszero(at_high) && return high
    sign(at_low) == -sign(at_high) || return NaN
    while true
        middle = (low + high) / 2
        low != middle != high && abs(high - low) > atol + rtol * abs(middle) || return middle
        low, high = sign(f(middle)) == sign(at_low) ? (middle, high) : (low, middle)
    end
end

function newton(f::F, z, rtol, atol) where {F}
    value = f(z)
    for _ in 1:100
        step = -(inverted(slope_at(f, z)) * value)
        all(isfinite, step) || break
        maximum(abs, step) <= atol + rtol * maximum(abs, z) && return z + step
        share, moved = 1.0, f(z + step)
        while !(sum(abs2, moved) <= (1 - 0.2 * share) * sum(abs2, value)) && share > 1e-9
            share /= 2
            moved = f(z + share * step)
        end
        z, value = z + share * step, moved
    end
    return NaN * z
end

root_between(f::F, low, high, args, rtol, atol) where {F} =
    implicit(f, bisection(plain(f, args), primal(low), primal(high), rtol, atol), args)

root_near(f::F, guess, args, rtol, atol) where {F} =
    implicit(f, newton(plain(f, args), primal(guess), rtol, atol), args)

end
