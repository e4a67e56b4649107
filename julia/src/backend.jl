"""
A way to differentiate. It defines `prepare_gradient`, `prepare_jacobian`, `prepare_vjp` and `mode`, and
`prepare_jvp` if it `has_forward_mode`. Second derivatives carry dual numbers through the first three,
unless it defines `prepare_second_order`.
"""
abstract type Backend end

has_forward_mode(::Backend) = false
chunk_size(::Backend, n) = ForwardDiff.pickchunksize(n)
mode(::Backend) = "reverse"

"A library that runs through DifferentiationInterface.jl. Its methods are in the extension of its name."
struct Rival{Library} <: Backend end

function Rival(library::Symbol)
    extension(library) === nothing && error("Rival(:$library) needs `import DifferentiationInterface, $library`.")
    return Rival{library}()
end

extension(library::Symbol) = Base.get_extension(@__MODULE__, Symbol(:ADBench, library, :Ext))
