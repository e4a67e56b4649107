"""A block without branches or loops as one Python function, for the thousands of runs that a solver makes."""

import functools
import operator
from collections.abc import Callable
from types import CodeType
from typing import Any

import numpy as np

from adbench.program.graph import Block, Node, Value


def is_straight(block: Block) -> bool:
    return not any(node.blocks for node in block.nodes)


def flattened(block: Block, kernel: Callable[[Node], Callable[..., Any]]) -> Callable[..., Any]:
    """The function from (*outer reads, *parameters) to the one result, in the arithmetic of `kernel`."""
    names: dict[Value, str] = {}

    def listed(values: Any) -> str:
        return ", ".join(names.setdefault(value, f"v{len(names)}") for value in values)

    lines = [f"def function({listed([*block.outer_reads(), *block.parameters])}):"]
    namespace: dict[str, Any] = {}
    for place, node in enumerate(block.nodes):
        namespace[f"k{place}"] = _shortcut(node) or kernel(node)
        lines.append(f"    {listed(node.outputs)} = k{place}({listed(node.inputs)})")
    exec(_compiled("\n".join([*lines, f"    return {listed(block.results)}"])), namespace)
    return namespace["function"]


def _shortcut(node: Node) -> Callable[..., Any] | None:
    """Taking the state apart and putting its slope together would otherwise be most of the work."""
    if node.op == "index" and node.params["key"] == (None,):
        return operator.getitem
    if node.op == "stack" and node.params["axis"] == 0:
        return lambda *rows: np.array(rows)
    return None


@functools.lru_cache(maxsize=256)
def _compiled(source: str) -> CodeType:
    return compile(source, "<block>", "exec")
