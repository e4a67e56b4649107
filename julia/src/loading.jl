# The modules that generated code may import from. Each extension adds its own.
const PRELUDES = Module[Prelude]

"Evaluate `source` in a module of its own, as if it were the file `path`."
function load_source(source::String, path::String)
    home = Core.eval(Main, :(module $(gensym(:Model)) end))::Module
    for prelude in PRELUDES
        Core.eval(home, :(const $(nameof(prelude)) = $prelude))
    end
    task_local_storage(() -> include_string(home, source, path), :SOURCE_PATH, path)
    return home
end

# Lowering a reader costs more than many a gradient, so new data of the same shapes uses the last one again.
const READERS = Dict{String,Any}()
const INPUT = Ref{IOBuffer}()

"Evaluate `reader`, an expression that reads the data from `io`."
function load_data(reader::String, bytes::Vector{UInt8})
    lowered = get!(() -> Meta.lower(@__MODULE__, :(let io = INPUT[]; $(Meta.parse(reader)) end)), READERS, reader)
    INPUT[] = IOBuffer(bytes)
    return Core.eval(@__MODULE__, lowered)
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
