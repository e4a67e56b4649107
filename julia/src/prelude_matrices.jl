nans(dims, arrays...) = fill(convert(promote_type(map(number_type, arrays)...), NaN), dims)

"The result of `solver()`, or NaN in the shape of the last array if the matrix is singular or not finite."
function or_nan(solver, arrays...)
    all(isfinite, primal(first(arrays))) || return pack(nans(size(last(arrays)), arrays...))
    try
        return pack(solver())
    catch error
        error isa Union{SingularException,ZeroPivotException,LAPACKException} || rethrow()
        return pack(nans(size(last(arrays)), arrays...))
    end
end

inverse(a) = or_nan(() -> inv(a), a)
solve(a, b) = or_nan(() -> unpack(a) \ unpack(b), a, b)
solve_lower(a, b) = solve_triangle(LowerTriangular(a), b)
solve_upper(a, b) = solve_triangle(UpperTriangular(a), b)

function solve_triangle(a, b)
    singular = any(i -> iszero(primal(a[i, i])), axes(a, 1))
    return pack(singular ? nans(size(b), a, b) : a \ unpack(b))
end

function lower_cholesky(a)
    factors = cholesky!(Symmetric(buffer(number_type(a), LowerTriangular(a)), :L); check = false)
    return pack(issuccess(factors) ? factors.factors : nans(size(a), a))
end

function slogdet(a)
    all(isfinite, primal(a)) || return NaN, convert(number_type(a), NaN)
    magnitude, sign = logabsdet(unpack(a))
    return primal(sign), magnitude
end

# ForwardDiff reads the upper triangle whatever `Symmetric` is told, and NumPy the lower one.
from_lower(a) = Symmetric(permutedims(a))
eigvalsh(a) = all(isfinite, a) ? eigvals(from_lower(a)) : nans(size(a, 1), a)
function eigh(a)
    all(isfinite, a) || return nans(size(a, 1), a), nans(size(a), a)
    (; values, vectors) = eigen(from_lower(a))
    return values, vectors
end

"Apply `f` to the matrices `stack[b, :, :]`, and stack the results along a new first axis."
function batched(f::F, stacks...) where {F}
    return stacked([f(map(a -> a[b, :, :], stacks)...) for b in axes(first(stacks), 1)])
end

stacked(numbers::Vector{<:Real}) = pack(numbers)
stacked(pairs::Vector{<:Tuple}) = stacked(map(first, pairs)), stacked(map(last, pairs))
stacked(matrices::Vector) = pack(stack(map(unpack, matrices); dims = 1))
