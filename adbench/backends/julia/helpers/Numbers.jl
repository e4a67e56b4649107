module Numbers

using ..Prelude: number_type
using ReverseDiff: TrackedReal

entry_type(a::AbstractArray) = number_type(a)
entry_type(a::Real) = typeof(a)
entry_type(::TrackedReal{V,D}) where {V,D} = TrackedReal{V,D,Nothing}

"The type that holds any of these numbers, and any entry of these arrays."
widest(values...) = promote_type(Float64, map(entry_type, values)...)

end
