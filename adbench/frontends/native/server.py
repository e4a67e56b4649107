"""The worker's side of a front end for native code. `remote` is the other side."""

import contextlib
import inspect
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from adbench.frontends.native.lowering import Refusal
from adbench.frontends.origin import defined_at
from adbench.frontends.translation import Rule
from adbench.problem.authorship import is_users_file
from adbench.program.graph import Program, Source

# A rule that moves a derivative by less than this share of its size is not at fault.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Refused:
    """A `Refusal` on its way to the parent."""

    what: str
    source: Source | None
    cause: str


def users_definition(code: Any) -> Source | None:
    """Where the user defined a function, a module's `forward` or a model. None for a library's."""
    while hasattr(code, "func"):
        code = code.func
    source = getattr(code, "defined_at", None) or defined_at(inspect.unwrap(getattr(code, "forward", code)))
    return source if source and is_users_file(source.file) else None


class Reading(ABC):
    """One native function, as a flat function of x."""

    @abstractmethod
    def __init__(self, pickled: bytes, x0: np.ndarray) -> None: ...

    @abstractmethod
    def program(self) -> Program:
        """May raise a `Refusal`."""

    @abstractmethod
    def value(self, x: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def derivative(self, x: np.ndarray, order: int, applies: Callable[[Rule], bool]) -> np.ndarray:
        """A generic first or second derivative. Where a rule of the user's does not apply, the library
        differentiates the function that it belongs to."""


def weights(shape: Collection[int]) -> np.ndarray:
    """The same generic vector on every call."""
    return np.random.default_rng(7).uniform(0.5, 1.5, tuple(shape))


class Server:
    def __init__(self, reading: type[Reading]) -> None:
        self._reading, self._readings = reading, dict[int, Reading]()

    def ready(self) -> None:
        """Answers once the library is imported."""

    def load(self, handle: int, pickled: bytes, x0: np.ndarray, kept: Collection[int]) -> None:
        self._readings = {each: self._readings[each] for each in kept}
        with _quiet():
            self._readings[handle] = self._reading(pickled, x0)

    def program(self, handle: int) -> Program | Refused:
        try:
            with _quiet():
                return self._readings[handle].program()
        except Refusal as refusal:
            return Refused(refusal.what, refusal.source, refusal.cause)

    def value(self, handle: int, x: np.ndarray) -> np.ndarray:
        with _quiet():
            return np.array(self._readings[handle].value(x), dtype=float)

    def faulty_rules(self, handle: int, x: np.ndarray, order: int) -> list[Rule]:
        """The user's rules that, each applied alone, give another derivative than their functions have."""
        derivative, met = self._readings[handle].derivative, dict[Rule, None]()
        with _quiet():
            plain = derivative(x, order, lambda rule: bool(met.setdefault(rule)))
            allowed = _ROUNDING * np.abs(plain[np.isfinite(plain)]).max(initial=0)

            def is_faulty(rule: Rule) -> bool:
                with contextlib.suppress(Exception):  # a rule that raises is at fault too
                    found = derivative(x, order, rule.__eq__)
                    return not ((abs(found - plain) <= allowed) | ~np.isfinite(plain)).all()
                return True

            return [rule for rule in met if is_faulty(rule)]


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield
