"""A program as the source of a Julia function, written as a user of one backend would write it."""

from adbench.backends.julia.blocks import BlockWriter
from adbench.backends.julia.catalog import HELPERS, HOMES
from adbench.backends.julia.dialects import Dialect
from adbench.backends.julia.limits import require_differentiable
from adbench.backends.julia.options import JuliaCode, Options
from adbench.backends.julia.rewrites import suited
from adbench.backends.julia.solvers import methods
from adbench.backends.julia.syntax import identifiers, listed
from adbench.backends.julia.writer import NUMBER, Writer
from adbench.program.graph import Program

_LIBRARY_NAMES = frozenset(HOMES)
# The module around the function has these.
_ALWAYS_TAKEN = (
    "Base",
    "Core",
    "Main",
    "Model",
    "MooncakePrelude",
    "Prelude",
    "ZygotePrelude",
    "eval",
    "include",
    *(name[1:] for name in HELPERS),
)


def emit(program: Program, options: Options) -> JuliaCode:
    dialect = options.dialect
    require_differentiable(program, dialect)
    program = suited(program, dialect)
    entry, function, out = _function(program, dialect, _LIBRARY_NAMES)
    called = identifiers(function) & _LIBRARY_NAMES
    values = (*program.body.reads(), program.x)
    if any(name in _LIBRARY_NAMES - called for name in {program.name, *(value.name for value in values)}):
        # The user's `gamma` keeps its name in a program that does not call the function.
        entry, function, out = _function(program, dialect, called)
    source = f"{_header(called, dialect)}\n{function}".lstrip()
    return JuliaCode(
        source,
        entry,
        out.data,
        inputs=out.inputs,
        backend=options.backend,
        scalar=not program.output.shape,
        note=methods(program),
    )


def _header(called: set[str], dialect: Dialect) -> str:
    """The helper modules and the imports that give a function the names that it calls."""
    imports: dict[str, list[str]] = {}
    for name in sorted(called):
        imports.setdefault(dialect.homes.get(name, HOMES[name]), []).append(name)
    imports.pop("Base", None)
    homes = sorted(imports, key=lambda home: (home.startswith("."), home))
    helpers = [HELPERS[home].read_text(encoding="utf-8") + "\n" for home in homes if home in HELPERS]
    return "".join([*helpers, *(f"using {home}: {listed(imports[home])}\n" for home in homes)])


def _function(
    program: Program, dialect: Dialect, reserved: frozenset[str] | set[str]
) -> tuple[str, str, Writer]:
    out = Writer(program, dialect, [*reserved, *_ALWAYS_TAKEN])
    x = out.names[program.x] = out.names.fresh(program.x.name or "x")
    entry = out.names.fresh(program.name)
    out.inputs = tuple(map(out.bind, program.inputs))
    BlockWriter(program.body, out, shared=set()).write()
    out.line(f"return {out.read(program.output)}")
    if NUMBER in identifiers("\n".join(out.lines)):
        out.lines.insert(0, f"    {NUMBER} = number_type({x})")
    return entry, "\n".join([f"function {entry}({x}, data)", *out.lines, "end\n"]), out
