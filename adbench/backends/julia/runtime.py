"""The Julia runtime, as the user's process sees it."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from adbench.backends.contract import Code, Finding, Interface
from adbench.backends.julia import doctor, emitter, export, installation, limits, native
from adbench.backends.julia.builds import NAN_SAFE, RIVAL_PACKAGES
from adbench.backends.julia.options import BACKENDS, JuliaCode, options_of, parse
from adbench.problem.definition import Problem
from adbench.program.graph import Node, Program

_TUNED_CHUNKS = (2, 4, 8, 16, 32)


class JuliaRuntime:
    name = "julia"
    suffix = ".jl"
    backends: tuple[str, ...] = BACKENDS
    optional: tuple[str, ...] = tuple(RIVAL_PACKAGES)

    def extras(self, problem: Problem, operators: tuple[str, ...]) -> tuple[str, ...]:
        return ()

    def variants(self, dim: int) -> tuple[str, ...]:
        # Up to 12 parameters, ForwardDiff's own choice is one chunk of them all.
        chunks = sorted({min(chunk, dim) for chunk in _TUNED_CHUNKS} - ({dim} if dim <= 12 else set()))
        return (*(f"forwarddiff:chunk={chunk}" for chunk in chunks), NAN_SAFE)

    def accepts(self, backend: str) -> bool:
        return parse(backend) is not None

    def worker_key(self, backend: str) -> str:
        return options_of(backend).build

    def environment(self, backend: str, threads: int, progress: Callable[[str], None]) -> dict[str, str]:
        return installation.worker_variables(options_of(backend).build, progress)

    def emit(self, program: Program, backend: str) -> Code:
        return emitter.emit(program, options_of(backend))

    def native(self, problem: Problem, terms: bool) -> Code:
        return native.wrap(problem, problem.native[self.name], terms)

    def recorded_choices(self, program: Program, backend: str) -> list[Node] | None:
        dialect = options_of(backend).dialect
        return limits.recorded_choices(program, dialect) if dialect.replays else None

    def unfused(self, backend: str) -> str | None:
        return None

    def export(self, code: Code, interface: Interface, x0: np.ndarray, folder: Path) -> list[Path]:
        assert isinstance(code, JuliaCode), "only generated code is exported"
        return export.export(code, interface, x0, folder)

    def diagnose(self) -> list[Finding]:
        return doctor.diagnose()

    def diagnose_optional(self) -> list[Finding]:
        return [doctor.diagnose_rival(backend) for backend in self.optional]


RUNTIME = JuliaRuntime()
