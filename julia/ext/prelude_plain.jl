# For libraries that differentiate code on plain floats. They cannot follow a `try`, or NaNMath's calls to C.

using LinearAlgebra
import LogExpFunctions, SpecialFunctions
import ..Prelude
using ..Prelude: nan, nans, primal

lgamma(a) = SpecialFunctions.logabsgamma(a)[1]
function betaln(a, b)
    primal(a) > 0 && primal(b) > 0 && return SpecialFunctions.logbeta(a, b)
    return lgamma(a) + lgamma(b) - lgamma(a + b)
end

power(a, b) = primal(a) < 0 && !isinteger(primal(b)) ? nan(a, b) : a^b

# A singular matrix throws, which makes the whole result NaN.
inverse(a) = all(isfinite, a) ? inv(a) : nans(size(a), a)
solve(a, b) = all(isfinite, a) ? a \ b : nans(size(b), a, b)

over(f::F, a, dims) where {F} = Prelude.over(f, a, dims)
over(::typeof(Prelude.logsumexp), a, dims) = LogExpFunctions.logsumexp(a; dims)

function log_softmax(a; dims)
    shifted = a .- largest(a, dims)
    return shifted .- LogExpFunctions.logsumexp(shifted; dims)
end
largest(a, dims) = Prelude.finite_or_zero.(maximum(a; dims))
