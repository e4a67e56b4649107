"""The solvers as a JAX user calls them: diffrax, quadax and optimistix. A solve that fails gives NaN."""

import math

from adbench.backends.python.expressions import Expr, call
from adbench.backends.python.writer import Writer
from adbench.program.graph import Node
from adbench.program.holders import solvers

NAMES = ("diffrax", "optimistix", "quadax", "DampedNewton", "detached")

HELPERS = {
    "solve_ode": """
import diffrax


def solve_ode(slope, start, times, method, adjoint, rtol, atol, max_step=None):
    solution = diffrax.diffeqsolve(
        diffrax.ODETerm(lambda t, y, _: slope(t, y)),
        method,
        times[0],
        times[-1],
        None,
        start,
        saveat=diffrax.SaveAt(ts=times),
        stepsize_controller=diffrax.PIDController(rtol, atol, dtmax=max_step),
        adjoint=adjoint,
        max_steps=2**15 - 1,
        throw=False,
    )
    return solution.ys * jnp.where(solution.result == diffrax.RESULTS.successful, 1.0, jnp.nan)
""",
    "integrate": """
import quadax


def integrate(integrand, low, high, rtol, atol):
    # quadax can carry only floats, so a loop's indices and masks go through it as floats.
    traced = jax.make_jaxpr(integrand)(low)
    jaxpr = traced.jaxpr

    def flagged(t, *outer):
        outer = [each.astype(variable.aval.dtype) for each, variable in zip(outer, jaxpr.constvars)]
        (values,) = jax.core.eval_jaxpr(jaxpr, outer, t)
        # quadax takes what is not finite for zero. The last entry measures how much of the range that is.
        return jnp.append(values, ~jnp.isfinite(values).all())

    totals, report = quadax.quadgk(
        flagged,
        jnp.stack([low, high]),
        args=tuple(jnp.asarray(each, float) for each in traced.consts),
        epsabs=atol,
        epsrel=rtol,
        max_ninter=128,
        adjoint=quadax.LeibnizAdjoint(),
    )
    close = (report.status != quadax.STATUS.divergent) & (report.err <= 1e-10 * jnp.abs(totals).max())
    converged = ((report.status == 0) | close) & (jnp.abs(totals[-1]) <= 1e-12 * jnp.abs(high - low))
    total = totals[:-1].reshape(traced.out_avals[0].shape)
    # A failure has to go round quadax to reach the derivative.
    return lax.cond(converged, lambda: total, lambda: jnp.nan * integrand(low) * low * high)
""",
    "implicit": """
def detached(residual, z):
    traced = jax.make_jaxpr(residual)(z)
    return lambda z: jax.core.eval_jaxpr(traced.jaxpr, lax.stop_gradient(traced.consts), z)[0]


def implicit(residual, plain, root, found):
    # Each Newton step from the root, with its Jacobian held fixed, makes one more derivative right.
    # optimistix's own rule raises an error at a NaN, and loses second derivatives inside a scan.
    slope = jax.jacfwd(plain)(root)
    inverse = (jnp.linalg.inv(slope) if root.ndim else 1 / slope) * jnp.where(found, 1.0, jnp.nan)
    for _ in range(2):
        root = root - jnp.dot(inverse, residual(root))
    return root
""",
    "root_between": """
import optimistix


def root_between(residual, low, high, rtol, atol):
    low, high = lax.stop_gradient((jnp.minimum(low, high), jnp.maximum(low, high)))
    plain = detached(residual, low)
    at_low, at_high = plain(low), plain(high)
    # Bisection holds the residual to `atol` as well, so it gets one that rises at a slope of about 1.
    rise = (at_high - at_low) / (high - low)
    rise = jnp.where(jnp.isfinite(rise), rise, jnp.sign(rise))
    high = jnp.where(at_low == 0, low, high)
    low = jnp.where(at_high == 0, high, low)
    solution = optimistix.root_find(
        lambda z, _: plain(z) / rise,
        optimistix.Bisection(rtol, atol, flip=False),
        (low + high) / 2,
        options={"lower": low, "upper": high},
        max_steps=128,
        throw=False,
    )
    return implicit(residual, plain, solution.value, jnp.sign(at_low) * jnp.sign(at_high) <= 0)
""",
    "root_near": """
import optimistix


class DampedNewton(optimistix.GaussNewton):
    def __init__(self, rtol, atol):
        super().__init__(rtol, atol)
        self.search = optimistix.BacktrackingArmijo()


def root_near(residual, guess, rtol, atol):
    guess = lax.stop_gradient(guess)
    plain = detached(residual, guess)
    root = optimistix.root_find(lambda z, _: plain(z), DampedNewton(rtol, atol), guess, throw=False).value
    # The search also ends at a least residual that is not zero.
    left, at_guess = (jnp.abs(plain(z)).max() for z in (root, guess))
    return implicit(residual, plain, root, left <= max(rtol, atol, 1e-8) * (1 + at_guess))
""",
}


def write(out: Writer, node: Node, function: str, inputs: list[Expr], forward: bool) -> Expr:
    params = node.params
    atol = call("jnp.array", list(params["atol"])) if isinstance(params["atol"], tuple) else params["atol"]
    arguments, options = [], {"rtol": params["rtol"], "atol": atol}
    if node.op == "ode":
        # Another solver differentiates its function in both modes, whichever the whole is in.
        nested = any(node in each.blocks[0].walk() for each in solvers(out.program.body))
        adjoint = "DirectAdjoint" if nested else "ForwardMode" if forward else "RecursiveCheckpointAdjoint"
        method = "Kvaerno5" if params["implicit"] else "Dopri5"
        helper, arguments = "solve_ode", [f"diffrax.{method}()", f"diffrax.{adjoint}()"]
        options |= {"max_step": params["max_step"]} if math.isfinite(params["max_step"]) else {}
        sentence = f"ODEs are solved by diffrax's {method}, and differentiated through its steps."
    elif node.op == "quad":
        helper, sentence = (
            "integrate",
            "Integrals are taken by quadax's adaptive Gauss-Kronrod rule, and differentiated by Leibniz's.",
        )
    else:
        helper, method = ("root_between", "bisection") if len(inputs) == 2 else ("root_near", "damped Newton")
        sentence = f"Roots are found by optimistix's {method} method, and differentiated implicitly."
        out.definitions["implicit"] = HELPERS["implicit"]
    out.definitions[helper], out.methods[sentence] = HELPERS[helper], None
    return call(helper, function, *inputs, *arguments, **options)
