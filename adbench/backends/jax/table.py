"""Each primitive as a JAX user writes it."""

from adbench.backends.python.expressions import (
    ARRAY_SYNTAX,
    Expr,
    Row,
    axes,
    call,
    function,
    functions,
    infix,
    joined,
    member,
    subscript,
)
from adbench.program.expansions.bessel import BESSEL
from adbench.program.primitives import Key

IMPORTS = """\
import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.scipy import linalg, special

jax.config.update("jax_enable_x64", True)"""

HELPERS = {
    "in_parts": """
def in_parts(*arrays):
    return tuple(part for z in arrays for part in (z.real, z.imag))
""",
    "scale_gradient": """
@jax.custom_jvp
def scale_gradient(v, factor):
    return v


@scale_gradient.defjvp
def scale_tangent(primals, tangents):
    return scale_gradient(*primals), primals[1] * tangents[0]
""",
}


def _reduction(name: str) -> Row:
    return lambda a, axis: call(name, a, **axes(a, axis, "axis"))


def _joining(name: str) -> Row:
    return lambda *arrays, axis: call(name, f"[{joined(arrays)}]", **({"axis": axis} if axis else {}))


def _put(array: Expr, value: Expr, *indices: Expr, key: Key) -> Expr:
    return call(f"{member(array, 'at')}[{subscript(array.shape, key, indices)}].set", value)


def _scale_gradient(v: Expr, factor: Expr) -> Expr:
    return call("lax.stop_gradient", v) if factor.constant == 0 else call("scale_gradient", v, factor)


def _eig(a: Expr) -> Expr:
    found = call("lax.linalg.eig", a, compute_left_eigenvectors=False, enable_eigvec_derivs=True)
    return call("in_parts", f"*{found}")


# The primitives that JAX has no function for.
EXPANSIONS = BESSEL

TABLE: dict[str, Row] = {
    **ARRAY_SYNTAX,
    **functions("jnp", "abs sign maximum minimum clip where isnan isinf isfinite"),
    **functions("jnp", "sqrt cbrt exp expm1 log log1p log2 log10 logaddexp hypot floor ceil rint"),
    **functions("jnp", "sin cos tan arcsin arccos arctan arctan2 sinh cosh tanh arcsinh arccosh arctanh"),
    **functions("special", "expit logit xlogy xlog1py gamma gammaln digamma betaln"),
    **functions("special", "erf erfc erfcx erfinv ndtr log_ndtr ndtri gammainc gammaincc betainc i0e i1e"),
    **functions("jax.nn", "softplus log_expit:log_sigmoid softmax log_softmax"),
    **functions("jnp", "argmax argmin argsort sort cumsum cumprod diagonal"),
    **functions("jnp.linalg", "inv det slogdet solve"),
    **{name: _reduction(f"jnp.{name}") for name in ("sum", "prod", "max", "min", "any", "all")},
    "logsumexp": _reduction("special.logsumexp"),
    "norm": _reduction("jnp.linalg.vector_norm"),
    "power": infix("**"),
    "polygamma": lambda a, order: call("special.polygamma", order, a),
    "cast": lambda a, dtype: call(member(a, "astype"), dtype),
    "scale_gradient": _scale_gradient,
    "detach": function("lax.stop_gradient"),
    "broadcast_to": lambda a, shape: call("jnp.broadcast_to", a, shape),
    "transpose": lambda a, axes: Expr(member(a, "T")) if axes == (1, 0) else call("jnp.transpose", a, axes),
    "concatenate": _joining("jnp.concatenate"),
    "stack": _joining("jnp.stack"),
    "put": _put,
    "scatter_add": lambda values, indices, size: call("jax.ops.segment_sum", values, indices, size),
    # By default JAX averages the two triangles, where NumPy reads the lower one. Its derivative rule for
    # `eigh` averages them all the same, which is the library's to answer for.
    "cholesky": function("jnp.linalg.cholesky", symmetrize_input=False),
    "eigh": function("jnp.linalg.eigh", symmetrize_input=False),
    "eigvalsh": function("jnp.linalg.eigvalsh", symmetrize_input=False),
    **functions("jnp.linalg", "qr svdvals"),
    "svd": function("jnp.linalg.svd", full_matrices=False),
    "pinv": lambda a, cutoff: call("jnp.linalg.pinv", a, rtol=cutoff),
    # JAX documents that the derivative of its `lstsq` fails at low rank. That of `pinv` holds there.
    "lstsq": lambda a, b, cutoff: infix("@")(call("jnp.linalg.pinv", a, rtol=cutoff), b),
    # By default it is NaN from a norm of 350,000, which stiff rate matrices pass.
    "expm": function("linalg.expm", max_squarings=40),
    "eig": _eig,
    "eigvals": lambda a: call("in_parts", call("jnp.linalg.eigvals", a)),
    "fft": lambda *parts: call("in_parts", call("jnp.fft.fft", call("lax.complex", *parts))),
    "rfft": lambda a: call("in_parts", call("jnp.fft.rfft", a)),
    "irfft": lambda *parts, size: call("jnp.fft.irfft", call("lax.complex", *parts), size),
    "solve_triangular": function("linalg.solve_triangular"),
}
