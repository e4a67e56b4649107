"""Run PyTorch code on real tensors, and record each ATen operation that depends on x."""

import contextlib
import functools
import sys
from collections.abc import Iterator, Sequence
from types import CodeType
from typing import Any, NoReturn

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from adbench.frontends.native.lowering import CUT, FLOAT32, Lowering, Refusal
from adbench.frontends.origin import current_source
from adbench.frontends.torch import rules
from adbench.frontends.torch.control import Choices, is_in_try
from adbench.frontends.torch.memory import Memory, dtype_of
from adbench.frontends.torch.models import Tensor
from adbench.frontends.torch.operations import MOVES, OPERATIONS
from adbench.program.graph import Value

# These read only a tensor's shape and type, or check it and give nothing.
_BLIND = {
    *(f"{kind}_like" for kind in ("empty", "zeros", "ones", "full")),
    *(f"new_{kind}" for kind in ("empty", "empty_strided", "zeros", "ones", "full")),
    *("zero", "is_same_size", "_linalg_check_errors", "_assert_async", "_assert_tensor_metadata"),
}
_TAKES_OUT = {"item", "tolist", "numpy", "__float__", "__int__", "__index__", "__complex__", "__array__"}
_BUILDS = {"tensor": 0, "as_tensor": 0, "asarray": 0, "new_tensor": 1}  # and which argument is the content


class Recorder(TorchDispatchMode):
    """Sees operations below autograd, where PyTorch's composite functions are already taken apart."""

    def __init__(self, builder: Lowering, choices: Choices) -> None:
        super().__init__()
        self.builder, self.choices, self.memory = builder, choices, Memory(builder)
        self.refusal: Refusal | None = None  # kept, in case the user's `except` swallows it
        self._paused = False

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # which spares importing it, for seconds

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        with _Calls(self), self:
            yield

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        before, self._paused = self._paused, True
        try:
            yield
        finally:
            self._paused = before

    def refuse(self, what: str, cause: str = "") -> NoReturn:
        self.refusal = self.refusal or Refusal(what, current_source(), cause)
        raise self.refusal

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs, name = kwargs or {}, func.overloadpacket.__name__
        inputs = [leaf for leaf in tree_leaves((args, kwargs)) if self.memory.varies(leaf)]
        if name == "_linalg_check_errors" and inputs and is_in_try():
            self.refuse("A `try` around a factorisation that may fail")
        if self._paused or not inputs or name in _BLIND:
            result = func(*args, **kwargs)
            # What happens to be in new memory must not get into the program's data.
            return result.zero_() if "empty" in name else result
        self.builder.line = current_source()
        if func._schema.is_mutable and torch.Tag.inplace_view not in func.tags:
            return self._in_place(func, name, args, kwargs)
        if name == "_local_scalar_dense":
            self.refuse(
                "Making a Python number of a tensor that depends on x", CUT * args[0].is_floating_point()
            )
        name = name.removesuffix("_") if torch.Tag.inplace_view in func.tags else name
        if name not in OPERATIONS and name not in MOVES and not func.is_view:
            with self:
                if (result := _decomposed(func, args, kwargs)) is not NotImplemented:
                    return result
        return self._functional(func, name, args, kwargs, inputs)

    def _functional(self, func: Any, name: str, args: Any, kwargs: Any, inputs: list[Tensor]) -> Any:
        memory, found = self.memory, Refusal(f"The operation `{name}`", self.builder.line)
        # Read first, since a view in place changes its argument's shape.
        try:
            values = tree_map_only(torch.Tensor, memory.read, (args, kwargs)) if name in OPERATIONS else None
        except Refusal as refusal:
            values, found = None, refusal
        result = func(*args, **kwargs)
        outputs = list(result) if isinstance(result, list | tuple) else [result]
        if not all(isinstance(output, torch.Tensor) for output in outputs) or _shape_depends(
            func, args, memory
        ):
            self.refuse(f"The operation `{name}`, whose result or size depends on x,")
        is_view = any(map(memory.varies, outputs))
        if is_view and (memory.is_detached(args[0]) or not rules.is_differentiating()):
            for output in outputs:
                memory.detach(output, args[0] if memory.is_detached(args[0]) else None)
        if is_view and (values is None or memory.is_detached(args[0])):
            return result  # its layout says what it holds
        try:
            if values is None and name not in MOVES:
                raise found
            lowered = (
                OPERATIONS[name](self.builder, *values[0], **values[1])
                if values
                else self._moved(func, args, kwargs)
            )
            parts = [lowered] if isinstance(lowered, Value | Refusal) else lowered
            contents = [
                self.fitted(part, output, inputs, is_view)
                for part, output in zip(parts, outputs, strict=True)
            ]
        except Refusal as refusal:
            refusal.source = refusal.source or self.builder.line
            contents = [refusal] * len(outputs)
        for output, content in zip(outputs, contents):
            memory.define(output, content)
        return result

    def fitted(self, value: Value | Refusal, output: Tensor, inputs: Sequence[Tensor], is_view: bool) -> Any:
        """In the output's type and shape, which so need no rule."""
        b, shape = self.builder, tuple(output.shape)
        if isinstance(value, Refusal) or not output.numel():
            return value
        if output.is_complex():
            raise Refusal("Complex arithmetic")
        if dtype_of(output) == "float" and output.dtype != torch.float64 and any(map(_is_float64, inputs)):
            raise Refusal(f"Rounding to {output.dtype}", cause=FLOAT32)
        value = b.convert(value, dtype_of(output))
        value = b.reshape(value, shape) if value.size == output.numel() else b.broadcast_to(value, shape)
        return value if is_view or rules.is_differentiating() else b.detach(value)

    def _moved(self, func: Any, args: Any, kwargs: Any) -> Value:
        """An operation that only moves entries, or puts zeros, shows what it does on their numbers."""
        b, array = self.builder, self.memory.read(args[0])
        if any(map(self.memory.varies, tree_leaves((args[1:], kwargs)))):
            raise Refusal(f"The operation `{func.overloadpacket.__name__}` with amounts that depend on x")
        numbers = torch.arange(1, array.size + 1, dtype=torch.float64).reshape(array.shape)
        origins = func(numbers, *args[1:], **kwargs).numpy().astype(int)
        if origins.all():
            return b.rearranged([array], origins - 1)
        return b.rearranged([b.zeros((1,), array.dtype), array], origins)

    def _in_place(self, func: Any, name: str, args: Any, kwargs: Any) -> Any:
        target = kwargs.get("out", args[0])
        twin = getattr(torch.ops.aten, name.removesuffix("_"), None)
        if twin is None or not (name.endswith("_") or "out" in kwargs):
            self.refuse(f"The operation `{name}`")
        with self:
            changed = twin(*args, **{key: item for key, item in kwargs.items() if key != "out"})
        content: Value | Refusal
        try:
            content = self.fitted(self.memory.read(changed), target, [changed], False)
        except Refusal as refusal:
            refusal.source, content = refusal.source or self.builder.line, refusal
        self.memory.write(target, content)
        return func(*args, **kwargs)


def _is_float64(tensor: Tensor) -> bool:
    return tensor.dtype == torch.float64


def _shape_depends(func: Any, args: Any, memory: Memory) -> bool:
    if func is torch.ops.aten.index.Tensor:
        return any(memory.varies(index) and index.dtype == torch.bool for index in args[1])
    return torch.Tag.dynamic_output_shape in func.tags and memory.varies(
        args[func is torch.ops.aten.masked_select.default]
    )


def _decomposed(func: Any, args: Any, kwargs: Any) -> Any:
    """The operation in simpler ones, as PyTorch itself writes it for compilers, or NotImplemented."""
    if (result := func.decompose(*args, **kwargs)) is not NotImplemented:
        return result
    written = _decompositions().get(func)
    return written(*args, **kwargs) if written else NotImplemented


@functools.cache
def _decompositions() -> Any:
    from torch._decomp import decomposition_table

    return decomposition_table


class _Calls(TorchFunctionMode):
    """Sees Python's calls, among them those that leave no operation: a branch, or a cut in the graph."""

    def __init__(self, recorder: Recorder) -> None:
        super().__init__()
        self._recorder = recorder

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        recorder, memory, kwargs = self._recorder, self._recorder.memory, kwargs or {}
        name = "detach" if func == torch.Tensor.data.__get__ else getattr(func, "__name__", "")
        if name in _BUILDS:
            content = args[_BUILDS[name]] if len(args) > _BUILDS[name] else kwargs.get("data")
            copies = isinstance(content, list | tuple) or name in ("tensor", "new_tensor")
            if copies and any(memory.varies(_unwrapped(leaf)) for leaf in tree_leaves(content)):
                return self._build(content, func, args, kwargs)
        if not (args and memory.varies(_unwrapped(args[0]))):
            return func(*args, **kwargs)
        recorder.builder.line = current_source()
        if name in _TAKES_OUT:
            recorder.refuse(
                f"`{name.strip('_')}` of a tensor that depends on x", CUT * args[0].is_floating_point()
            )
        if name in ("__bool__", "is_nonzero", "__repr__", "__format__"):
            with recorder.paused():
                result = func(*args, **kwargs)
            return result if isinstance(result, str) or _is_validating() else self._choose(args[0], result)
        result = func(*args, **kwargs)
        if name in ("detach", "detach_") and not rules.is_inside_one():
            memory.detach(_unwrapped(result))
        return result

    def _choose(self, test: Tensor, outcome: bool) -> bool:
        recorder, b = self._recorder, self._recorder.builder
        recorder.choices.last_asker = _asker()
        try:
            with recorder.paused():
                return recorder.choices.choose(
                    b, b.cast(b.reshape(recorder.memory.read(test), ()), "bool"), outcome
                )
        except Refusal as refusal:
            recorder.refusal = recorder.refusal or refusal
            raise

    def _build(self, content: Any, func: Any, args: Any, kwargs: Any) -> Tensor:
        """`torch.tensor([a, b])` copies the numbers, and leaves their graph behind."""
        recorder, b = self._recorder, self._recorder.builder
        b.line, leaves = current_source(), tree_leaves(content)
        with recorder.paused():
            result = func(*args, **kwargs)
            found: Value | Refusal
            try:
                parts = [
                    recorder.memory.read(leaf) if torch.is_tensor(leaf) else b.lift(leaf) for leaf in leaves
                ]
                found = b.apply(
                    "stack",
                    *[b.reshape(part, (part.size,) if part.size > 1 else ()) for part in parts],
                    axis=0,
                )
                found = recorder.fitted(found, result, list(filter(recorder.memory.varies, leaves)), False)
                found = found if rules.is_inside_one() else b.detach(found)
            except Refusal as refusal:
                refusal.source, found = refusal.source or b.line, refusal
        recorder.memory.define(result, found)
        return result


def _unwrapped(item: Any) -> Any:
    """The tensor that the operations see, where `torch.vmap` shows Python a wrapper with no memory."""
    while torch.is_tensor(item) and torch._C._functorch.is_functorch_wrapped_tensor(item):
        item = torch._C._functorch.get_unwrapped(item)
    return item


def _asker() -> CodeType:
    frame: Any = sys._getframe(1)
    while frame.f_code.co_filename == __file__:
        frame = frame.f_back
    return frame.f_code


def _is_validating() -> bool:
    """Whether torch.distributions asks, only to raise if an argument is outside its range."""
    return _asker().co_filename == torch.distributions.distribution.__file__
