# Hand-written code beyond ../shared/baselines/ports.jl, which is loaded first.

"The filter of kalman.py, with the structure of its matrices worked out by hand."
function kalman(x, data)
    q_level, q_slope, noise = exp(x[1]), exp(x[2]), exp(x[3])
    level = slope = p12 = total = zero(noise)
    p11 = p22 = oftype(noise, 10)
    for y in data.y
        level += slope
        p11, p12, p22 = p11 + 2p12 + p22 + q_level, p12 + p22, p22 + q_slope
        error, s = y - level, p11 + noise
        k1, k2 = p11 / s, p12 / s
        level, slope = level + k1 * error, slope + k2 * error
        p11, p12, p22 = p11 - k1 * p11, p12 - k1 * p12, p22 - k2 * p12
        total -= 0.5 * (log(s) + error^2 / s)
    end
    return total
end

"The shared file's `prepare`, for a backend of DifferentiationInterface, which must be loaded as `DI`."
function prepare_rival(backend, model, data, x0, gradient)
    f = Base.Fix2(model, data)
    preparation = DI.prepare_gradient(f, backend, x0)
    return x -> DI.value_and_gradient!(f, gradient, preparation, backend, x)
end
