"""One row for each elementwise primitive, and its three spellings: on numbers, fused, and on a tape."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from adbench.backends.julia.dialects import EVERY_LIBRARY
from adbench.backends.julia.family import Family, Limit
from adbench.backends.julia.syntax import Expr, Rank, call, infix, literal, prefix
from adbench.program import composites
from adbench.program.graph import Node


@dataclass(frozen=True)
class Row:
    """A Julia function or, with a `rank`, an operator.

    `ruled` says that ReverseDiff records it as one instruction. Any other goes through `forward`, or a
    tape would hold its steps and keep its branches.
    """

    name: str
    rank: Rank | None = None
    ruled: bool = True


def _same_name(names: str, *, ruled: bool = True) -> dict[str, Row]:
    return {name: Row(name, ruled=ruled) for name in names.split()}


def _renamed(**names: str) -> dict[str, Row]:
    return {op: Row(name) for op, name in names.items()}


_CASTS = {"float": "Float64", "int": "to_int", "bool": "to_bool"}

# A callable picks the row by the node's parameters.
ELEMENTWISE: dict[str, Row | Callable[[Node], Row]] = {
    "add": Row("+", Rank.SUM),
    "subtract": Row("-", Rank.SUM),
    "multiply": Row("*", Rank.PRODUCT),
    "divide": Row("/", Rank.PRODUCT),
    "negative": Row("-", Rank.SIGN),
    **_same_name("abs sqrt cbrt exp expm1 log log1p log2 log10 logaddexp hypot"),
    **_same_name("sin cos tan sinh cosh tanh digamma erf erfc erfcx"),
    **_renamed(arcsin="asin", arccos="acos", arctan="atan", arctan2="atan"),
    **_renamed(arcsinh="asinh", arccosh="acosh", arctanh="atanh"),
    **_renamed(maximum="max", minimum="min", remainder="mod", power="pow"),
    **_renamed(softplus="log1pexp", expit="logistic", gammaln="lgamma"),
    **_same_name("floor ceil floor_divide log_expit logit xlogy xlog1py gamma betaln", ruled=False),
    **_same_name("erfinv ndtr log_ndtr ndtri gammainc gammaincc betainc i0e i1e", ruled=False),
    **_same_name("kve ive jv yv", ruled=False),
    "sign": Row("signum", ruled=False),
    "rint": Row("round", ruled=False),
    "polygamma": Row("polygamma", ruled=False),
    "integer_power": lambda node: Row("abs2") if _squares(node) else Row("^", Rank.POWER, ruled=False),
    "less": Row("<", Rank.COMPARISON),
    "less_equal": Row("<=", Rank.COMPARISON),
    "greater": Row(">", Rank.COMPARISON),
    "greater_equal": Row(">=", Rank.COMPARISON),
    "equal": Row("==", Rank.COMPARISON),
    "not_equal": Row("!=", Rank.COMPARISON),
    **_same_name("isnan isinf isfinite"),
    "logical_and": Row("&", Rank.PRODUCT),
    "logical_or": Row("|", Rank.SUM),
    "logical_xor": Row("xor"),
    "logical_not": Row("!", Rank.SIGN),
    "where": Row("select"),
    "cast": lambda node: Row(_cast_name(node)),
    # These two come from `rewrites`.
    "indicator": lambda node: Row(f"indicator({node.params['test']})", ruled=False),
    "choose": Row("choose"),
}

_NO_BETA = "SpecialFunctions.beta_inc takes floats only, and has no derivative rule"
_NO_SHAPE = "there is no rule for SpecialFunctions.gamma_inc in its shape parameter"

FAMILY = Family(
    imports={
        "Base": "abs abs2 asinh atan broadcast cbrt ceil cosh exp expm1 floor hypot identity ifelse isfinite "
        "isinf isnan max min mod round sinh tanh xor",
        "LogExpFunctions": "log1pexp logaddexp logistic",
        # NaNMath's functions give NaN where Base's throw.
        "NaNMath": "acos acosh asin atanh cos lgamma log log10 log1p log2 pow sin sqrt tan",
        "SpecialFunctions": "digamma erf erfc erfcx polygamma",
        ".Prelude": "betainc betaln choose erfinv floor_divide forward fused gamma gammainc gammaincc "
        "i0e i1e indicator log_expit log_ndtr logit ndtr ndtri select signum to_bool to_int xlog1py xlogy",
    },
    limits=[
        Limit("betainc", EVERY_LIBRARY, _NO_BETA, stop=2),
        Limit("gammainc gammaincc", EVERY_LIBRARY, _NO_SHAPE, stop=1),
    ],
)


def _squares(node: Node) -> bool:
    return node.params["exponent"] == 2


def _cast_name(node: Node) -> str:
    given, wanted = node.inputs[0].dtype, node.outputs[0].dtype
    return "identity" if given == wanted else "Int" if (given, wanted) == ("bool", "int") else _CASTS[wanted]


def row_of(node: Node) -> Row:
    row = ELEMENTWISE[node.op]
    return row if isinstance(row, Row) else row(node)


def plain(node: Node, operands: Sequence[Expr], *, dotted: bool = False) -> Expr:
    """The operation on numbers or, if `dotted`, on arrays, fused with the broadcasts around it."""
    if composites.is_marked(node):
        operands = [
            each if value.constant is not None else call("primal", each, dotted=dotted)
            for each, value in zip(operands, node.inputs)
        ]
    return _spell(row_of(node), _arguments(node, operands), dotted)


def on_tracked_numbers(node: Node, operands: Sequence[Expr]) -> Expr:
    row = row_of(node)
    if node.op == "where":
        return call("ifelse", *operands)  # promoting the arms would put a conversion on the tape
    if row.ruled or row.rank is not None:
        return plain(node, operands)
    return call(f"forward({row.name})", *_arguments(node, operands))


def on_tracked_arrays(node: Node, operands: Sequence[Expr], apart: Callable[[Expr], Expr]) -> Expr:
    """One instruction, never fused. `apart` moves an operand into a statement of its own.

    ReverseDiff differentiates a fused broadcast in its data too, and with a number among the arguments it
    takes a pass over the array for each. Its instructions for single operations do neither.
    """
    row, shapes = row_of(node), [value.shape for value in node.inputs]
    # A replay of ./ reads a number that is an entry of an array before it has refreshed that number.
    reads_early = node.op == "divide" and any(
        not value.shape and value.constant is None for value in node.inputs
    )
    if reads_early or not row.ruled:
        return call("broadcast", f"forward({row.name})", *_arguments(node, operands))
    if node.op == "negative" or (node.op in ("add", "subtract") and shapes[0] == shapes[1]):
        return _spell(row, operands, False)
    if (node.op == "multiply" and () in shapes) or (node.op == "divide" and not shapes[1]):
        # Without the parentheses a chain of products is one call, which LinearAlgebra may reorder.
        left = Expr(operands[0].at_least(Rank.SIGN))
        return _spell(row, [left, operands[1]], False)
    return _spell(row, [apart(operand) if operand.dotted else operand for operand in operands], True)


def _arguments(node: Node, operands: Sequence[Expr]) -> list[Expr]:
    if node.op == "polygamma":
        return [literal(int(node.params["order"])), *operands]
    if node.op == "integer_power" and not _squares(node):
        return [*operands, literal(int(node.params["exponent"]))]
    return list(operands)


def _spell(row: Row, arguments: Sequence[Expr], dotted: bool) -> Expr:
    if row.rank is None:
        return call(row.name, *arguments, dotted=dotted)
    if len(arguments) == 1:
        return prefix(row.name, arguments[0], dotted=dotted)
    return infix(arguments[0], row.name, arguments[1], row.rank, dotted=dotted)
