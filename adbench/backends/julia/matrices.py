"""Linear algebra."""

from adbench.backends.julia.dialects import EVERY_LIBRARY
from adbench.backends.julia.family import Family, Limit, Rule, Site, function, reshaped
from adbench.backends.julia.syntax import Expr, Rank, call, infix


def _per_matrix(name: str) -> Rule:
    return lambda site: call(name, site.first) if len(site.given) == 2 else call("batched", name, site.first)


def _matmul(site: Site) -> Expr:
    left, right = (value.shape for value in site.node.inputs)
    if len(left) == 3:
        return call("batched", "*", *site.operands)
    if len(left) == 2:
        return infix(Expr(site.first.at_least(Rank.ATOM)), "*", site.operands[1], Rank.PRODUCT)
    if len(right) == 1:
        return call("dot", *site.operands)
    if site.tracked:
        return call("vec", infix(reshaped(site.first, left, (1, *left)), "*", site.operands[1], Rank.PRODUCT))
    return infix(call("transpose", site.operands[1]), "*", site.first, Rank.PRODUCT)


_RULES: dict[str, Rule] = {
    "matmul": _matmul,
    "cholesky": _per_matrix("lower_cholesky"),
    "inv": _per_matrix("inverse"),
    "det": _per_matrix("det"),
    "slogdet": _per_matrix("slogdet"),
    "eigh": function("eigh"),
    "eigvalsh": function("eigvalsh"),
    "solve": function("solve"),
    "solve_triangular": lambda site: call(
        "solve_lower" if site.node.params["lower"] else "solve_upper", *site.operands
    ),
}
_NO_EIGEN = "ReverseDiff has no rule for eigenvalues, and LAPACK takes no tracked numbers"

FAMILY = Family(
    rules=_RULES,
    libraries=EVERY_LIBRARY,
    imports={
        "Base": "transpose",
        "LinearAlgebra": "det dot",
        ".Prelude": "batched eigh eigvalsh inverse lower_cholesky slogdet solve solve_lower solve_upper",
    },
    limits=[
        Limit("eigh eigvalsh", "ReverseDiff", _NO_EIGEN),
        Limit("eigh eigvalsh", "Mooncake", "Mooncake has no rule for LAPACK's symmetric eigensolver"),
    ],
)
