"""
Prepare, evaluate and time derivatives of `f(x, data)` with ForwardDiff and ReverseDiff.

    model = Model((x, data) -> -sum(abs2, x .- data.y), (; y = [1.0, 2.0]), 2)
    prepared = prepare(Reverse(compiled = true), "gradient", model, zeros(2))
    value, gradient = evaluate!(prepared, [0.5, 0.5])
    seconds = clock(prepared, 1000)

Once DifferentiationInterface and its library are loaded, `Rival(:Mooncake)` and `Rival(:Zygote)` work too.
"""
module ADBench

import ReverseDiff

# A tracked array's supertype names the array's own type. Julia may crash on loading an image that holds
# both that cycle and code for it (JuliaLang/julia#62047). So the types are here, and the code is not.
const TRACKED_ARRAYS = (typeof(ReverseDiff.track([0.0])), typeof(ReverseDiff.track([0.0;;])))

using LinearAlgebra: BLAS, LAPACKException, PosDefException, SingularException, ZeroPivotException, dot, mul!
using PrecompileTools: @compile_workload
import DiffResults, ForwardDiff, LogDensityProblems
using DiffResults: MutableDiffResult
using ForwardDiff: Dual, Partials

export Forward, Model, Reverse, Rival, clock, evaluate!, prepare

include("prelude.jl")
include("model.jl")
include("prepared.jl")
include("backend.jl")
include("forward.jl")
include("reverse.jl")
include("operators.jl")
include("loading.jl")
include("bridge.jl")
include("workload.jl")

end
