# What is compiled into the package, so that a worker compiles little more than the model itself.

module Workload

using LinearAlgebra: dot
using LogExpFunctions: log1pexp, logistic
using NaNMath: lgamma, log, log1p, sqrt
using ..Prelude: choose, concatenate, diagonal, forward, indicator, logsumexp, lower_cholesky, number_type
using ..Prelude: over, pack, reshape_rows, solve_lower

function regression(x, data)
    eta = data.X * x
    return dot(data.y, eta) - sum(log1pexp, eta) - dot(x, x) - sum(x[1:1])
end

"Meets ReverseDiff's common instructions, each of which is compiled once for every mix of argument types."
function instructions(x, data)
    T = number_type(x)
    numbers = Any[x[1], exp(x[1]), 0.5]  # an entry of an array has a type of its own
    vectors = Any[x, data.y]
    matrix = reshape_rows(data.X * x, 2, 1) * reshape(x, 1, 2) + data.X
    terms = Any[dot(a, b) for a in vectors, b in vectors][:]
    for a in [numbers; vectors], b in [numbers; vectors]
        append!(terms, arithmetic(a, b))
    end
    for f in (-, abs, abs2, exp, lgamma, log, log1p, log1pexp, logistic, sqrt), a in Any[x[1], exp(x[1]), x]
        push!(terms, a isa Real ? f(a) : f.(a))
    end
    for a in numbers[1:2], test in (<, >, <=, >=)
        holds = forward(indicator(test))(a, 0.0)
        push!(terms, choose(holds, exp(a), NaN), choose(holds, NaN, exp(a)))
    end
    factor = lower_cholesky(numbers[2] * exp.(matrix) + 9.0 * data.X)
    push!(terms, solve_lower(factor, data.y), diagonal(factor), matrix * x, over(logsumexp, matrix, (2,)))
    push!(terms, x[1:2], x[[2, 1]], concatenate(Val(1), x, pack(T[x[1], 1.0])))
    return sum(sum, terms)
end

arithmetic(a::Real, b::Real) = Any[a+b, a-b, a*b, a/b]
arithmetic(a::AbstractArray, b::AbstractArray) = Any[a+b, a-b, a.*b, a./b]
arithmetic(a, b) = Any[a.+b, a.-b, a*b, broadcast(forward(/), a, b)]

end

"Prepare, evaluate and time `f` through the bridge, as a worker does."
function rehearse(f, operator, n)
    X = [Float64(row == column) for row in 1:2, column in 1:n]
    reader = "(; X = read!(io, Array{Float64}(undef, 2, $n)), y = read!(io, Array{Float64}(undef, 2)), " *
             "at = read!(io, Array{Int64}(undef, 1)), c = read(io, Float64))"
    bytes(numbers) = collect(reinterpret(UInt8, numbers))
    ENTRIES["\n"] = f
    model = ["", "", "", reader, bytes([X[:]; ones(4)]), bytes(fill(0.5, n))]
    fields = map(Vector{UInt8}, ["prepare", model..., "0", "forwarddiff", "0", operator])
    pointers, sizes = map(pointer, fields), map(length, fields)
    done = GC.@preserve fields pointers sizes on_request(length(fields), pointer(pointers), pointer(sizes))
    (done && on_evaluate(0) && on_clock(0, 1) >= 0) || error(REPLY[])
end

"ReverseDiff's part of the workload. A second package runs it: see `TRACKED_ARRAYS`."
function rehearse_tapes()
    model = Model(Workload.instructions, (; X = [1.0 0.0; 0.0 1.0], y = ones(2)), 2)
    for compiled in (false, true), operator in ("gradient", "value")
        evaluate!(dispatched(prepare, Reverse(compiled), operator, model, fill(0.5, 2)))
    end
end

@compile_workload begin
    # ForwardDiff's own choice of chunk is one of these.
    for n in 1:ForwardDiff.DEFAULT_CHUNK_THRESHOLD
        rehearse(Workload.regression, "gradient", n)
    end
    rehearse(Workload.regression, "value", 2)
    entry_points()
    answer(map(Vector{UInt8}, ["start", string(BLAS.get_num_threads())]))
    empty!(ENTRIES)
    empty!(HANDLES)
    empty!(READERS)
    INPUT[] = IOBuffer()
end
