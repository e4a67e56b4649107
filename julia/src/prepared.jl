"""
One operator on one model, with all one-off work done.

`run()` reads the inputs `x`, `cotangent` and `tangent`, and fills `value` and `result`. The result's axes
are the operator's, with an output axis of length 1 for a scalar function. `recover()` clears what an
interrupted `run()` left behind.
"""
struct Prepared{T,R}
    run::R
    x::Vector{T}
    cotangent::Vector{T}
    tangent::Vector{T}
    value::Vector{T}
    result::Vector{T}
    route::String
    recover::Function
end

function Prepared(
    run, x::Vector{T}, value, result; cotangent = T[], tangent = T[], route = "", recover = Returns(nothing)
) where {T}
    return Prepared(run, x, cotangent, tangent, value, vec(result), route, recover)
end

# How Julia says that a point is outside a function's domain, where NumPy gives NaN.
const OutsideDomain = Union{DomainError,LAPACKException,PosDefException,SingularException,ZeroPivotException}

"""
    evaluate!(prepared, x; cotangent, tangent) -> (value, result)

The arrays returned are overwritten by the next call. Both are NaN outside the function's domain.
"""
function evaluate!(prepared::Prepared, x; cotangent = prepared.cotangent, tangent = prepared.tangent)
    prepared.x .= x
    prepared.cotangent .= cotangent
    prepared.tangent .= tangent
    return evaluate!(prepared)
end

function evaluate!(@nospecialize(prepared::Prepared))
    try
        repeat!(prepared.run, 1)
    catch error
        prepared.recover()
        error isa OutsideDomain || rethrow()
        fill!(prepared.value, NaN)
        fill!(prepared.result, NaN)
    end
    return prepared.value, prepared.result
end

"Seconds for `calls` calls in all, at the inputs of the last `evaluate!`."
clock(@nospecialize(prepared::Prepared), calls::Integer) = repeat!(prepared.run, Int(calls))::Float64

# Evaluation goes through this loop too, so that the code that is timed is the code that was checked.
@noinline function repeat!(run::R, calls::Int) where {R}
    start = time_ns()
    for _ in 1:calls
        @noinline run()
    end
    return (time_ns() - start) / 1e9
end
