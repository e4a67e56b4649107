"""Which value each tensor holds. Tensors share memory and change in place, and values do neither."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from adbench.frontends.native.lowering import Lowering, Refusal
from adbench.frontends.torch.models import Tensor
from adbench.program import selection
from adbench.program.graph import DType, Shape, Value


def dtype_of(tensor: Tensor) -> DType:
    return "float" if tensor.is_floating_point() else "bool" if tensor.dtype == torch.bool else "int"


@dataclass(frozen=True)
class _Layout:
    shape: Shape
    strides: Shape
    offset: int

    @classmethod
    def of(cls, tensor: Tensor) -> "_Layout":
        return cls(tuple(tensor.shape), tensor.stride(), tensor.storage_offset())

    def positions(self) -> np.ndarray:
        grid: Any = np.indices(self.shape, sparse=True)
        return np.asarray(sum((at * step for at, step in zip(grid, self.strides)), self.offset))


class _Storage:
    """Memory that depends on x. `seen` has the value of each layout that was read since the last write."""

    def __init__(self, tensor: Tensor, content: Value | Refusal) -> None:
        self.tensor = tensor  # keeps the address in use
        self.size = tensor.untyped_storage().nbytes() // tensor.element_size()
        self.seen = {_Layout.of(tensor): content}


def _address(tensor: Tensor) -> int | None:
    return tensor.untyped_storage()._cdata if tensor.layout == torch.strided else None


class Memory:
    def __init__(self, builder: Lowering) -> None:
        self._builder = builder
        self._storages: dict[int | None, _Storage] = {}
        # What `detach` gives shares its memory and its layout with the original, so it is known by identity.
        self._detached: dict[int, Tensor] = {}
        self._cut_at: dict[int, Any] = {}

    def varies(self, tensor: Any) -> bool:
        return isinstance(tensor, torch.Tensor) and tensor.numel() > 0 and _address(tensor) in self._storages

    def read(self, tensor: Tensor) -> Value:
        """Raises the `Refusal` of an operation behind it, if there is one."""
        b = self._builder
        if not self.varies(tensor):
            if tensor.is_complex():
                raise Refusal("Complex arithmetic")
            plain = tensor.detach().to_dense()
            return b.lift((plain.double() if plain.is_floating_point() else plain).numpy())
        storage, layout = self._storages[_address(tensor)], _Layout.of(tensor)
        if layout not in storage.seen:
            flat = self._flat(storage)
            whole = tensor.numel() == storage.size and tensor.is_contiguous()
            storage.seen[layout] = (
                b.reshape(flat, layout.shape) if whole else b.rearranged([flat], layout.positions())
            )
        if isinstance(value := storage.seen[layout], Refusal):
            raise value
        return self._cut(value, tensor) if self.is_detached(tensor) else value

    def _cut(self, value: Value, tensor: Tensor) -> Value:
        b = self._builder
        here, b.line = b.line, self._cut_at[id(tensor)]
        value, b.line = b.detach(value), here
        return value

    def detach(self, tensor: Tensor, original: Tensor = None) -> None:
        """Cut derivatives at the present line, or for a view where they were cut for its `original`."""
        self._detached[id(tensor)] = tensor
        self._cut_at[id(tensor)] = self._builder.line if original is None else self._cut_at[id(original)]

    def is_detached(self, tensor: Tensor) -> bool:
        return id(tensor) in self._detached

    def define(self, tensor: Tensor, content: Value | Refusal) -> None:
        """Note an operation's result, which is new memory or a view."""
        if self.varies(tensor):
            self._storages[_address(tensor)].seen.setdefault(_Layout.of(tensor), content)
        elif tensor.numel() and not (isinstance(content, Value) and content.constant is not None):
            self._storages[_address(tensor)] = _Storage(tensor, content)

    def write(self, tensor: Tensor, content: Value | Refusal) -> None:
        """Call before the tensor is changed."""
        if not tensor.numel():
            return
        b, varied = self._builder, self.varies(tensor)
        storage = self._storages.get(_address(tensor)) or _Storage(tensor, content)
        seen = {_Layout.of(tensor): content}
        if tensor.numel() < storage.size and isinstance(content, Value):
            try:
                flat = (
                    self._flat(storage) if varied else self.read(tensor.as_strided((storage.size,), (1,), 0))
                )
            except Refusal:
                return
            changed = selection.scatter(b, flat, [b.lift(_Layout.of(tensor).positions())], content)
            seen = {_Layout((storage.size,), (1,), 0): changed, **seen}
        storage.seen, self._storages[_address(tensor)] = seen, storage

    def _flat(self, storage: _Storage) -> Value:
        """The first layout that was seen covers the memory."""
        layout, value = next(iter(storage.seen.items()))
        if isinstance(value, Refusal):
            raise value
        b = self._builder
        if value.size != storage.size:
            origins = np.zeros(storage.size, int)
            origins[layout.positions().reshape(-1)] = np.arange(value.size)
            return b.rearranged([value], origins)
        order = sorted(range(value.ndim), key=lambda axis: -layout.strides[axis])
        return b.reshape(b.transpose(value, order), (storage.size,))
