"""Each cause in words, with the change that removes it."""

from dataclasses import dataclass

from adbench.program.facts import Trait
from adbench.program.graph import Node, Source
from adbench.program.holders import holder
from adbench.program.primitives import has

KINK, MASKED, DEGENERATE, TAIL, UNKNOWN = (
    "kink",
    "masked-nan",
    "degenerate-matrix",
    "tail-precision",
    "unknown",
)

_OTHER_BACKEND = "use a backend that is correct for this function"


@dataclass(frozen=True)
class Diagnosis:
    """`local` says that the fault was seen to vanish a small step away."""

    cause: str
    explanation: str
    fix: str
    source: Source | None = None
    local: bool = False


def place(source: Source | None) -> str:
    """A line of the user's code, to follow a noun."""
    if source is None:
        return ""
    return f" at {source} (`{source.text:.160}`)" if source.text else f" at {source}"


def _operation(node: Node) -> str:
    if node.blocks:
        return f"the {holder(node).noun}{place(node.source)}"
    names = {"integer_power": "power", "divide": "division"}
    names |= {"subtract": "subtraction", "add": "addition", "multiply": "product", "softplus": "logaddexp"}
    name = "comparison" if node.outputs[0].dtype == "bool" else names.get(node.op, node.op)
    return f"the {name}{place(node.source)}"


def _also(node: Node, shown: Node | None, verb: str) -> str:
    differs = shown is not None and shown.source not in (None, node.source)
    return f" {verb}{place(shown.source)}." if shown and differs else ""


def masked(node: Node, shown: Node | None, bad_data: tuple[str, bool] | None) -> Diagnosis:
    """`bad_data` is the name of data that brought the NaN in, and whether it is an infinity."""
    fix = (
        "Give that operation a safe argument wherever its result is discarded, and keep the outer np.where: "
        "safe = np.where(ok, t, 1.0), then np.where(ok, f(safe), other)."
    )
    if shown is not None and shown.op in ("logsumexp", "logaddexp", "softmax", "log_softmax"):
        fix = (
            "Write a large finite number, such as -1e30, for the log of an impossible case, "
            "in place of -np.inf."
        )
    elif bad_data and bad_data[1]:
        name = bad_data[0]
        fix = (
            f"Keep the infinite {name} out of the arithmetic: safe = np.where(np.isinf({name}), 0.0, "
            f"{name}), "
            f"compute the term from safe, and put its limit back with np.where(np.isinf({name}), "
            "limit, term)."
        )
    elif bad_data:
        name = bad_data[0]
        fix = (
            "Replace the missing values before they meet a parameter: "
            f"safe = np.where(np.isnan({name}), 0.0, {name}). "
            "Compute the term from safe, and keep the mask that drops it."
        )
    explanation = (
        f"A NaN or infinity in {_operation(node)} leaves no trace in the true value, "
        "but it reaches the derivative, since 0 times either is NaN."
    )
    return Diagnosis(
        MASKED, explanation + _also(node, shown, "The derivative is first wrong"), fix, node.source
    )


def masked_slope(node: Node) -> Diagnosis:
    explanation = (
        f"The slope of {_operation(node)} is infinite or undefined for a term that adds nothing to the "
        "derivative, and 0 times that is NaN."
    )
    fix = (
        "Give it a safe argument there and put the result back: safe = np.where(t == 0, 1.0, t), then "
        "np.where(t == 0, 0.0, f(safe))."
    )
    return Diagnosis(MASKED, explanation, fix, node.source)


def kink(node: Node, shown: Node | None) -> Diagnosis:
    if node.op in ("norm", "sqrt", "hypot", "cbrt", "power"):
        fix = (
            "Do not go through the root or the real power: write np.sum(d**2) for a squared norm, and whole "
            "exponents as integers. Or add a tiny constant to its argument."
        )
    elif node.op in ("equal", "not_equal"):
        fix = (
            "Make the special case carry the slope too: return the first terms of the series there, "
            "not a constant."
        )
    else:
        fix = (
            "Use one smooth function for the pieces, such as np.logaddexp(0, t) for "
            "np.maximum(t, 0) + np.log1p(np.exp(-np.abs(t))). "
            "Or choose between whole smooth formulas with one "
            "np.where(t > 0, ...), with no abs, maximum or clip inside them."
        )
    explanation = (
        f"The function is smooth here, but is written with {_operation(node)}, which is exactly on its kink. "
        "The slope that the library gives it there does not add up to the true one."
    )
    return Diagnosis(KINK, explanation + _also(node, shown, "The pieces meet"), fix, node.source)


def degenerate(node: Node, kind: str) -> Diagnosis:
    fixes = {
        "solve": (
            "Write np.linalg.inv(a) @ b for np.linalg.solve(a, b), "
            "or use a Cholesky factor if a is a covariance"
        ),
        "det": "Write a small determinant out, as a[0, 0] * a[1, 1] - a[0, 1] * a[1, 0]",
    }
    fix = fixes.get(node.op, "Start and stay away from such a matrix")
    if has(node, Trait.SPECTRAL):
        fix = (
            "Get the same quantity from a Cholesky factor, solve or slogdet, "
            "or add distinct jitter to the diagonal"
        )
    explanation = (
        f"The matrix of {_operation(node)} {kind} here, and the library's derivative does not hold for that."
    )
    return Diagnosis(DEGENERATE, explanation, f"{fix}. Or {_OTHER_BACKEND}.", node.source)


def tail(node: Node, how: str) -> Diagnosis:
    """`how` is "overflow", "cancellation" or "library"."""
    what = {
        "overflow": (
            f"A number leaves the range of float64 in {_operation(node)}, though the true result is finite."
        ),
        "cancellation": (
            f"Rounding takes most of the digits in {_operation(node)}, on any library that computes it so."
        ),
        "library": (
            f"The library loses accuracy in {_operation(node)} this far out, "
            "though it is right for moderate arguments."
        ),
    }[how]
    if node.op in ("ndtr", "erf", "erfc"):
        fix = (
            "Stay on the log scale: scipy.special.log_ndtr(z) for np.log(ndtr(z)), "
            "and log_ndtr(-z) for the upper tail."
        )
    else:
        fix = (
            "Use a form made for the tail: "
            "np.logaddexp or logsumexp for a log of summed exponentials, expit and "
            "log_expit for the logistic, log_ndtr(-z) for np.log(1 - ndtr(z)), "
            "and np.log1p or np.expm1 near zero."
        )
    return Diagnosis(TAIL, what, fix, node.source)


def unknown(node: Node | None, fallback: Source | None) -> Diagnosis:
    explanation = "Running parts of the function did not narrow the fault down."
    if node is not None:
        explanation = f"It first goes wrong in {_operation(node)}, for none of the usual reasons."
    fix = f"Write that line with other operations, or {_OTHER_BACKEND}, and tell the library's maintainers."
    return Diagnosis(UNKNOWN, explanation, fix, node.source if node else fallback)
