# What the Python adapter calls. It passes bytes and addresses through C function pointers, so that no
# conversion has to be compiled when a worker starts, and none is paid for on each call.

const ENTRIES = Dict{String,Any}()  # by source text, so that its compiled code is used again
const HANDLES = Dict{Int,Any}()
const NATIVE_FILES = Set{Symbol}()
const REPLY = Ref("")  # the last reply or error message, kept alive for the caller to read

last_reply() = pointer(REPLY[])

function on_request(count::Int, pointers::Ptr{Ptr{UInt8}}, sizes::Ptr{Int})
    fields = [unsafe_wrap(Array, unsafe_load(pointers, i), unsafe_load(sizes, i)) for i in 1:count]
    try
        REPLY[] = dispatched(answer, fields)::String
        return true
    catch error
        return report(error, catch_backtrace())
    end
end

function on_evaluate(handle::Int)
    try
        dispatched(evaluate!, HANDLES[handle])
        return true
    catch error
        return report(error, catch_backtrace())
    end
end

function on_clock(handle::Int, calls::Int)
    try
        return dispatched(clock, HANDLES[handle], calls)::Float64
    catch error
        dispatched(HANDLES[handle].recover)
        report(error, catch_backtrace())
        return -1.0
    end
end

"The addresses of `on_request`, `on_evaluate`, `on_clock` and `last_reply`."
function entry_points()
    pointers = (
        @cfunction(on_request, Bool, (Int, Ptr{Ptr{UInt8}}, Ptr{Int})),
        @cfunction(on_evaluate, Bool, (Int,)),
        @cfunction(on_clock, Float64, (Int, Int)),
        @cfunction(last_reply, Ptr{UInt8}, ()),
    )
    return join(map(UInt, pointers), " ")
end

function report(@nospecialize(error), backtrace)
    cause = error isa LoadError ? error.error : error
    message = dispatched(sprint, showerror, cause)::String
    frames = filter(frame -> frame.file in NATIVE_FILES, stacktrace(backtrace))
    place = !isempty(frames) ? "$(frames[1].file):$(frames[1].line): " :
            error isa LoadError ? "$(error.file):$(error.line): " : ""
    REPLY[] = replace(place * message, '\0' => ' ')
    return false
end

text(field) = String(copy(field))
integer(field) = parse(Int, text(field))
floats(field) = collect(reinterpret(Float64, field))

function answer(fields::Vector{Vector{UInt8}})::String
    command = text(popfirst!(fields))
    command == "start" && return dispatched(start, integer(fields[1]))::String
    command == "release" && return (delete!(HANDLES, integer(fields[1])); "")
    source, path, entry, reader = map(text, fields[1:4])
    x, options = floats(fields[6]), fields[7:end]
    model = dispatched(Model, load_entry(source, path, entry), load_data(reader, fields[5]), length(x))
    if command == "precise"
        offsets, bits = reshape(floats(options[1]), length(x), :), integer(options[2])
        values = dispatched(precise_values, model, x, offsets, bits)
        return values === nothing ? "" : dispatched(decimal_lines, values)::String
    end
    backend, operator = backend_named(text(options[2]), integer(options[3])), text(options[4])
    prepared = HANDLES[integer(options[1])] = dispatched(prepare, backend, operator, model, x)
    scalar = operator == "gradient" || dispatched(model, copy(x)) isa Real
    return dispatched(describe, prepared, scalar)::String
end

decimal_lines(values) = join((join(row, " ") for row in values), "\n")

"Load the packages that this worker is for, and list every library's version."
function start(threads::Int)
    BLAS.set_num_threads(threads)
    libraries = [ForwardDiff, ReverseDiff, Prelude.LogExpFunctions, Prelude.SpecialFunctions, Prelude.NaNMath]
    for name in split(get(ENV, "ADBENCH_JULIA_PACKAGES", ""))
        push!(libraries, Base.require(Main, Symbol(name)))
    end
    return join(["julia $VERSION", ("$(nameof(each)) $(pkgversion(each))" for each in libraries)...], "\n")
end

function backend_named(name, chunk)
    name == "forwarddiff" && return Forward(chunk)
    startswith(name, "reversediff") && return Reverse(name == "reversediff-compiled")
    return Rival(Symbol(uppercasefirst(name)))
end

"The value of the expression `entry` after `source`. A `path` marks the user's own file."
function load_entry(source::String, path::String, entry::String)
    return get!(ENTRIES, source * "\n" * entry) do
        isempty(path) || push!(NATIVE_FILES, Symbol(path))
        include_string(load_source(source, isempty(path) ? "generated.jl" : path), entry)
    end
end

"Whether the model is scalar, the address and length of each buffer, and on a second line the route."
function describe(@nospecialize(prepared::Prepared), scalar::Bool)
    numbers = UInt[scalar]
    for field in (:x, :cotangent, :tangent, :value, :result)
        buffer = getfield(prepared, field)::Vector{Float64}
        push!(numbers, UInt(pointer(buffer)), length(buffer))
    end
    return join(numbers, " ") * "\n" * prepared.route
end
