"SpecialFunctions' Bessel functions, with SciPy's infinities and NaN where it throws."
module Bessel

import SpecialFunctions as SF
using ..Prelude: like, primal

"`f(v, x)`, which is `at_zero` at zero. `beyond` stands for a result that is out of range."
function guarded(f::F, v, x, at_zero, beyond) where {F}
    (0 <= primal(x) < Inf && isfinite(v)) || return like(NaN, v, x)
    iszero(primal(x)) && !isfinite(at_zero) && return like(at_zero, v, x)
    try
        return like(f(v, x), v, x)
    catch error
        error isa SF.AmosException || rethrow()
        return like(primal(x) < 1e4 ? beyond : NaN, v, x)
    end
end

"I and J are real for a negative `x` only if the order is whole."
function on_both_sides(f::F, v, x) where {F}
    whole = isinteger(primal(v))
    at_zero = whole || primal(v) > 0 ? 0.0 : NaN
    primal(x) >= 0 && return guarded(f, v, x, at_zero, NaN)
    return whole ? cospi(primal(v)) * guarded(f, v, -x, at_zero, NaN) : like(NaN, v, x)
end

kve(v, x) = guarded(SF.besselkx, v, x, Inf, Inf)
ive(v, x) = on_both_sides(SF.besselix, v, x)
jv(v, x) = on_both_sides(SF.besselj, v, x)
yv(v, x) = guarded(SF.bessely, v, x, -Inf, -Inf)

end
