"The adaptive Runge-Kutta method of Dormand and Prince, for any type of number. A failed solve gives NaN."
module Odes

using ..Prelude: pack, primal, unpack
using ForwardDiff: Dual, partials

const NODES = (1 / 5, 3 / 10, 4 / 5, 8 / 9, 1.0, 1.0)
const STAGES = collect.((
    (1 / 5,),
    (3 / 40, 9 / 40),
    (44 / 45, -56 / 15, 32 / 9),
    (19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729),
    (9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656),
    (35 / 384, 0.0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84),
))
const ERROR = (71 / 57600, 0.0, -71 / 16695, 71 / 1920, -17253 / 339200, 22 / 525, -1 / 40)
const DENSE = (
    -12715105075 / 11282082432, 0.0, 87487479700 / 32700410799, -10690763975 / 1880347072,
    701980252875 / 199316789632, -1453857185 / 822651844, 69997945 / 29380423,
)

"The weighted sum of entry `i` of the slopes, which are the columns of `k`."
function weighted(weights, k, i, read::F=identity) where {F}
    total = weights[1] * read(k[i, 1])
    for j in 2:length(weights)
        iszero(weights[j]) || (total += weights[j] * read(k[i, j]))
    end
    return total
end

advanced(y::Vector{T}, h, weights, k) where {T} = T[y[i] + h * weighted(weights, k, i) for i in eachindex(y)]

# Steps are held to the tolerance in a dual number's partials too. A tape has none to look at.
untaped(a) = primal(a)
untaped(a::Dual) = a
spread(a) = 0.0
spread(a::Dual) = maximum(p -> abs(primal(p)), partials(a); init=0.0)

function excess(k, y, next, h, rtol, atol)
    squares = 0.0
    for i in eachindex(y)
        error = untaped(h) * weighted(ERROR, k, i, untaped)
        allowed = atol[min(i, end)] + rtol * max(abs(primal(y[i])), abs(primal(next[i])))
        in_partials = spread(error) / (allowed + rtol * max(spread(y[i]), spread(next[i])))
        squares += max(abs(primal(error)) / allowed, isfinite(in_partials) ? in_partials : 0.0)^2
    end
    return sqrt(squares / length(y))
end

"`slope(t, y, args...)` from `start` at the first of `times`. The result has a row for each time."
function solve_ode(slope::F, ::Type{T}, start, times, args, rtol, atol, max_step) where {F,T}
    y, times = Vector{T}(unpack(start)), unpack(times)
    t0, span = times[1], times[end] - times[1]
    path, k, next = similar(y, length(times), length(y)), similar(y, length(y), 7), y
    path[1, :] = y
    k[:, 1] = unpack(slope(t0, copy(y), args...))
    # Progress is a plain share of the span, so that the times may carry derivatives.
    done, share, row = 0.0, 1e-4, 2
    for _ in 1:32767
        share = min(share, max_step / abs(primal(span)), 1 - done)
        done + share > done || break
        h, last = share * span, share == 1 - done
        for stage in 1:6
            next = advanced(y, h, STAGES[stage], k)
            k[:, stage+1] = unpack(slope(t0 + (done + NODES[stage] * share) * span, next, args...))
        end
        ratio = excess(k, y, next, h, rtol, atol)
        if ratio <= 1
            while row <= length(times) && (last || primal(times[row] - t0) / primal(span) <= done + share)
                s = ((times[row] - t0) / span - done) / share
                for i in eachindex(y)
                    rise = next[i] - y[i]
                    bend = h * k[i, 1] - rise
                    twist = rise - h * k[i, 7] - bend + (1 - s) * h * weighted(DENSE, k, i)
                    path[row, i] = y[i] + s * (rise + (1 - s) * (bend + s * twist))
                end
                row += 1
            end
            last && return pack(path)
            k[:, 1] = k[:, 7]
            y, done = next, done + share
        end
        share *= isnan(ratio) ? 0.2 : clamp(0.9 * ratio^-0.2, 0.2, 10.0)
    end
    return pack(fill!(path, NaN * y[1]))
end

end
