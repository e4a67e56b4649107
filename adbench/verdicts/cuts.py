"""A library's own `stop_gradient` or `detach`, where it makes a derivative differ from the value's slope.

Many are harmless, as the one on the shift in a log-sum-exp is, and two may undo each other. So the reference
measures what they do together, and then what each adds.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from adbench.frontends.native.lowering import CUT
from adbench.program.graph import Block, Node, Program, Source, constant
from adbench.reference.differences import generic
from adbench.verdicts.causes import Diagnosis, place
from adbench.verdicts.trial import Outcome, Trial
from adbench.verdicts.truth import ProgramTruth

_ROUNDING = 1e-10
_MOST_LINES = 24


def cut_at(source: Source | None) -> Diagnosis:
    return Diagnosis(
        CUT,
        f"The gradient is cut{place(source)}: the value depends on x through that line, but no derivative "
        "passes it.",
        "Remove the stop_gradient, detach, no_grad, item or NumPy call, and join tensors with torch.stack in "
        "place of torch.tensor. If the cut is meant, declare it with adbench.stop_gradient in a NumPy "
        "function.",
        source,
    )


def harmful(trial: Trial, fault: Outcome) -> Diagnosis | None:
    """The line whose cut does the most to the faulty derivative, if the cuts change it at all."""
    program, x = trial.program, fault.probe.x
    if program is None or fault.finding is None or fault.finding.value_wrong:
        return None
    lines = dict.fromkeys(node.source for node in program.body.walk() if node.op == "detach").keys()
    if not lines:
        return None
    random, axes = np.random.default_rng(23), fault.place or ()
    directions = [np.eye(1, x.size, axis)[0] for axis in axes]
    directions += [generic(random, x.shape) for _ in range(trial.operator.order - len(axes))]

    def slope(cut: Collection[Source | None]) -> np.ndarray:
        return ProgramTruth(_declaring(program, cut), x).near(x).quick(tuple(directions)).value

    true = slope(())

    def error(cut: Collection[Source | None]) -> float:
        return float(np.nan_to_num(abs(slope(cut) - true)).max())

    if error(lines) <= _ROUNDING * (1e-6 + np.nan_to_num(abs(true)).max()):
        return None
    if len(lines) == 1:
        return cut_at(*lines)
    # Of lines whose removal helps alike, or not at all since they cut the same path, one that harms alone.
    return cut_at(min(list(lines)[:_MOST_LINES], key=lambda line: (error(lines - {line}), -error({line}))))


def _declaring(program: Program, lines: Collection[Source | None]) -> Program:
    """With the cuts on these lines as `adbench.stop_gradient`, which the reference honours."""
    zero = constant(0.0, literal=True)

    def node_of(node: Node) -> Node:
        if node.op == "detach" and node.source in lines:
            return replace(node, op="scale_gradient", inputs=(*node.inputs, zero))
        return replace(node, blocks=tuple(map(block_of, node.blocks)))

    def block_of(block: Block) -> Block:
        return replace(block, nodes=list(map(node_of, block.nodes)))

    return replace(program, body=block_of(program.body))
