"""Each primitive as a PyTorch user writes it."""

from adbench.backends.python.expressions import (
    ARITHMETIC,
    ARRAY_SYNTAX,
    CHOICE,
    NOT,
    OR,
    Expr,
    Row,
    axes,
    call,
    function,
    functions,
    index,
    infix,
    joined,
    member,
    packed,
    subscript,
)
from adbench.program.expansions.bessel import BESSEL
from adbench.program.expansions.beta import betainc
from adbench.program.expansions.terms import Expansion
from adbench.program.primitives import Key

IMPORTS = """\
import numpy as np
import torch
import torch.nn.functional as F"""

DTYPES = {"float": "torch.float64", "int": "torch.int64", "bool": "torch.bool"}

# What PyTorch has no one function for. Only `ScaleGradient` brings a derivative rule.
HELPERS = {
    "betaln": """
def betaln(a, b):
    return torch.lgamma(a) + torch.lgamma(b) - torch.lgamma(a + b)
""",
    "cbrt": """
def cbrt(a):
    return torch.sign(a) * torch.abs(a) ** (1 / 3)
""",
    "cholesky": """
def cholesky(matrix):
    factor, failed = torch.linalg.cholesky_ex(matrix)
    return factor * math.nan if (failed.any() if failed.ndim else failed) else factor
""",
    "gamma_function": """
def gamma_function(a):
    size = torch.exp(torch.lgamma(a))
    return torch.where((a < 0) & (torch.floor(a) % 2 == 1), -size, size)
""",
    "in_parts": """
def in_parts(*arrays):
    return tuple(part for z in arrays for part in (z.real, z.imag))
""",
    "put": """
def put(array, where, value):
    changed = array.clone()
    changed[where] = value
    return changed
""",
    "ScaleGradient": """
class ScaleGradient(torch.autograd.Function):
    generate_vmap_rule = True

    @staticmethod
    def forward(v, factor):
        return v.clone()

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.factor = inputs[1]

    @staticmethod
    def backward(ctx, cotangent):
        return ctx.factor * cotangent, None

    @staticmethod
    def jvp(ctx, tangent, _):
        return ctx.factor * tangent
""",
}


def _along(name: str, **fixed: object) -> Row:
    return lambda a, axis: call(name, a, dim=axis, **fixed)


def _reduction(name: str) -> Row:
    return lambda a, axis: call(name, a, **axes(a, axis, "dim"))


def _joining(name: str) -> Row:
    return lambda *arrays, axis: call(name, f"[{joined(arrays)}]", **({"dim": axis} if axis else {}))


def _number_first(op: str, name: str) -> Row:
    """With a number on its left an operator detours through Python, and `/` becomes two operations."""
    return lambda a, b: call(name, a, b) if a.plain else infix(op)(a, b)


def _prod(a: Expr, axis: tuple[int, ...]) -> Expr:
    if len(axis) == len(a.shape):
        return call("torch.prod", a)
    for each in reversed(axis):
        a = call("torch.prod", a, dim=each)
    return a


def _index(array: Expr, *indices: Expr, key: Key) -> Expr:
    sliced = [(entry, size) for entry, size in zip(key, array.shape) if entry is not None]
    if indices and indices[0].shape and all(entry == slice(0, size, 1) for entry, size in sliced):
        # Its backward pass is much cheaper than that of `array[indices]`.
        return call(member(array, "index_select"), key.index(None), *indices)
    return index(array, *indices, key=key)


def _put(array: Expr, value: Expr, *indices: Expr, key: Key) -> Expr:
    return call("put", array, f"np.s_[{subscript(array.shape, key, indices)}]", value)


def _scatter_add(values: Expr, indices: Expr, size: int) -> Expr:
    zeros = call("torch.zeros", packed((size, *values.shape[1:])), dtype=DTYPES["float"])
    return call(member(zeros, "index_add"), 0, indices, values)


def _scale_gradient(v: Expr, factor: Expr) -> Expr:
    if factor.constant == 0:
        return call(member(v, "detach"))
    return call("ScaleGradient.apply", v, factor if factor.plain else call("float", factor))


def _solve_triangular(matrix: Expr, right: Expr, lower: bool) -> Expr:
    if len(right.shape) == 2:
        return call("torch.linalg.solve_triangular", matrix, right, upper=not lower)
    column = call(member(right, "unsqueeze"), 1)
    return call(member(call("torch.linalg.solve_triangular", matrix, column, upper=not lower), "squeeze"), 1)


def _lstsq(matrix: Expr, right: Expr, cutoff: float) -> Expr:
    # The default driver does not find the rank by singular values, as NumPy does.
    return Expr(member(call("torch.linalg.lstsq", matrix, right, rcond=cutoff, driver='"gelsd"'), "solution"))


# The primitives that PyTorch has no function for, or none that it can differentiate.
EXPANSIONS: dict[str, Expansion] = {**BESSEL, "betainc": betainc}

TABLE: dict[str, Row] = {
    **ARRAY_SYNTAX,
    **functions("torch", "abs sign maximum minimum clip:clamp where isnan isinf isfinite diagonal"),
    **functions("torch", "sqrt exp expm1 log log1p log2 log10 logaddexp hypot floor ceil rint:round"),
    **functions("torch", "sin cos tan arcsin arccos arctan arctan2 sinh cosh tanh arcsinh arccosh arctanh"),
    **functions("torch", "expit:sigmoid logit xlogy gammaln:lgamma digamma erf erfc erfinv"),
    **functions("torch.special", "xlog1py erfcx ndtr log_ndtr ndtri gammainc gammaincc i0e i1e"),
    **functions("torch.linalg", "det slogdet eigh eigvalsh"),
    **{name: _reduction(f"torch.{name}") for name in ("sum", "any", "all")},
    **{name: _along(f"torch.{name}") for name in ("argmax", "argmin", "cumsum", "cumprod")},
    **{name: _along(f"torch.{name}") for name in ("softmax", "log_softmax")},
    "subtract": _number_first("-", "torch.sub"),
    "divide": _number_first("/", "torch.div"),
    "power": _number_first("**", "torch.pow"),
    # `//` has no derivative in PyTorch, and this form has.
    "floor_divide": function("torch.div", rounding_mode='"floor"'),
    # Past its threshold softplus returns its argument: 1e-10 off at the default of 20, and exact at 40.
    "softplus": function("F.softplus", threshold=40),
    "log_expit": function("F.logsigmoid"),
    "cbrt": function("cbrt"),
    "gamma": function("gamma_function"),
    "betaln": function("betaln"),
    "polygamma": lambda a, order: call("torch.polygamma", order, a),
    "cast": lambda a, dtype: call(member(a, {"float": "double", "int": "long", "bool": "bool"}[dtype])),
    "scale_gradient": _scale_gradient,
    "detach": lambda a: call(member(a, "detach")),
    "prod": _prod,
    "max": _reduction("torch.amax"),
    "min": _reduction("torch.amin"),
    "norm": _reduction("torch.linalg.vector_norm"),
    "logsumexp": lambda a, axis: call("torch.logsumexp", a, dim=packed(axis)),
    "argsort": _along("torch.argsort", stable=True),
    "sort": lambda a, axis: Expr(member(call("torch.sort", a, dim=axis, stable=True), "values")),
    "broadcast_to": lambda a, shape: call(member(a, "expand"), *(shape or [()])),
    "transpose": lambda a, axes: Expr(member(a, "T")) if axes == (1, 0) else call(member(a, "permute"), axes),
    "concatenate": _joining("torch.cat"),
    "stack": _joining("torch.stack"),
    "index": _index,
    "put": _put,
    "scatter_add": _scatter_add,
    "cholesky": function("cholesky"),
    "inv": lambda a: Expr(member(call("torch.linalg.inv_ex", a), "inverse")),
    "solve": lambda a, b: Expr(member(call("torch.linalg.solve_ex", a, b), "result")),
    "solve_triangular": _solve_triangular,
    **functions("torch.linalg", "qr svdvals expm:matrix_exp"),
    "svd": function("torch.linalg.svd", full_matrices=False),
    "pinv": lambda a, cutoff: call("torch.linalg.pinv", a, rtol=cutoff),
    "lstsq": _lstsq,
    "eig": lambda a: call("in_parts", f"*{call('torch.linalg.eig', a)}"),
    "eigvals": lambda a: call("in_parts", call("torch.linalg.eigvals", a)),
    "fft": lambda *parts: call("in_parts", call("torch.fft.fft", call("torch.complex", *parts))),
    "rfft": lambda a: call("in_parts", call("torch.fft.rfft", a)),
    "irfft": lambda *parts, size: call("torch.fft.irfft", call("torch.complex", *parts), size),
    # Not primitives: see `rewrite`.
    "unbind": lambda a: call(member(a, "unbind")),
    "split": lambda a, sizes: call(member(a, "split_with_sizes"), sizes),
    "tolist": lambda a: call(member(a, "tolist")),
    "row": lambda rows, at: Expr(f"{rows}[{at}]"),
}

# The rows that take Python numbers as they are, so long as one operand is a tensor.
TAKES_NUMBERS = {*ARITHMETIC, "power", "where", "xlogy", "xlog1py", "put", "scale_gradient"}

# The rows for Python numbers alone, which cost a hundredth of an operation on tensors.
NUMBER_TABLE: dict[str, Row] = {
    **ARITHMETIC,
    "abs": function("abs"),
    "logical_not": lambda a: Expr(f"not {a.at_least(NOT)}", NOT),
    "cast": lambda a, dtype: call(dtype, a),
    "where": lambda c, a, b: Expr(f"{a.at_least(OR)} if {c.at_least(OR)} else {b}", CHOICE),
}
