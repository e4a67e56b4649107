"""One row for each primitive that is not elementwise. Arrays keep the shape that they have in NumPy."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from adbench.backends.julia.syntax import Expr, Rank, call, infix, listed, tuple_of
from adbench.program.graph import Node, Shape
from adbench.program.primitives import fill_key


@dataclass(frozen=True)
class Site:
    """A node and its operands. Positions among them count from one already."""

    node: Node
    operands: Sequence[Expr]
    tracked: bool  # whether ReverseDiff records it
    element: str  # the type of the result's entries

    @property
    def first(self) -> Expr:
        return self.operands[0]

    @property
    def given(self) -> Shape:
        return self.node.inputs[0].shape

    @property
    def shape(self) -> Shape:
        return self.node.outputs[0].shape

    @property
    def dims(self) -> int:
        return int(self.node.params["axis"]) + 1


def reshaped(array: Expr, given: Shape, shape: Shape) -> Expr:
    """The same entries in NumPy's order, in another shape."""
    if given == shape:
        return array
    if not given:
        return call("fill", array, *shape)
    if not shape:
        return Expr(f"{array.at_least(Rank.ATOM)}[1]")
    if [size for size in given if size > 1] != [size for size in shape if size > 1]:
        return call("reshape_rows", array, *shape)
    return call("vec", array) if len(shape) == 1 else call("reshape", array, *shape)


def aligned(array: Expr, given: Shape, ndim: int) -> Expr:
    """NumPy's broadcasting lines up the last axes, and Julia's the first."""
    if all(size == 1 for size in given):
        return array
    return reshaped(array, given, (1,) * (ndim - len(given)) + given)


def subscript(node: Node, positions: Sequence[Expr]) -> str:
    entries = fill_key(node.params["key"], positions)
    return f"[{listed(_axis_range(entry, size) for entry, size in zip(entries, node.inputs[0].shape))}]"


def _axis_range(entry: slice | Expr, size: int) -> str:
    if isinstance(entry, Expr):
        return entry.text
    taken = range(entry.start, entry.stop, entry.step)
    if len(taken) == size:
        return ":"
    return f"{taken[0] + 1}:{f'{taken.step}:' * (taken.step > 1)}{taken[-1] + 1}"


Rule = Callable[[Site], Expr]


def _function(name: str) -> Rule:
    return lambda site: call(name, *site.operands)


def _reduction(name: str) -> Rule:
    def rule(site: Site) -> Expr:
        if not site.shape:
            # sum(f, a) needs no array for f.(a), but on a tape it takes instructions for every entry.
            return call(
                name,
                site.first.mapped if name == "sum" and site.first.mapped and not site.tracked else site.first,
            )
        axis = site.node.params["axis"]
        axes = axis if isinstance(axis, tuple) else (axis,)
        kept = tuple(1 if position in axes else size for position, size in enumerate(site.given))
        return reshaped(call("over", name, site.first, tuple_of(each + 1 for each in axes)), kept, site.shape)

    return rule


def _along(name: str) -> Rule:
    return lambda site: Expr(f"{name}({site.first}; dims = {site.dims})")


def _entry_by_entry(name: str) -> Rule:
    def rule(site: Site) -> Expr:
        array = call("unpack", site.first) if site.tracked else site.first
        result = call(name, array) if len(site.given) == 1 else Expr(f"{name}({array}; dims = {site.dims})")
        return call("pack", result) if site.tracked else result

    return rule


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


def _stack(site: Site) -> Expr:
    if not site.given:
        numbers = Expr(f"{site.element}[{listed(site.operands)}]")
        return call("pack", numbers) if site.tracked else numbers
    axis = site.dims - 1
    widened = (*site.given[:axis], 1, *site.given[axis:])
    return call(
        "concatenate", f"Val({site.dims})", *(reshaped(part, site.given, widened) for part in site.operands)
    )


OPERATIONS: dict[str, Rule] = {
    "scale_gradient": _function("scale_gradient"),
    **{name: _reduction(name) for name in ("sum", "prod", "any", "all", "logsumexp", "norm")},
    "max": _reduction("maximum"),
    "min": _reduction("minimum"),
    "argmax": _reduction("position_of_max"),
    "argmin": _reduction("position_of_min"),
    **{name: _along(name) for name in ("argsort", "softmax", "log_softmax")},
    **{name: _entry_by_entry(name) for name in ("sort", "cumsum", "cumprod")},
    "reshape": lambda site: reshaped(site.first, site.given, site.shape),
    "broadcast_to": lambda site: call(
        "expand", aligned(site.first, site.given, len(site.shape)), *site.shape
    ),
    "transpose": lambda site: call(
        "permute", site.first, tuple_of(axis + 1 for axis in site.node.params["axes"])
    ),
    "concatenate": lambda site: call("concatenate", f"Val({site.dims})", *site.operands),
    "stack": _stack,
    "diagonal": _function("diagonal"),
    "index": lambda site: Expr(site.first.at_least(Rank.ATOM) + subscript(site.node, site.operands[1:])),
    "scatter_add": lambda site: call("scatter_add", *site.operands, site.shape[0]),
    "matmul": _matmul,
    "cholesky": _per_matrix("lower_cholesky"),
    "inv": _per_matrix("inverse"),
    "det": _per_matrix("det"),
    "slogdet": _per_matrix("slogdet"),
    "eigh": _function("eigh"),
    "eigvalsh": _function("eigvalsh"),
    "solve": _function("solve"),
    "solve_triangular": lambda site: call(
        "solve_lower" if site.node.params["lower"] else "solve_upper", *site.operands
    ),
}

# Where each name that the rows use comes from. Generated code imports those that it needs.
IMPORTS = {
    "LinearAlgebra": "det dot norm",
    "LogExpFunctions": "log1pexp logaddexp logistic",
    # NaNMath's functions give NaN where Base's throw.
    "NaNMath": "acos acosh asin atanh cos lgamma log log10 log1p log2 pow sin sqrt tan",
    "SpecialFunctions": "digamma erf erfc erfcx polygamma",
    ".Prelude": "argsort batched betainc betaln buffer choose concatenate diagonal eigh eigvalsh erfinv "
    "expand floor_divide forward fused gamma gammainc gammaincc i0e i1e indicator inverse log_expit log_ndtr "
    "log_softmax logit logsumexp lower_cholesky ndtr ndtri number_type over pack permute position_of_max "
    "position_of_min primal reshape_rows scale_gradient scatter_add select signum slogdet softmax solve "
    "solve_lower solve_upper to_bool to_int unpack xlog1py xlogy",
}
FROM_BASE = (
    "Array Bool Float64 Inf Int NaN Val abs abs2 all any asinh atan broadcast cbrt ceil convert cosh cumprod "
    "cumsum exp expm1 fill floor hypot identity ifelse isfinite isinf isnan max maximum min minimum mod prod "
    "reshape round sinh sort sum tanh transpose undef vec xor"
)
