"""Give one shape to the steps of a loop that differ only in their sizes, as sums over risk sets do.

Data is padded by repeating its last entry. So the padding computes what that entry does, and can bring no
NaN of its own into a derivative. It is masked out where entries are combined.
"""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from adbench.frontends.numpy.rows import Writer
from adbench.program.graph import Block, Node, Shape, Value, constant
from adbench.program.primitives import PRIMITIVES

Sizes = tuple[int, ...]  # of one axis, at each step

_MOST_WASTE = 4  # steps are padded in classes of size, so that the work grows by no more than this
_NEUTRAL: dict[str, Any] = {
    **dict.fromkeys(("sum", "cumsum", "norm", "any"), 0),
    **dict.fromkeys(("prod", "cumprod", "all"), 1),
    **dict.fromkeys(("max", "argmax", "logsumexp", "softmax", "log_softmax"), -np.inf),
    **dict.fromkeys(("min", "argmin"), np.inf),
}


class _Unpaddable(Exception):
    """The steps do something along an axis of changing size that padding would alter."""


def padded(steps: list[list[Node]], outlives: Callable[[Value, int], bool]) -> list[list[Node]]:
    """The steps, padded where they can be. `outlives(value, time)`: whether it is read after that step."""
    blocks = [Block((), nodes, ()) for nodes in steps]
    alike: dict[Hashable, list[int]] = {}
    for time, block in enumerate(blocks):
        alike.setdefault(_outline(block, {}), []).append(time)
    result = list(steps)
    for group in alike.values():
        volumes = {
            time: sum(out.size for node in blocks[time].walk() for out in node.outputs) for time in group
        }
        for times in _classes(volumes):
            padding = _Padding(len(times))
            try:
                changed = padding.blocks([blocks[time] for time in times])
            except _Unpaddable:
                continue
            if not any(outlives(value, time) for time, new in zip(times, padding.made) for value in new):
                for time, block in zip(times, changed):
                    result[time] = block.nodes
    return result


def _outline(block: Block, own: dict[Value, int]) -> Hashable:
    """Equal for steps that do the same operations on arrays of the same ranks."""

    def uses(values: tuple[Value, ...]) -> Hashable:
        return tuple(own.get(value, (value.ndim, value.dtype)) for value in values)

    parts = []
    for node in block.nodes:
        inner = tuple(_outline(each, own) for each in node.blocks)
        parts.append(
            (node.op, node.source, uses(node.inputs), inner, tuple(out.ndim for out in node.outputs))
        )
        for output in node.outputs:
            own[output] = len(own)
    return tuple(parts), uses(block.results)


def _classes(volumes: dict[int, int]) -> list[list[int]]:
    least, most = min(volumes.values()), max(volumes.values())
    if most * len(volumes) <= _MOST_WASTE * sum(volumes.values()):
        return [list(volumes)]
    middle = math.sqrt(least * most)
    halves = ({t: v for t, v in volumes.items() if (v > middle) is large} for large in (False, True))
    return [times for half in halves for times in _classes(half)]


def _axes(values: Sequence[Value]) -> list[Sizes]:
    return list(zip(*(value.shape for value in values)))


def _changes(sizes: Sizes) -> bool:
    return min(sizes) < max(sizes)


def _largest(axes: list[Sizes]) -> Shape:
    return tuple(map(max, axes))


def _require(condition: object) -> None:
    if not condition:
        raise _Unpaddable


class _Padding:
    """Works through steps of one outline, a node at a time. `made` maps each step's values to padded ones."""

    def __init__(self, count: int) -> None:
        self.made: list[dict[Value, Value]] = [{} for _ in range(count)]
        self._constants: dict[Hashable, Value] = {}

    def blocks(self, blocks: Sequence[Block]) -> list[Block]:
        writers = [Writer([], None) for _ in blocks]
        for nodes in zip(*(block.nodes for block in blocks)):
            inputs = [_axes(values) for values in zip(*(node.inputs for node in nodes))]
            outputs = [_axes(values) for values in zip(*(node.outputs for node in nodes))]
            is_uneven = any(_changes(sizes) for axes in inputs + outputs for sizes in axes)
            if nodes[0].blocks:
                _require(nodes[0].op == "cond" or not is_uneven)
                self._hold(nodes, writers, outputs)
            elif is_uneven:
                _require(len(outputs) == 1)
                self._pad(nodes, writers, inputs, outputs[0])
            else:
                for node, writer in zip(nodes, writers):
                    writer.nodes.append(node)
        shapes = [_largest(_axes(values)) for values in zip(*(block.results for block in blocks))]
        return [
            Block(block.parameters, writer.nodes, self._operands(block.results, shapes, made))
            for block, writer, made in zip(blocks, writers, self.made)
        ]

    def _operands(
        self, values: Sequence[Value], shapes: list[Shape], made: dict[Value, Value]
    ) -> tuple[Value, ...]:
        return tuple(made.get(value) or self._grown(value, shape) for value, shape in zip(values, shapes))

    def _hold(self, nodes: Sequence[Node], writers: list[Writer], outputs: list[list[Sizes]]) -> None:
        inner = [self.blocks(each) for each in zip(*(node.blocks for node in nodes))]
        for node, writer, made, *blocks in zip(nodes, writers, self.made, *inner):
            for old, axes in zip(node.outputs, outputs):
                if any(map(_changes, axes)):
                    made[old] = Value(_largest(axes), old.dtype, old.name)
            results = tuple(made.get(old, old) for old in node.outputs)
            writer.nodes.append(replace(node, blocks=tuple(blocks), outputs=results))

    def _pad(
        self, nodes: Sequence[Node], writers: list[Writer], inputs: list[list[Sizes]], output: list[Sizes]
    ) -> None:
        op, params = nodes[0].op, _padded_params(nodes, inputs, output)
        combined = [
            [axis for axis in along if _changes(axes[axis])]
            for along, axes in zip(_combined_axes(nodes[0]), inputs)
        ]
        shapes, stays_padded = list(map(_largest, inputs)), any(map(_changes, output))
        for node, writer, made in zip(nodes, writers, self.made):
            writer.source = node.source
            operands = list(self._operands(node.inputs, shapes, made))
            for at, along in enumerate(combined):
                for axis in along:
                    count = node.inputs[at].shape[axis]
                    operands[at] = self._masked(writer, operands[at], axis, count, _NEUTRAL.get(op, 0))
            result = writer.emit(op, *operands, **params)
            if op.endswith("softmax") and combined[0]:
                result = self._refilled(writer, result, params["axis"], node.outputs[0].shape[params["axis"]])
            _require(result.shape == _largest(output))
            if stays_padded:
                made[node.outputs[0]], result.name = result, node.outputs[0].name
            else:
                writer.nodes[-1].outputs = node.outputs

    def _constant(self, key: Hashable, make: Callable[[], Any], name: str | None = None) -> Value:
        if key not in self._constants:
            content = make()
            self._constants[key] = constant(content, name, literal=not np.ndim(content))
        return self._constants[key]

    def _grown(self, value: Value, shape: Shape) -> Value:
        if value.shape == shape:
            return value
        _require(value.constant is not None)
        widths = [(0, wanted - size) for wanted, size in zip(shape, value.shape)]
        return self._constant((value, shape), lambda: np.pad(np.asarray(value.constant), widths, "edge"))

    def _lanes(self, shape: Shape) -> Value:
        return self._constant(("lanes", shape), lambda: np.arange(shape[0]).reshape(shape), "position")

    def _masked(self, writer: Writer, value: Value, axis: int, count: int, neutral: Any) -> Value:
        _require(value.dtype == "float" or math.isfinite(neutral))
        lanes = self._lanes((value.shape[axis], *[1] * (value.ndim - axis - 1)))
        keep = writer.emit("less", lanes, self._constant(count, lambda: count, "count"))
        kind = {"float": float, "int": int, "bool": bool}[value.dtype]
        return writer.emit("where", keep, value, self._constant((kind, neutral), lambda: kind(neutral)))

    def _refilled(self, writer: Writer, value: Value, axis: int, count: int) -> Value:
        """With its last entry in the padding again."""
        last = self._constant(count - 1, lambda: count - 1, "last")
        positions = writer.emit("minimum", self._lanes((value.shape[axis],)), last)
        key = tuple(None if at == axis else slice(0, size, 1) for at, size in enumerate(value.shape))
        return writer.emit("index", value, positions, key=key)


def _combined_axes(node: Node) -> list[Sequence[int]]:
    """For each of the node's first inputs, the axes along which it combines entries."""
    if node.op == "matmul":
        left, right = node.inputs
        return [[left.ndim - 1], [max(right.ndim - 2, 0)]]
    if node.op == "scatter_add":
        return [[0]]
    return [np.atleast_1d(node.params["axis"]).tolist()] if node.op in _NEUTRAL else []


def _padded_params(nodes: Sequence[Node], inputs: list[list[Sizes]], output: list[Sizes]) -> dict[str, Any]:
    """The operation's parameters on padded arrays, if the true entries then stay in front on every axis."""
    op, params = nodes[0].op, nodes[0].params
    if op == "reshape":
        before, after = ([sizes for sizes in axes if max(sizes) > 1] for axes in (inputs[0], output))
        _require(before == after or not any(map(_changes, before[1:] + after[1:])))
        return {"shape": _largest(output)}
    if op == "index":
        return {"key": tuple(map(_padded_entry, zip(*(node.params["key"] for node in nodes)), inputs[0]))}
    if op == "broadcast_to" or PRIMITIVES[op].elementwise:
        for axes in inputs:
            _require(all(ours == full or max(ours) == 1 for ours, full in zip(axes[::-1], output[::-1])))
        if op == "broadcast_to":
            return {"shape": _largest(output)}
    elif op == "concatenate":
        _require(not any(_changes(axes[params["axis"]]) for axes in inputs))
    else:
        _require(op in _NEUTRAL or op in ("matmul", "scatter_add", "transpose", "stack", "scale_gradient"))
    _require(all(node.params == params for node in nodes))
    return params


def _padded_entry(entries: tuple[slice | None, ...], sizes: Sizes) -> slice | None:
    if all(entry == slice(0, size, 1) for entry, size in zip(entries, sizes)):
        return slice(0, max(sizes), 1)
    _require(all(entry == entries[0] for entry in entries))
    return entries[0]
