"""A program as the source of a Julia function, written as a user of one backend would write it."""

from adbench.backends.julia.blocks import BlockWriter
from adbench.backends.julia.limits import require_differentiable
from adbench.backends.julia.operations import FROM_BASE, IMPORTS
from adbench.backends.julia.options import JuliaCode, Options
from adbench.backends.julia.rewrites import suited
from adbench.backends.julia.syntax import identifiers, listed
from adbench.backends.julia.writer import NUMBER, Writer
from adbench.program.graph import Program

_LIBRARY_NAMES = frozenset(" ".join([FROM_BASE, *IMPORTS.values()]).split())
# The module around the function has these.
_ALWAYS_TAKEN = ("Base", "Core", "Main", "Model", "Prelude", "eval", "include")


def emit(program: Program, options: Options) -> JuliaCode:
    require_differentiable(program, options)
    program = suited(program, options)
    entry, function, out = _function(program, options, _LIBRARY_NAMES)
    called = identifiers(function) & _LIBRARY_NAMES
    values = (*program.body.reads(), program.x)
    if any(name in _LIBRARY_NAMES - called for name in {program.name, *(value.name for value in values)}):
        # The user's `gamma` keeps its name in a program that does not call the function.
        entry, function, out = _function(program, options, called)
    imports = {package: sorted(called.intersection(names.split())) for package, names in IMPORTS.items()}
    header = "".join(f"using {package}: {listed(names)}\n" for package, names in imports.items() if names)
    source = f"{header}\n{function}".lstrip()
    return JuliaCode(source, entry, out.data, backend=options.backend, scalar=not program.output.shape)


def _function(
    program: Program, options: Options, reserved: frozenset[str] | set[str]
) -> tuple[str, str, Writer]:
    out = Writer(program, options.records, [*reserved, *_ALWAYS_TAKEN])
    x = out.names[program.x] = out.names.fresh(program.x.name or "x")
    entry = out.names.fresh(program.name)
    BlockWriter(program.body, out, shared=set()).write()
    out.line(f"return {out.read(program.output)}")
    if NUMBER in identifiers("\n".join(out.lines)):
        out.lines.insert(0, f"    {NUMBER} = number_type({x})")
    return entry, "\n".join([f"function {entry}({x}, data)", *out.lines, "end\n"]), out
