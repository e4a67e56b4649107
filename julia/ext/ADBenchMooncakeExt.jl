module ADBenchMooncakeExt

import DifferentiationInterface
using ADBench: Prelude, Rival

const Library = Rival{:Mooncake}
const REVERSE = DifferentiationInterface.AutoMooncake()
const FORWARD = DifferentiationInterface.AutoMooncakeForward()
const SECOND = DifferentiationInterface.SecondOrder(FORWARD, REVERSE)

include("prelude_mooncake.jl")
include("interface.jl")

__init__() = push!(ADBench.PRELUDES, MooncakePrelude)

ADBench.has_forward_mode(::Library) = true

function ADBench.prepare_gradient(::Library, f, x::Vector{Float64})
    value, gradient = zeros(1), zero(x)
    preparation = DI.prepare_gradient(f, REVERSE, x)
    return Prepared(x, value, gradient) do
        value[1] = first(DI.value_and_gradient!(f, gradient, preparation, REVERSE, x))
    end
end

function ADBench.prepare_jacobian(::Library, f, x::Vector{Float64}, outputs)
    outputs > length(x) && return jacobian_by(FORWARD, f, x, outputs; route = "a forward pass for each input")
    return jacobian_by(REVERSE, f, x, outputs; route = "a reverse sweep for each output")
end

function ADBench.prepare_jvp(::Library, f, x::Vector{Float64}, outputs)
    tangent, value, result = zero(x), zeros(outputs), zeros(outputs)
    preparation = DI.prepare_pushforward(f, FORWARD, x, (tangent,))
    return Prepared(x, value, result; tangent, route = "one forward pass") do
        output, (derivative,) = DI.value_and_pushforward(f, preparation, FORWARD, x, (tangent,))
        value .= output
        result .= derivative
    end
end

# Mooncake takes no dual numbers, so each second derivative is its own product of a Hessian and a vector.
function ADBench.prepare_second_order(::Library, operator, f, x, output)
    value, weights, direction, product = zeros(length(output)), zeros(length(output)), zero(x), zero(x)
    weighted(x) = weigh(weights, f(x))
    preparation = DI.prepare_hvp(weighted, SECOND, x, (direction,))
    multiply() = DI.hvp!(weighted, (product,), preparation, SECOND, x, (direction,))
    route = "forward over reverse"
    if operator == "vjp-input"
        return Prepared(x, value, product; cotangent = weights, tangent = direction, route) do
            value .= f(x)
            multiply()
        end
    end
    whole = operator == "hessian"
    result = zeros(length(value), length(x), whole ? length(x) : 1)
    return Prepared(x, value, result; tangent = whole ? Float64[] : direction, route) do
        value .= f(x)
        for row in eachindex(value), column in axes(result, 3)
            weights .= eachindex(weights) .== row
            whole && (direction .= eachindex(direction) .== column)
            multiply()
            result[row, :, column] = product
        end
    end
end

end
