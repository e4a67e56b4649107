"""What is unusual about each operation's arguments at a point: the evidence that names a located fault."""

import contextlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from adbench.program.analysis import active, varying
from adbench.program.facts import Kind, Trait
from adbench.program.graph import Block, Node, Program
from adbench.program.holders import is_loop
from adbench.program.interpreter import EndlessLoopError, Interpreter
from adbench.program.primitives import PRIMITIVES
from adbench.verdicts.choices import has_margins, margins

NOT_FINITE, OVERFLOW, TIE, STEEP, EXTREME = "not finite", "overflow", "tie", "steep", "extreme"
INVALID = "invalid"  # a NaN made from finite numbers
ABSORBS = "absorbs"  # finite results from inputs that are not
CANCELS = "cancels"  # the leading digits of its inputs leave no trace in its result
ASYMMETRIC = "asymmetric"
# These read as the end of "The matrix ...".
SINGULAR, REPEATED, STRUCTURED = "is singular", "has a repeated eigenvalue", "is diagonal or triangular"


@dataclass(frozen=True)
class Symptom:
    """`trip` is that of the outermost loop around the node, the first time that this was seen."""

    node: Node
    kind: str
    trip: int = 0
    bad_data: tuple[str, bool, bool] | None = None  # see `remedies.for_bad_data`


def _matrix_kind(traits: Trait, matrices: np.ndarray, results: tuple[Any, ...]) -> str | None:
    if not np.isfinite(matrices).all() or matrices.shape[-1] < 2:
        return None
    if traits & (Trait.SPECTRAL | Trait.BY_SVD):
        parts = [each for each in results if each.ndim == 1 and Trait.SPECTRAL in traits]
        values = np.sort(np.dot([1, 1j][: len(parts)], parts) if parts else np.linalg.svdvals(matrices))
        return REPEATED if (abs(np.diff(values)) <= 1e-9 * abs(values).max()).any() else None
    if Trait.PIVOTED in traits and (np.linalg.cond(matrices) > 1e14).any():
        return SINGULAR
    halves = (np.tril(matrices, -1), np.triu(matrices, 1))
    empty = [(half == 0).all(axis=(-2, -1)) for half in halves]
    return (
        STRUCTURED
        if np.any(empty[0] & empty[1] if Trait.TRIANGULAR in traits else empty[0] | empty[1])
        else None
    )


def _kinds(node: Node, inputs: list[Any], result: Any) -> list[str | None]:
    kind, traits, first = PRIMITIVES[node.op].kind, PRIMITIVES[node.op].traits, np.asarray(inputs[0])
    kinds: list[str | None] = [TIE] if has_margins(node) and (margins(node, inputs) == 0).any() else []
    if node.outputs[0].dtype != "float":
        return kinds
    results = result if type(result) is tuple else (result,)
    result = np.asarray(results[-1])
    finite_inputs = all(np.isfinite(each).all() for each in inputs)
    kinds.append(ABSORBS if not finite_inputs and np.isfinite(result).all() else None)
    if kind in (Kind.MOVE, Kind.SELECT):
        return kinds
    if node.op in ("add", "subtract") and (abs(result) < 1e-3 * abs(first)).any():
        kinds.append(CANCELS)
    if node.op in ("log", "log2", "log10") and (abs(result) < 1e-3).any():
        kinds.append(CANCELS)
    if node.op in ("cholesky", "eigh", "eigvalsh") and abs(first - first.mT).max() > 1e-9 * abs(first).max():
        kinds.append(ASYMMETRIC)
    if finite_inputs and (
        (Trait.GROWS in traits and np.isinf(result).any())
        or (Trait.SHRINKS in traits and (result < 1e-307).any())
    ):
        kinds.append(OVERFLOW)
    if not (finite_inputs and np.isfinite(result).all()):
        kinds += [NOT_FINITE, INVALID if finite_inputs and np.isnan(result).any() else None]
    if (Trait.STEEP_AT_ZERO in traits and (first == 0).any()) or (
        Trait.STEEP_AT_ORIGIN in traits and (result == 0).any()
    ):
        kinds.append(STEEP)
    if Trait.STEEP_AT_ONE in traits and (abs(first) == 1).any():
        kinds.append(STEEP)
    if kind is Kind.FACTORISATION:
        return [*kinds, _matrix_kind(traits, first, results)]
    sizes = np.concatenate([np.ravel(abs(each)) for each in inputs])
    limit = 1e100 if Trait.ANY_SCALE in traits else 4.0
    extreme = (
        (sizes > limit)
        | ((sizes > 0) & (sizes < limit**-2))
        | ((abs(sizes - 1) < 1e-4) & (sizes != 1) & (limit < 5))
    )
    return [*kinds, EXTREME if extreme.any() else None]


class _Watcher(Interpreter):
    def __init__(self, program: Program) -> None:
        super().__init__()
        self._active, self._varying = active(program), varying(program)
        self._outermost = {node.blocks[-1] for node in program.body.nodes if is_loop(node)}
        self._trips: dict[Block, int] = {}
        self._trip = 0
        self.found: dict[tuple[Node, str], Symptom] = {}

    def run_block(self, block: Block, arguments: Any) -> list[Any]:
        if block in self._outermost:
            self._trip = self._trips[block] = self._trips.get(block, -1) + 1
        return super().run_block(block, arguments)

    def apply(self, node: Node, inputs: list[Any]) -> Any:
        result = super().apply(node, inputs)
        if node.outputs[0] in (self._active if node.outputs[0].dtype == "float" else self._varying):
            for kind in filter(None, _kinds(node, inputs, result)):
                if (node, kind) not in self.found:
                    self.found[node, kind] = Symptom(node, kind, self._trip, self._bad_data(node, inputs))
        return result

    def _bad_data(self, node: Node, inputs: list[Any]) -> tuple[str, bool, bool] | None:
        for value, numbers in zip(node.inputs, inputs):
            if value not in self._varying and not np.isfinite(numbers).all():
                name = value.name if value.name and value.name.isidentifier() else "values"
                return name, not np.isnan(numbers).any(), bool(np.any(numbers == 0))
        return None


def symptoms(program: Program, x: np.ndarray) -> list[Symptom]:
    """In the order in which they arise."""
    watcher = _Watcher(program)
    with contextlib.suppress(EndlessLoopError, IndexError):
        watcher.run(program, x)
    return list(watcher.found.values())
