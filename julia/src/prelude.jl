"""
What generated code calls: NumPy's array operations, in terms of Julia's own libraries.

Where Julia would throw and NumPy gives NaN, these give NaN. Only `scale_gradient` defines a derivative.
The methods for ReverseDiff's `TrackedArray` choose the forms that it records as few instructions.
"""
module Prelude

using LinearAlgebra
import ForwardDiff, LogExpFunctions, NaNMath, ReverseDiff, SpecialFunctions
using ForwardDiff: Dual
using ReverseDiff: TrackedArray, TrackedReal

include("prelude_scalars.jl")
include("prelude_tapes.jl")
include("prelude_arrays.jl")
include("prelude_matrices.jl")

end
