"""Every family of operations, and the Julia names that generated code may use."""

from adbench.backends.julia import elementwise, matrices, numerics, operations, solvers

FAMILIES = (elementwise.FAMILY, operations.FAMILY, matrices.FAMILY, *numerics.FAMILIES, solvers.FAMILY)

RULES = {op: rule for family in FAMILIES for op, rule in family.rules.items()}
STATEMENTS = {op: statement for family in FAMILIES for op, statement in family.statements.items()}
HELPERS = {f".{path.stem}": path for family in FAMILIES for path in family.helpers}

# What the writer of blocks uses itself.
_STRUCTURE = {
    "Base": "Array Bool Float64 Inf Int Iterators NaN convert promote undef zero",
    ".ZygotePrelude": "entries on_integers replaced unfilled",
    ".Prelude": "buffer number_type pack primal unpack",
}
# The package or module of each name.
HOMES = {
    name: home
    for imports in (_STRUCTURE, *(family.imports for family in FAMILIES))
    for home, names in imports.items()
    for name in names.split()
}
