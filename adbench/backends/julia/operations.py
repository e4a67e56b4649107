"""Reductions, indexing and rearranging. Arrays keep the shape that they have in NumPy."""

from collections.abc import Sequence

from adbench.backends.julia.dialects import EVERY_LIBRARY, Dialect
from adbench.backends.julia.family import Family, Rule, Site, aligned, function, reshaped
from adbench.backends.julia.syntax import Expr, Rank, call, listed, tuple_of
from adbench.program.graph import Node
from adbench.program.primitives import fill_key


def subscript(node: Node, positions: Sequence[Expr]) -> str:
    """What stands between the brackets."""
    entries = fill_key(node.params["key"], positions)
    return listed(_axis_range(entry, size) for entry, size in zip(entries, node.inputs[0].shape))


def indexed(array: Expr, at: str, dialect: Dialect, *, constant: bool) -> Expr:
    """`constant` says that the array carries no derivative."""
    if constant and "entries" in dialect.homes:
        return call("entries", array, at)
    return Expr(f"{array.at_least(Rank.ATOM)}[{at}]")


def _diagonal(site: Site) -> Expr:
    rows, columns = site.given
    if rows == columns or site.dialect.mutates:
        return call("diagonal", site.first)
    # Zygote's rule for `diag` takes the matrix to be square.
    return Expr(f"{site.first.at_least(Rank.ATOM)}[1:{rows + 1}:{rows * min(rows, columns)}]")


def _index(site: Site) -> Expr:
    return indexed(
        site.first, subscript(site.node, site.operands[1:]), site.dialect, constant=not site.active
    )


def _axis_range(entry: slice | Expr, size: int) -> str:
    if isinstance(entry, Expr):
        return entry.text
    taken = range(entry.start, entry.stop, entry.step)
    if len(taken) == size:
        return ":"
    return f"{taken[0] + 1}:{f'{taken.step}:' * (taken.step > 1)}{taken[-1] + 1}"


def _reduction(name: str) -> Rule:
    def rule(site: Site) -> Expr:
        if not site.shape:
            # sum(f, a) needs no array for f.(a). But a tape, or Zygote, would follow it entry by entry.
            mapped = site.first.mapped if name == "sum" else None
            has_rule = not site.dialect.records and (mapped or "").startswith("abs2,")
            quick = site.dialect.loops or not site.active or has_rule
            return call(name, mapped if mapped and quick else site.first)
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


def _stack(site: Site) -> Expr:
    if not site.given:
        numbers = Expr(f"{site.element}[{listed(site.operands)}]")
        return call("pack", numbers) if site.tracked else numbers
    axis = site.dims - 1
    widened = (*site.given[:axis], 1, *site.given[axis:])
    return call(
        "concatenate", f"Val({site.dims})", *(reshaped(part, site.given, widened) for part in site.operands)
    )


_RULES: dict[str, Rule] = {
    "scale_gradient": function("scale_gradient"),
    "detach": lambda site: call("scale_gradient", site.first, "0.0"),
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
    "diagonal": _diagonal,
    "index": _index,
    "scatter_add": lambda site: call("scatter_add", *site.operands, site.shape[0]),
}

FAMILY = Family(
    rules=_RULES,
    libraries=EVERY_LIBRARY,
    imports={
        "Base": "Val all any cumprod cumsum fill maximum minimum prod reshape sort sum vec",
        "LinearAlgebra": "norm",
        ".Prelude": "argsort concatenate diagonal expand log_softmax logsumexp over permute position_of_max "
        "position_of_min reshape_rows scale_gradient scatter_add softmax",
    },
)
