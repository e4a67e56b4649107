"""PyTorch as the user's process sees it. Nothing here imports PyTorch."""

import os
import shutil
import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from adbench.backends.contract import Code, Finding
from adbench.backends.python.runtime import PythonRuntime, as_code, installed, require
from adbench.backends.torch.emitter import TorchWriter
from adbench.frontends.native.packing import pack
from adbench.frontends.torch.options import options
from adbench.problem.definition import Problem
from adbench.program.graph import Program

PER_SAMPLE_ROWS = ("torch:loop", "torch:vmap", "torch:opacus")


class TorchRuntime(PythonRuntime):
    name = "torch"
    backends = ("torch",)
    options = ("torch:compile", *PER_SAMPLE_ROWS)
    spellings = {
        "library": "torch",
        "kind": "torch.Tensor",
        "array": "torch.tensor",
        "cast": "entry.to(saved.dtype)",
    }

    def extras(self, problem: Problem, operators: tuple[str, ...]) -> tuple[str, ...]:
        applies = "per-sample" in operators and problem.variable is None
        return PER_SAMPLE_ROWS if applies and _is_module(problem.native.get(self.name)) else ()

    def variants(self, dim: int) -> tuple[str, ...]:
        return ("torch:compile",)

    def worker_key(self, backend: str) -> str:
        # Compiling takes long enough to be cut off, and leaves a heap that would slow eager calls.
        return backend if backend == "torch:compile" else self.name

    def environment(self, backend: str, threads: int, progress: Callable[[str], None]) -> dict[str, str]:
        variables = super().environment(backend, threads, progress)
        if backend == "torch:opacus":
            require(_opacus())
        if backend == "torch:compile":
            require(_compiler())
            # Otherwise the compiler starts a pool of processes, which outlives the preparation.
            variables["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
        return variables

    def emit(self, program: Program, backend: str) -> Code:
        return TorchWriter(program).code()

    def native(self, problem: Problem, terms: bool) -> Code:
        return as_code(pack(problem, problem.native[self.name], terms, convert=True, **options()))

    def demonstration(self, code: Code) -> str:
        return (
            f"    value = {code.entry}(x, data)\n"
            f"    derivative = torch.autograd.functional.jacobian(lambda x: {code.entry}(x, data), x)"
        )

    def diagnose(self) -> list[Finding]:
        # What only one optional row needs is no fault of the installation.
        optional = (replace(found, ok=True) for found in (_opacus(), _compiler()))
        return [*super().diagnose(), *optional]


def _is_module(code: Any) -> bool:
    model = code[0] if isinstance(code, tuple) and code else code
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(model, torch.nn.Module) and any(True for _ in model.parameters())


def _opacus() -> Finding:
    return installed("opacus", "Only torch:opacus needs it. Run `pip install opacus`.")


def _compiler() -> Finding:
    command = os.environ.get("CXX") or {"darwin": "clang++", "win32": "cl"}.get(sys.platform, "g++")
    if found := shutil.which(command):
        return Finding("C++ compiler", True, found)
    remedy = f"Only torch:compile needs it. Install {command}, or name another compiler in CXX."
    return Finding("C++ compiler", False, "not installed", remedy)


RUNTIME = TorchRuntime()
