"""The solvers in Julia: small adaptive methods of our own, which run on dual and on tracked numbers.

A block becomes a `do` function whose arguments are all that it reads, so a search can run on plain numbers.
"""

from pathlib import Path

from adbench.backends.julia.family import Family, Statements
from adbench.backends.julia.syntax import call, identifiers, listed, literal
from adbench.backends.julia.writer import NUMBER
from adbench.errors import UnsupportedError
from adbench.program.graph import Node, Program
from adbench.program.holders import named, solvers

_METHODS = {
    "solve_ode": "ODEs are solved by adbench's Dormand-Prince method, and differentiated through its steps.",
    "integrate": "Integrals are taken by adbench's adaptive Gauss-Kronrod rule.",
    "root_between": "Roots are found by adbench's bisection, and differentiated implicitly.",
    "root_near": "Roots are found by adbench's damped Newton method, and differentiated implicitly.",
}


def _function(node: Node) -> str:
    root = "root_between" if len(node.inputs) == 2 else "root_near"
    return {"ode": "solve_ode", "quad": "integrate", "root": root}[node.op]


def methods(program: Program) -> str:
    """The row's note."""
    return " ".join(dict.fromkeys(_METHODS[_function(node)] for node in solvers(program.body)))


def _solver(writer: Statements, node: Node) -> None:
    out, (block,), params = writer.out, node.blocks, node.params
    if out.dialect.replays:
        raise UnsupportedError(
            f"A compiled tape would replay the {named(node)} with the steps that it took at x0, "
            "whatever another point needs. Use reversediff."
        )
    if params.get("stiff"):
        raise UnsupportedError(
            f"The {named(node)} is stiff, and adbench has only an explicit method in Julia."
        )
    outer = list(dict.fromkeys(out.names[value] for value in block.outer_reads() if value.constant is None))
    atol = (
        f"[{listed(map(literal, params['atol']))}]"
        if isinstance(params["atol"], tuple)
        else literal(params["atol"])
    )
    given = [
        *map(out.read, node.inputs),
        f"({listed(outer)}{',' * (len(outer) == 1)})",
        literal(params["rtol"]),
        atol,
    ]
    if node.op == "ode":
        given = [NUMBER, *given, literal(params["max_step"])]
        out.loose.update(filter(out.tracked, block.parameters[1:]))
    arguments = [*(out.names[value] for value in block.parameters), *outer]
    out.line(f"{out.names[node.outputs[0]]} = {call(_function(node), *given)} do {listed(arguments)}")
    with out.indented():
        first = len(out.lines)
        out.line(f"local {NUMBER} = {call('widest', *arguments)}")
        writer.nested(block).write()
        out.line(f"return {out.read(block.results[0], loose=node.op == 'ode')}")
        if NUMBER not in identifiers("\n".join(out.lines[first + 1 :])):
            del out.lines[first]
    out.line("end")


FAMILY = Family(
    statements=dict.fromkeys(("ode", "quad", "root"), _solver),
    imports={
        ".Odes": "solve_ode",
        ".Integrals": "integrate",
        ".Roots": "root_between root_near",
        ".Numbers": "widest",
    },
    helpers=[
        Path(__file__).parent / "helpers" / f"{name}.jl" for name in ("Odes", "Integrals", "Roots", "Numbers")
    ],
)
