"""
    Model(f, data, dimension)

`f(x, data)` closed over its data. It is callable, and implements LogDensityProblems.jl.
"""
struct Model{F,D}
    f::F
    data::D
    dimension::Int
end

(model::Model)(x) = model.f(x, model.data)

LogDensityProblems.capabilities(::Type{<:Model}) = LogDensityProblems.LogDensityOrder{0}()
LogDensityProblems.dimension(model::Model) = model.dimension
LogDensityProblems.logdensity(model::Model, x) = model(x)

"Call the user's own code: a function of `(parameters, data)`, or an object that implements LogDensityProblems.jl."
function call_native(target::F, x, parameters, data) where {F}
    LogDensityProblems.capabilities(target) === nothing && return target(parameters, data)
    needed = LogDensityProblems.dimension(target)
    needed == length(x) || throw(DimensionMismatch("it takes $needed parameters, but x0 has $(length(x))"))
    return LogDensityProblems.logdensity(target, x)
end

flattened(result::Real) = result
flattened(result::AbstractVector) = result
flattened(result::AbstractArray) = Prelude.reshape_rows(result, length(result))

one_number(result::Real) = result
one_number(result::AbstractArray) = error(
    "The function returns an array of size $(size(result)), but a LogDensity is one number. Return its sum, " *
    "pass pointwise=True if it holds one term per observation, or use adbench.Function for its Jacobian.",
)
one_number(result) = error("The function must return a real number, but returns a $(typeof(result)).")
