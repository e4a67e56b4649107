module ADBenchZygoteExt

import DifferentiationInterface
using ADBench: Prelude, Rival
using LinearAlgebra: dot
using PrecompileTools: @compile_workload

const Library = Rival{:Zygote}
const REVERSE = DifferentiationInterface.AutoZygote()

include("prelude_zygote.jl")
include("interface.jl")

__init__() = push!(ADBench.PRELUDES, ZygotePrelude)

function ADBench.prepare_gradient(::Library, f, x::Vector{T}) where {T}
    value, gradient = zeros(T, 1), zero(x)
    preparation = DI.prepare_gradient(f, REVERSE, x)
    return Prepared(x, value, gradient) do
        value[1], derivative = DI.value_and_gradient(f, preparation, REVERSE, x)
        keep!(gradient, derivative)
    end
end

ADBench.prepare_jacobian(::Library, f, x::Vector, outputs) = jacobian_by(REVERSE, f, x, outputs)

function regression(x, data)
    eta = data.X * x[1:2] .+ x[1] .* x[data.at]
    z = (data.y .- eta) ./ exp(x[2])
    return dot(data.y, eta) - sum(-0.5 .* abs2.(z) .- exp.(eta) .- ZygotePrelude.log(x[2])) + sum(abs2, x) / 2.0
end

# This spares every worker much of Zygote's first compilation. Mooncake cannot run while a package precompiles.
@compile_workload begin
    model = ADBench.Model(regression, (; X = [1.0 0.0; 0.0 1.0], y = ones(2), at = [2, 1]), 2)
    ADBench.evaluate!(ADBench.prepare(Library(), "gradient", model, fill(0.5, 2)))
end

end
