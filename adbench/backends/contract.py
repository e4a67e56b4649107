"""What a runtime's folder provides.

`<folder>/runtime.py` defines `RUNTIME`, a `Runtime`. It runs in the user's process and never imports the
AD library. `<folder>/adapter.py` defines `start(threads) -> Adapter`, and is imported by a worker alone.
This module imports nothing heavy, because a worker reads it before its runtime is loaded.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from pathlib import Path

    import numpy as np

    from adbench.problem.definition import Problem
    from adbench.program.graph import Node, Program
    from adbench.workers.meters import Heap


@dataclass(frozen=True)
class Code:
    """A flat function for one runtime, as it travels to a worker.

    Generated `source` defines the function `entry(x, data)`. For the user's own code `source` is that
    code's text, for the report, and `native` holds whatever the adapter needs to run it.
    """

    source: str
    entry: str
    data: dict[str, Any] = field(default_factory=dict)
    native: Any = None
    # Whether the same code will come again with other data, which must then stay out of what is compiled.
    data_changes: bool = False
    # For each of the program's `inputs`, the entry of `data` that the function reads it from, or "".
    inputs: tuple[str, ...] = ()
    note: str = ""  # for the row, such as which method solves an ODE


@dataclass(frozen=True)
class Entry:
    """Exported code takes an array like `array` under `key`, and passes it on as its `field` of the data."""

    key: str
    field: str
    array: np.ndarray


@dataclass(frozen=True)
class Interface:
    """The data that exported code takes. It must refuse any that differs in shape, type or `settings`.

    Unless they are `raw`, the entries are what adbench prepared, and all must be given. `whole` means that
    the data is its one entry.
    """

    entries: list[Entry]
    settings: dict[str, Any]
    raw: bool
    whole: bool


@dataclass(frozen=True)
class Finding:
    """One line of `adbench doctor`."""

    subject: str
    ok: bool
    detail: str
    remedy: str = ""


class Runtime(Protocol):
    name: str  # the folder, the key in `native=` and the value of `export --to`
    suffix: str  # of its source files, such as ".py"
    backends: tuple[str, ...]  # its part of "all"
    optional: tuple[str, ...]  # its backends that run, and are installed, only when asked for by name

    def extras(self, problem: Problem, operators: tuple[str, ...]) -> tuple[str, ...]:
        """Further rows that "all" holds for this problem, such as the routes to per-sample gradients."""

    def variants(self, dim: int) -> tuple[str, ...]:
        """The rows that `--tune` adds, each named `backend:option`."""

    def accepts(self, backend: str) -> bool:
        """Whether `backend` is one of its backends, extras or variants."""

    def worker_key(self, backend: str) -> str:
        """Backends with the same key can share one worker process."""

    def environment(self, backend: str, threads: int, progress: Callable[[str], None]) -> dict[str, str]:
        """Install what is missing and return the worker's variables, or raise `UnavailableError`."""

    def emit(self, program: Program, backend: str) -> Code:
        """Translate a program, or raise `UnsupportedError`."""

    def native(self, problem: Problem, terms: bool) -> Code:
        """Wrap `problem.native[name]`. A pointwise result is summed unless `terms` is set."""

    def recorded_choices(self, program: Program, backend: str) -> list[Node] | None:
        """The nodes whose outcome at x0 is replayed at every point. None if `backend` replays no tape."""

    def unfused(self, backend: str) -> str | None:
        """The name under which its adapter runs `backend` with no operations fused. None if it fuses none."""

    def export(self, code: Code, interface: Interface, x0: np.ndarray, folder: Path) -> list[Path]:
        """Write the code and its data, so that they run without adbench."""

    def diagnose(self) -> list[Finding]:
        """What is installed, and how to mend what is not. Installs nothing."""

    def diagnose_optional(self) -> list[Finding]:
        """One finding for each of `optional`, with its name as the subject."""


class Call(Protocol):
    """One prepared operator. `vectors` are those that `operators.Operator.vectors` names."""

    # What the user should know about the row: the route taken, or that preparation gained from a cache.
    note: str

    def evaluate(self, x: np.ndarray, *vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """f(x) and the operator's result, as the library gave them, in the shapes of `operators`."""

    def clock(self, calls: int, x: np.ndarray, *vectors: np.ndarray) -> float:
        """Seconds for `calls` finished calls in all, on a clock inside the runtime."""

    # A gradient's call may also define `stepper`, as `server.Server` does, if it has a quicker way.


class Adapter(Protocol):
    def versions(self) -> dict[str, str]:
        """The libraries that this worker has loaded."""

    def prepare(self, backend: str, code: Code, operator: str, x0: np.ndarray, *vectors: np.ndarray) -> Call:
        """Do all one-off work at x0, so that the next call runs at full speed.

        `operator` is a name in `operators.OPERATORS`, or "value" for the function alone. Raises
        `UnsupportedError` for what the library cannot do. Any other exception is a failure.
        """

    def heap(self) -> Heap:
        """The totals of the runtime's own garbage collector, if it has one besides Python's."""

    def precise_values(self, code: Code, x: np.ndarray, offsets: np.ndarray, bits: int) -> list[Any] | None:
        """Native code at the exact sums `x + offsets[i]` in `bits` bits, as a list of decimal strings each.

        None where the runtime has only float64.
        """

    # An adapter may also define `release()`, to empty its caches when a run has dropped its calls.
