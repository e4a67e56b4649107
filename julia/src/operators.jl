"""
    prepare(backend, operator, model, x0) -> Prepared

Do the one-off work for an operator at `x0`: "value", "gradient", "jacobian", "per-sample", "vjp", "jvp",
"hessian", "hvp", "vjp-input" or "vjp-cotangent". The model returns a number or a vector.
"""
function prepare(backend::Backend, operator::AbstractString, model, x0::AbstractVector)
    @nospecialize
    x = Vector{Float64}(x0)
    operator == "gradient" && return dispatched(prepare_gradient, backend, model, x)
    output = dispatched(model, copy(x))
    outputs = length(output)::Int
    operator == "value" && return dispatched(prepare_value, model, x, outputs)
    operator == "vjp" && return dispatched(prepare_vjp, backend, model, x, zeros(outputs))
    if has_forward_mode(backend) && operator in ("jvp", "vjp-cotangent")
        return dispatched(prepare_jvp, backend, model, x, outputs)
    end
    operator in ("jacobian", "per-sample") && return first_order(backend, model, x, output)
    operator == "jvp" && return dispatched(jacobian_times_tangent, first_order(backend, model, x, output))
    operator in SECOND_ORDER || throw(ArgumentError("unknown operator $(repr(operator))"))
    return dispatched(prepare_second_order, backend, operator, model, x, output)
end

const SECOND_ORDER = ("hessian", "hvp", "vjp-input", "vjp-cotangent")

function first_order(backend, model, x, output)
    @nospecialize
    output isa Real && return dispatched(prepare_gradient, backend, model, x)
    return dispatched(prepare_jacobian, backend, model, x, length(output))
end

# Hides a call from inference, which would otherwise compile every operator for each new model.
const dispatched = Base.invokelatest

weigh(weights, output::Real) = weights[1] * output
weigh(weights, output::AbstractVector) = dot(weights, output)

function prepare_value(f, x, outputs)
    value = zeros(outputs)
    return Prepared(() -> store!(value, f(x)), x, value, value)
end

store!(value, output::Real) = value[1] = output
store!(value, output::AbstractVector) = copyto!(value, output)

"Prepare `differentiate!(result)`, which fills a `DiffResult` with a value and a gradient."
function gradient_into(differentiate!::D, x::Vector{T}; options...) where {D,T}
    value, gradient = zeros(T, 1), zero(x)
    result = MutableDiffResult(zero(T), (gradient,))
    return Prepared(x, value, gradient; options...) do
        differentiate!(result)
        value[1] = DiffResults.value(result)
    end
end

"Prepare `differentiate!(result)`, which fills a `DiffResult` with values and a Jacobian."
function jacobian_into(differentiate!::D, x::Vector{T}, outputs; options...) where {D,T}
    value, jacobian = zeros(T, outputs), zeros(T, outputs, length(x))
    result = MutableDiffResult(value, (jacobian,))
    return Prepared(() -> differentiate!(result), x, value, jacobian; options...)
end

function jacobian_times_tangent(inner::Prepared)
    tangent, result = zero(inner.x), zero(inner.value)
    jacobian = reshape(inner.result, length(result), :)
    route = "the Jacobian times the tangent, since the library has no forward mode"
    return Prepared(inner.x, inner.value, result; tangent, route, inner.recover) do
        inner.run()
        mul!(result, jacobian, tangent)
    end
end

# Second derivatives are dual numbers carried through a first-order operator.

function prepare_second_order(backend::Backend, operator, model, x, output)
    @nospecialize
    route = "forward over $(mode(backend))"
    if operator == "hessian"
        seeds = seeded(x, chunk_size(backend, length(x)))
        return dispatched(hessian, first_order(backend, model, seeds, output), x, route)
    end
    inner = operator == "hvp" ? first_order(backend, model, seeded(x, 1), output) :
            dispatched(prepare_vjp, backend, model, seeded(x, 1), seeded(zeros(length(output)), 1))
    return dispatched(directional, inner, x, Val(operator == "vjp-cotangent" ? :value : :result), route)
end

seeded(x, width) = convert(Vector{Dual{Seed{1},Float64,width}}, x)

"The derivative along the tangent of `inner`'s field `part`."
function directional(inner::Prepared, x, ::Val{part}, route) where {part}
    differentiated = getfield(inner, part)
    tangent, cotangent = zero(x), zeros(length(inner.cotangent))
    value, result = zeros(length(inner.value)), zeros(length(differentiated))
    return Prepared(x, value, result; cotangent, tangent, route, inner.recover) do
        inner.x .= Dual{Seed{1}}.(x, tangent)
        inner.cotangent .= cotangent
        inner.run()
        value .= ForwardDiff.value.(inner.value)
        result .= ForwardDiff.partials.(differentiated, 1)
    end
end

function hessian(inner::Prepared{<:Dual{Tag,Float64,Width}}, x, route) where {Tag,Width}
    value, result = zeros(length(inner.value)), zeros(length(inner.result), length(x))
    return Prepared(x, value, result; route, inner.recover) do
        for done in 0:Width:length(x)-1
            for i in eachindex(x)
                inner.x[i] = Dual{Tag}(x[i], Partials(ntuple(k -> Float64(i == done + k), Val(Width))))
            end
            inner.run()
            for k in 1:min(Width, length(x) - done)
                result[:, done+k] .= ForwardDiff.partials.(inner.result, k)
            end
        end
        value .= ForwardDiff.value.(inner.value)
    end
end
