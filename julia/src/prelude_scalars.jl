"The plain number or array under any dual or tracked one."
primal(a::Real) = a
primal(a::Dual) = primal(ForwardDiff.value(a))
primal(a::Union{TrackedReal,TrackedArray}) = primal(ReverseDiff.value(a))
primal(a::AbstractArray) = map(primal, a)
primal(a::AbstractArray{<:Union{AbstractFloat,Integer}}) = a

"`value` in the type of `numbers`. ReverseDiff needs a dual number from a function that it gave several."
like(value, numbers...) = convert(promote_type(map(typeof, numbers)...), value)

"`ifelse` with one result type. A condition may be a number, as an `indicator` gives."
select(condition, a, b) = ifelse(!iszero(primal(condition)), promote(a, b)...)

"`indicator(<)(a, b)` is 1.0 or 0.0. A tape can replay a number, but keeps a `Bool` as it was recorded."
indicator(test::F) where {F} = (numbers...) -> like(test(map(primal, numbers)...), numbers...)

"`v`, differentiated at every order as `v0 + factor * (v - v0)` with `v0` held."
scale_gradient(v::Real, factor) = v
function scale_gradient(v::Dual{Tag}, factor) where {Tag}
    partials = iszero(factor) ? zero(ForwardDiff.partials(v)) : factor * ForwardDiff.partials(v)
    return Dual{Tag}(scale_gradient(ForwardDiff.value(v), factor), partials)
end
scale_gradient(v::TrackedReal, factor) = forward(scale_gradient)(v, factor)
scale_gradient(v::TrackedArray, factor) = broadcast(forward(scale_gradient), v, factor)
scale_gradient(v::AbstractArray, factor) = scale_gradient.(v, factor)

nan(numbers...) = like(NaN, numbers...)
within(a, low, high) = low <= primal(a) <= high

signum(a) = sign(primal(a))
floor_divide(a, b) = like(fld(primal(a), primal(b)), a, b)
to_int(a) = unsafe_trunc(Int, primal(a))
to_bool(a) = !iszero(primal(a))

log_expit(a) = -LogExpFunctions.log1pexp(-a)
logit(p) = within(p, 0, 1) ? LogExpFunctions.logit(p) : nan(p)
xlogy(a, b) = primal(b) < 0 ? select(a, nan(a, b), 0.0) : LogExpFunctions.xlogy(a, b)
xlog1py(a, b) = primal(b) < -1 ? select(a, nan(a, b), 0.0) : LogExpFunctions.xlog1py(a, b)

gamma(a) = primal(a) < 0 && (isinteger(primal(a)) || isinf(a)) ? nan(a) : SpecialFunctions.gamma(a)
function betaln(a, b)
    primal(a) > 0 && primal(b) > 0 && return SpecialFunctions.logbeta(a, b)
    return NaNMath.lgamma(a) + NaNMath.lgamma(b) - NaNMath.lgamma(a + b)
end

erfinv(a) = within(a, -1, 1) ? SpecialFunctions.erfinv(a) : nan(a)
ndtr(z) = SpecialFunctions.erfc(-z / sqrt(2)) / 2
ndtri(p) = within(p, 0, 1) ? -sqrt(2) * SpecialFunctions.erfcinv(2p) : nan(p)
function log_ndtr(z)
    primal(z) < -1 && return log(SpecialFunctions.erfcx(-z / sqrt(2)) / 2) - abs2(z) / 2
    return log1p(-ndtr(-z))
end

function incomplete_gamma(a, z)
    (within(a, floatmin(), floatmax()) && primal(z) >= 0) || return nan(a, z), nan(a, z)
    return isinf(z) ? (one(z), zero(z)) : SpecialFunctions.gamma_inc(a, z, 0)
end
gammainc(a, z) = incomplete_gamma(a, z)[1]
gammaincc(a, z) = incomplete_gamma(a, z)[2]
betainc(a, b, z) = a > 0 && b > 0 && within(z, 0, 1) ? SpecialFunctions.beta_inc(a, b, z)[1] : NaN

scaled_bessel(order, z) = isfinite(z) ? SpecialFunctions.besselix(order, z) : isnan(z) ? z : zero(z)
i0e(z) = scaled_bessel(0, z)
i1e(z) = scaled_bessel(1, z)
