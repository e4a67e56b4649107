# First derivatives through DifferentiationInterface.jl. The extension that includes this file defines
# `Library`, its backend's type, and `REVERSE`, the library's reverse mode.

import ADBench
import DifferentiationInterface as DI
using ADBench: Prepared, weigh

function ADBench.prepare_vjp(::Library, f, x::Vector{T}, cotangent::Vector{T}) where {T}
    value, result = zero(cotangent), zero(x)
    seed = f(x) isa Real ? only : identity
    preparation = DI.prepare_pullback(f, REVERSE, x, (seed(cotangent),))
    return Prepared(x, value, result; cotangent, route = "one reverse sweep") do
        output, (derivative,) = DI.value_and_pullback(f, preparation, REVERSE, x, (seed(cotangent),))
        value .= output
        keep!(result, derivative)
    end
end

function jacobian_by(mode, f, x::Vector{T}, outputs; route = "") where {T}
    value, jacobian = zeros(T, outputs), zeros(T, outputs, length(x))
    preparation = DI.prepare_jacobian(f, mode, x)
    return Prepared(x, value, jacobian; route) do
        value .= first(DI.value_and_jacobian!(f, jacobian, preparation, mode, x))
    end
end

# Zygote says `nothing` for a derivative of zero.
keep!(result, derivative) = copyto!(result, derivative)
keep!(result, ::Nothing) = fill!(result, 0)
