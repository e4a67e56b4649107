"Adaptive Gauss-Kronrod quadrature, for any type of number. An integral that does not converge gives NaN."
module Integrals

using ..Prelude: primal

mirrored(half, middle, side) = [half; middle; side .* reverse(half)]

# The Kronrod rule of 15 points on [-1, 1], and the Gauss rule of 7 among them.
const NODES = mirrored(
    [0.9914553711208126, 0.9491079123427585, 0.8648644233597691, 0.7415311855993945,
        0.5860872354676911, 0.4058451513773972, 0.20778495500789848], 0.0, -1)
const KRONROD = mirrored(
    [0.022935322010529224, 0.06309209262997856, 0.10479001032225019, 0.14065325971552592,
        0.1690047266392679, 0.19035057806478542, 0.20443294007529889], 0.20948214108472782, 1)
const GAUSS = mirrored(
    [0.0, 0.1294849661688697, 0.0, 0.27970539148927664, 0.0, 0.3818300505051189, 0.0], 0.4179591836734694, 1)

"The integrand on the panel that starts at the share `start` of the range, and covers `share` of it."
sampled(f::F, low, width, args, start, share) where {F} =
    map(node -> f(low + width * (start + share * (node + 1) / 2), args...), NODES)

summed(weights, values, scale) = scale * sum(i -> weights[i] * values[i], eachindex(values))

function panel(f::F, low, width, args, start, share) where {F}
    values, scale = sampled(f, low, width, args, start, share), width * share / 2
    total = summed(KRONROD, values, scale)
    return (; start, share, total, error=maximum(abs, total - summed(GAUSS, values, scale)))
end

"The panels that plain numbers need, and whether they reach the tolerance."
function partition(f::F, low, width, args, rtol, atol) where {F}
    panels = [panel(f, low, width, args, 0.0, 1.0)]
    while true
        excess = sum(p -> p.error, panels) / max(atol, rtol * maximum(abs, sum(p -> p.total, panels)))
        worst = findmax(p -> p.error, panels)[2]
        (; start, share) = panels[worst]
        # Next to a singularity the numbers run out, and what is left is accepted if it is small.
        if !(excess > 1) || length(panels) > 300 || share < 1e-13 * abs(start + low / width)
            return panels, excess <= 30
        end
        panels[worst] = panel(f, low, width, args, start, share / 2)
        push!(panels, panel(f, low, width, args, start + share / 2, share / 2))
    end
end

"The integral of `f(t, args...)`. Derivatives go through one pass over the panels that its value needs."
function integrate(f::F, low, high, args, rtol, atol) where {F}
    width = high - low
    panels, converged = partition(f, primal(low), primal(width), map(primal, args), rtol, atol)
    total = sum(p -> summed(KRONROD, sampled(f, low, width, args, p.start, p.share), p.share / 2), panels)
    return (converged ? width : NaN * width) * total
end

end
