using ADBench, LinearAlgebra, Test
using ADBench: Prelude
import LogDensityProblems, ReverseDiff

const BACKENDS = (Forward(), Reverse(), Reverse(compiled = true))

# The held value of scale_gradient makes this c * (a * b) to first order, but not to second.
cubic(x, data) = Prelude.scale_gradient(x[1] * x[2], data.c)^2 + x[1]^3
pair(x, data) = Prelude.number_type(x)[x[1] * x[2], exp(x[2]), x[1]]

@testset "ADBench" begin
    x0, x, u, v = [0.3, 0.4], [1.5, -2.0], [2.0, -1.0, 0.5], [0.25, 3.0]
    a, b = x

    @testset "LogDensityProblems" begin
        model = Model(cubic, (; c = 1.0), 2)
        @test LogDensityProblems.dimension(model) == 2
        @test LogDensityProblems.capabilities(model) == LogDensityProblems.LogDensityOrder(0)
        @test LogDensityProblems.logdensity(model, x) == (a * b)^2 + a^3
    end

    @testset "scale_gradient away from x0, $backend" for backend in (BACKENDS..., Forward(chunk = 1))
        c = -0.5
        model = Model(cubic, (; c), 2)
        value, gradient = evaluate!(prepare(backend, "gradient", model, x0), x)
        @test value ≈ [(a * b)^2 + a^3]
        @test gradient ≈ 2c * a * b * [b, a] + [3a^2, 0]
        hessian = 2c^2 * [b, a] * [b a] + 2c * a * b * [0 1; 1 0] + [6a 0; 0 0]
        @test evaluate!(prepare(backend, "hessian", model, x0), x)[2] ≈ vec(hessian)
    end

    @testset "an array-valued function, $backend" for backend in BACKENDS
        model = Model(pair, nothing, 2)
        jacobian = [b a; 0 exp(b); 1 0]
        hvp = [v[2] v[1]; 0 exp(b)*v[2]; 0 0]
        expected = (
            "jacobian" => jacobian, "vjp" => jacobian' * u, "jvp" => jacobian * v,
            "hvp" => hvp, "vjp-input" => hvp' * u, "vjp-cotangent" => jacobian * v,
        )
        for (operator, wanted) in expected
            prepared = prepare(backend, operator, model, x0)
            cotangent, tangent = u[eachindex(prepared.cotangent)], v[eachindex(prepared.tangent)]
            value, result = evaluate!(prepared, x; cotangent, tangent)
            @test value ≈ pair(x, nothing)
            @test result ≈ vec(wanted)
        end
    end

    @testset "a point outside the domain leaves nothing behind, $backend" for backend in BACKENDS
        prepared = prepare(backend, "gradient", Model((x, data) -> x[1] * x[2] + log(x[1]), nothing, 2), x0)
        @test all(isnan, evaluate!(prepared, [-1.0, 1.0])[2])
        @test evaluate!(prepared, x)[2] ≈ [b + 1 / a, a]
    end

    @testset "the clock makes every call" begin
        calls = Ref(0)
        prepared = prepare(Forward(), "value", Model((x, count) -> count[] += 1, calls, 2), x0)
        calls[] = 0
        @test clock(prepared, 1000) > 0
        @test calls[] == 1000
    end

    @testset "NumPy's results where Julia throws" begin
        @test all(isnan, [Prelude.logit(2.0), Prelude.gamma(-1.0), Prelude.ndtri(2.0), Prelude.xlogy(1.0, -1.0)])
        @test Prelude.xlogy(0.0, -1.0) == 0
        @test all(isnan, Prelude.lower_cholesky([1.0 0; 2 1]))
        @test all(isnan, Prelude.solve([1.0 2; 2 4], [1.0, 1]))
        @test Prelude.reshape_rows(1:6, 2, 3) == [1 2 3; 4 5 6]
    end

    @testset "a reduction takes as many instructions for many rows as for few" begin
        function instructions(rows)
            tape = ReverseDiff.GradientTape(a -> sum(Prelude.over(Prelude.logsumexp, a, (2,))), ones(rows, 2))
            return length(tape)
        end
        @test instructions(500) == instructions(5)
    end
end
