"""Each cause in words, with the change that removes it."""

from collections.abc import Sequence
from dataclasses import dataclass

from adbench.program.facts import Trait
from adbench.program.graph import Node, Source
from adbench.program.holders import holder
from adbench.program.primitives import has
from adbench.verdicts import remedies
from adbench.verdicts.fidelity import MISTRANSLATED
from adbench.verdicts.remedies import OTHER_BACKEND
from adbench.verdicts.stairs import STAIRCASE, Gap

KINK, MASKED, DEGENERATE, TAIL, UNKNOWN = (
    "kink",
    "masked-nan",
    "degenerate-matrix",
    "tail-precision",
    "unknown",
)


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
    if node.source and node.source.call and remedies.called(node) != node.op:
        name = f"call of {remedies.called(node)}"
    return f"the {name}{place(node.source)}"


def _also(node: Node, shown: Node | None, verb: str) -> str:
    differs = shown is not None and shown.source not in (None, node.source)
    return f" {verb}{place(shown.source)}." if shown and differs else ""


def masked(node: Node, shown: Node | None, fix: str) -> Diagnosis:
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
        fix = remedies.SERIES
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
    return Diagnosis(DEGENERATE, explanation, f"{fix}. Or {OTHER_BACKEND}.", node.source)


def one_triangle(node: Node) -> Diagnosis:
    explanation = (
        f"The matrix of {_operation(node)} is not symmetric. NumPy reads one triangle of it, but the "
        "library's derivative takes the two to be equal."
    )
    fix = "Fill both triangles first: a = np.tril(a) + np.tril(a, -1).T."
    return Diagnosis("asymmetric-matrix", explanation, fix, node.source)


def overflow(node: Node) -> Diagnosis:
    explanation = (
        f"A number leaves the range of float64 in {_operation(node)}, though the true result is finite."
    )
    return Diagnosis(TAIL, explanation, remedies.in_range(node), node.source)


def inaccurate(node: Node) -> Diagnosis:
    explanation = (
        f"The library loses accuracy in {_operation(node)} this far out, "
        "though it is right for moderate arguments."
    )
    return Diagnosis(TAIL, explanation, remedies.in_the_tail(node), node.source)


def cancellation(found: Sequence[tuple[Node, str]]) -> Diagnosis:
    """`found` are the operations that lose digits, each with its remedy."""
    places = ", and in ".join(_operation(node) for node, _ in found)
    fix = " ".join(dict.fromkeys(remedy for _, remedy in found))
    each = " Each of them is enough to spoil the result." * (len(found) > 1)
    return Diagnosis(TAIL, f"Rounding takes most of the digits in {places}.{each}", fix, found[0][0].source)


def removable(node: Node) -> Diagnosis:
    explanation = (
        f"The denominator of {_operation(node)} all but vanishes here. The function has a limit there, "
        "but its "
        "terms cancel on the way, and their derivatives cancel sooner."
    )
    return Diagnosis(TAIL, explanation, remedies.SERIES, node.source)


def gap(found: Gap) -> Diagnosis:
    node = found.node
    if found.cause != STAIRCASE:
        explanation = (
            f"This point lies in a special case, chosen by {_operation(node)}. The formula there has the "
            "function's value but not its slope, so a fit that comes here cannot tell which way to leave."
        )
        return Diagnosis(KINK, explanation, remedies.SERIES, node.source)
    explanation = (
        f"The code is a staircase of small steps, made by {_operation(node)}. Automatic differentiation "
        "gives "
        "the slope of one flat step, and not that of the stairs."
    )
    fix = (
        "After a search such as bisection, take one Newton step from its result, "
        "root - f(root) / slope(root), which carries the derivative. Read a table with np.interp, and do not "
        "round what depends on the parameters."
    )
    return Diagnosis(STAIRCASE, explanation, fix, node.source)


def fusion(tie: Node | None, fallback: Source | None) -> Diagnosis:
    """`tie` is a choice that is exactly on its threshold."""
    explanation = "The same code is right here when XLA compiles it without fusing operations."
    if tie is not None:
        explanation += (
            f" Fused code may work out {_operation(tie)} twice, with different rounding. "
            "It is on its threshold, so the two can disagree."
        )
    fix = f'Give jax.jit compiler_options={{"xla_disable_hlo_passes": "fusion"}}, or {OTHER_BACKEND}.'
    return Diagnosis("fusion", explanation, fix, tie.source if tie and tie.source else fallback)


def ours(node: Node) -> Diagnosis:
    explanation = (
        f"That arises inside adbench's own formula for {_operation(node)}, so it says nothing about the "
        "backend."
    )
    fix = f"Write {remedies.called(node)} out with elementary functions, and please report this to adbench."
    return Diagnosis(MISTRANSLATED, explanation, fix, node.source)


def unknown(node: Node | None, fallback: Source | None) -> Diagnosis:
    explanation = "Running parts of the function did not narrow the fault down."
    if node is not None:
        explanation = f"It first goes wrong in {_operation(node)}, for none of the usual reasons."
    fix = f"Write that line with other operations, or {OTHER_BACKEND}, and tell the library's maintainers."
    return Diagnosis(UNKNOWN, explanation, fix, node.source if node else fallback)
