"ForwardDiff, with `chunk` partials per pass. Zero leaves that choice to ForwardDiff."
Base.@kwdef struct Forward <: Backend
    chunk::Int = 0
end

"""
The tag of our dual numbers. Level 1 is the second derivative's and level 2 the first's.

ForwardDiff's own tags name the function, so that nothing compiled for one model would serve another.
"""
struct Seed{Level} end

ForwardDiff.:≺(::Type{Seed{A}}, ::Type{Seed{B}}) where {A,B} = A < B
ForwardDiff.:≺(::Type{Seed{A}}, ::Type) where {A} = true
ForwardDiff.:≺(::Type, ::Type{Seed{B}}) where {B} = false

chunk_size(backend::Forward, n) = backend.chunk == 0 ? ForwardDiff.pickchunksize(n) : min(backend.chunk, n)
chunk(backend::Forward, x) = ForwardDiff.Chunk{chunk_size(backend, length(x))}()
mode(::Forward) = "forward"
has_forward_mode(::Forward) = true

function prepare_gradient(backend::Forward, f, x::Vector{T}) where {T}
    config = ForwardDiff.GradientConfig(nothing, x, chunk(backend, x), Seed{2}())
    return gradient_into(x) do result
        ForwardDiff.gradient!(result, f, x, config)
    end
end

function prepare_jacobian(backend::Forward, f, x::Vector{T}, outputs) where {T}
    config = ForwardDiff.JacobianConfig(nothing, x, chunk(backend, x), Seed{2}())
    return jacobian_into(x, outputs) do result
        ForwardDiff.jacobian!(result, f, x, config)
    end
end

function prepare_vjp(backend::Forward, f, x::Vector{T}, cotangent::Vector{T}) where {T}
    value = zero(cotangent)
    function weighted(duals)
        output = f(duals)
        value .= ForwardDiff.value.(Seed{2}, output)
        return weigh(cotangent, output)
    end
    inner = prepare_gradient(backend, weighted, x)
    route = "the gradient of dot(cotangent, f(x))"
    return Prepared(inner.run, x, value, inner.result; cotangent, route)
end

function prepare_jvp(::Forward, f, x::Vector{Float64}, outputs)
    tangent, value, result = zero(x), zeros(outputs), zeros(outputs)
    duals = similar(x, Dual{Seed{2},Float64,1})
    return Prepared(x, value, result; tangent, route = "one pass of dual numbers") do
        output = f(duals .= Dual{Seed{2}}.(x, tangent))
        value .= ForwardDiff.value.(output)
        result .= ForwardDiff.partials.(output, 1)
    end
end
