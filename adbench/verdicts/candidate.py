"""Where the pipeline and the verdicts meet: a backend under test, and what was concluded about it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from adbench.backends.contract import Runtime
from adbench.program.graph import Node, Program, Source

# (x, *vectors) -> (value, result), in the shapes of `operators`. Raises `BackendError`.
Evaluate = Callable[..., tuple[np.ndarray, np.ndarray]]


class Subject(Protocol):
    """One backend with one problem."""

    backend: str
    runtime: Runtime
    # Whether it runs the user's own code (`native=` or `gradient=`) and not the captured program.
    native: bool
    # Whether it replays a tape that was recorded at x0.
    replays: bool

    def recorded_choices(self, program: Program) -> list[Node]:
        """The nodes whose outcome at x0 its tape replays. Empty if it has no tape."""

    def prepare(
        self, operator: str, program: Program | None = None, at: np.ndarray | None = None
    ) -> Evaluate:
        """The operator ("value" included) on the problem, or on another program, prepared `at` (x0).

        With neither `program` nor `at`, this is the very call that is timed.
        """

    def unfused(self, operator: str) -> Evaluate | None:
        """The operator, compiled with no operations fused. None if its compiler fuses none."""

    def precise_values(self, x: np.ndarray, offsets: np.ndarray, bits: int, terms: bool) -> list[Any] | None:
        """See `backends.contract.Adapter.precise_values`."""


@dataclass(frozen=True)
class Judgement:
    """The verdict on one backend and operator.

    `checks` are its rows of the checks table, without `backend` and `operator`. `results` maps a point's id
    to the value and result that the backend returned there, for the differences table.
    """

    verdict: str
    max_error: float = float("nan")
    # The largest error among the numbers that decided the verdict, over its tolerance. Above 1 is wrong.
    error_over_tolerance: float = float("nan")
    cause: str = ""
    detail: str = ""  # the whole explanation: what, where, at which point, and the fix
    source: Source | None = None
    point: str = ""  # the id of a point that reproduces the fault
    fix: str = ""
    isolated: bool = False  # wrong only at special points, and right at every other
    checked: str = ""  # what was compared with what, in a sentence
    checks: list[dict[str, Any]] = field(default_factory=list)
    results: dict[str, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict)
