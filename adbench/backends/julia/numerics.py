"""Orthogonal factorisations, Bessel functions, and what Julia's libraries take no dual numbers for."""

import functools
from pathlib import Path

from adbench.backends.julia.dialects import Dialect
from adbench.backends.julia.family import Family, Limit, Rule, Site, function
from adbench.backends.julia.syntax import Expr, call, literal
from adbench.program.analysis import active
from adbench.program.expansions.bessel import BESSEL
from adbench.program.expansions.beta import betainc
from adbench.program.expansions.exponential import expm
from adbench.program.expansions.fourier import FOURIER
from adbench.program.expansions.terms import Expansion, expand
from adbench.program.graph import Node, Program

_HELPERS = Path(__file__).parent / "helpers"


def _by_rotations(name: str) -> Rule:
    def rule(site: Site) -> Expr:
        size = min(site.given)
        return call(name, site.first, 6 + size.bit_length() if site.dialect.replays and size > 2 else 2)

    return rule


def _with_cutoff(name: str) -> Rule:
    return lambda site: call(name, *site.operands, literal(site.node.params["cutoff"]))


ORTHOGONAL = Family(
    rules={
        "qr": function("thin_qr"),
        "svd": _by_rotations("thin_svd"),
        "svdvals": _by_rotations("singular_values"),
        "pinv": _with_cutoff("pseudo_inverse"),
        "lstsq": _with_cutoff("least_squares"),
    },
    imports={".Orthogonal": "least_squares pseudo_inverse singular_values thin_qr thin_svd"},
    helpers=[_HELPERS / "Orthogonal.jl"],
)
# Their rows are in `elementwise`.
BESSEL_FUNCTIONS = Family(
    imports={".Bessel": "ive jv kve yv"},
    helpers=[_HELPERS / "Bessel.jl"],
    limits=[Limit("ive jv kve yv", "Mooncake Zygote", "adbench has no translation for this library")],
)
# LAPACK alone finds these, and it takes plain numbers.
EIGENVALUES = Family(rules={"eig": function("eigen"), "eigvals": function("eigvals")}, libraries="")
FAMILIES = (ORTHOGONAL, BESSEL_FUNCTIONS, EIGENVALUES)


def expanded(program: Program, dialect: Dialect) -> Program:
    """FFTW, `beta_inc` and `exp` of a matrix take plain numbers, and no Bessel rule is in the order."""
    tracked = active(program)
    lacking: dict[str, Expansion] = {**FOURIER, "expm": functools.partial(expm, branchless=dialect.replays)}

    def expansion_of(node: Node) -> Expansion | None:
        if node.op == "betainc" and node.inputs[2] in tracked:
            return betainc
        return BESSEL[node.op] if node.op in BESSEL and node.inputs[0] in tracked else lacking.get(node.op)

    return expand(program, expansion_of)
