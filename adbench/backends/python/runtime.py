"""What the runtimes that are Python libraries do alike in the user's process."""

import importlib.metadata
import importlib.util
from collections.abc import Callable
from pathlib import Path

import numpy as np

from adbench.backends.contract import Code, Finding, Interface
from adbench.backends.python import export
from adbench.errors import UnavailableError
from adbench.frontends.native.packing import Packed, pack
from adbench.problem.definition import Problem
from adbench.program.graph import Node, Program


class PythonRuntime:
    """Most of a `contract.Runtime`. The subclass names its library and emits its source."""

    name: str
    suffix = ".py"
    backends: tuple[str, ...]
    optional: tuple[str, ...] = ()
    options: tuple[str, ...] = ()  # its extras and variants
    spellings: dict[str, str]  # see `export.write`

    def extras(self, problem: Problem, operators: tuple[str, ...]) -> tuple[str, ...]:
        return ()

    def variants(self, dim: int) -> tuple[str, ...]:
        return ()

    def accepts(self, backend: str) -> bool:
        return backend in (*self.backends, *self.options)

    def worker_key(self, backend: str) -> str:
        return self.name

    def environment(self, backend: str, threads: int, progress: Callable[[str], None]) -> dict[str, str]:
        require(installed(self.name))
        return {}

    def native(self, problem: Problem, terms: bool) -> Code:
        return as_code(pack(problem, problem.native[self.name], terms))

    def recorded_choices(self, program: Program, backend: str) -> list[Node] | None:
        return None

    def unfused(self, backend: str) -> str | None:
        return None

    def diagnose(self) -> list[Finding]:
        return [installed(self.name)]

    def diagnose_optional(self) -> list[Finding]:
        return []

    def emit(self, program: Program, backend: str) -> Code:
        raise NotImplementedError

    def demonstration(self, code: Code) -> str:
        """The lines of an exported script that set `value` and `derivative` from `x` and `data`."""
        raise NotImplementedError

    def export(self, code: Code, interface: Interface, x0: np.ndarray, folder: Path) -> list[Path]:
        script = folder / f"{code.entry}_{self.name}.py"
        return export.write(code, interface, x0, script, self.spellings, self.demonstration(code))


def as_code(packed: Packed) -> Code:
    return Code(packed.source, packed.entry, native=packed.pickled)


def installed(package: str, remedy: str = "") -> Finding:
    """Whether a package is there, found without importing it."""
    if importlib.util.find_spec(package) is None:
        return Finding(package, False, "not installed", remedy or f"Run `pip install {package}`.")
    try:
        return Finding(package, True, importlib.metadata.version(package))
    except importlib.metadata.PackageNotFoundError:
        return Finding(package, True, "version unknown")


def require(finding: Finding) -> None:
    if not finding.ok:
        raise UnavailableError(f"{finding.subject} is {finding.detail}. {finding.remedy}")
