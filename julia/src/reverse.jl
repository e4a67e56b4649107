"ReverseDiff. It records on every call, or if `compiled` replays the tape that it recorded at x0."
Base.@kwdef struct Reverse <: Backend
    compiled::Bool = false
end

# ReverseDiff's `float` drops the tape unless the value is a float already, which under our duals it is.
Base.float(number::ReverseDiff.TrackedReal{<:Dual{Seed{1}}}) = number

const GRADIENT = (ReverseDiff.gradient!, ReverseDiff.GradientTape, ReverseDiff.GradientConfig)
const JACOBIAN = (ReverseDiff.jacobian!, ReverseDiff.JacobianTape, ReverseDiff.JacobianConfig)

"Return `sweep(result)` and `recover()`, for `differentiate!` and its kinds of tape and configuration."
function sweeper(backend::Reverse, f::F, input, differentiate!::D, Tape, Config) where {F,D}
    if backend.compiled
        recorded = Tape(f, input)
        return replayer(differentiate!, ReverseDiff.compile(recorded), recorded.tape, input)
    end
    config = Config(input)
    return result -> differentiate!(result, f, input, config), () -> empty!(config.tape)
end

function replayer(differentiate!::D, compiled, instructions, input) where {D}
    recover() = foreach(instruction -> ReverseDiff.unseed!(instruction.output), instructions)
    return result -> differentiate!(result, compiled, input), recover
end

function prepare_gradient(backend::Reverse, f, x::Vector)
    sweep, recover = sweeper(backend, f, x, GRADIENT...)
    return gradient_into(sweep, x; recover)
end

function prepare_jacobian(backend::Reverse, f, x::Vector, outputs)
    sweep, recover = sweeper(backend, f, x, JACOBIAN...)
    return jacobian_into(sweep, x, outputs; recover)
end

# The cotangent is an input of the tape, so a replay honours a new one. The derivative in it is f(x).
function prepare_vjp(backend::Reverse, f, x::Vector{T}, cotangent::Vector{T}) where {T}
    sweep, recover = sweeper(backend, (x, weights) -> weigh(weights, f(x)), (x, cotangent), GRADIENT...)
    value, result, route = zero(cotangent), zero(x), "one reverse sweep"
    return Prepared(() -> sweep((result, value)), x, value, result; cotangent, recover, route)
end
