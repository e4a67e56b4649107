"Evaluate `source` in a module of its own, as if it were the file `path`."
function load_source(source::String, path::String)
    home = Core.eval(Main, :(module $(gensym(:Model)) end))::Module
    Core.eval(home, :(const Prelude = $Prelude))
    task_local_storage(() -> include_string(home, source, path), :SOURCE_PATH, path)
    return home
end

"Evaluate `reader`, an expression that reads the data from `io`."
function load_data(reader::String, bytes::Vector{UInt8})
    return Core.eval(@__MODULE__, :(let io = $(IOBuffer(bytes)); $(Meta.parse(reader)) end))
end

"""
The model at the exact sums of `x` and each column of `offsets`, in `bits` bits.

`nothing` if the model does not compute in `BigFloat`.
"""
function precise_values(model, x::Vector{Float64}, offsets::Matrix{Float64}, bits::Int)
    return setprecision(BigFloat, bits) do
        values = Vector{BigFloat}[]
        for offset in eachcol(offsets)
            output = try
                model(BigFloat.(x) .+ offset)
            catch error
                error isa Union{MethodError,TypeError} && return nothing
                error isa OutsideDomain || rethrow()
                NaN
            end
            all(is_unrounded, output) || return nothing
            push!(values, output isa Real ? BigFloat[output] : Vector{BigFloat}(output))
        end
        values
    end
end

# A literal such as -Inf or 0.0 is a Float64 in any precision. Any other Float64 may have been rounded.
is_unrounded(number) = number isa Union{BigFloat,Integer} || !isfinite(number) || iszero(number)
