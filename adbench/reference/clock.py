"""The limit on one step of a check. Whatever can run for long calls `check` as it goes."""

import contextlib
import time
from collections.abc import Callable, Iterator
from contextvars import ContextVar

from adbench.errors import BackendError

BUDGET = "budget"

_check: ContextVar[Callable[[], None]] = ContextVar("clock", default=lambda: None)


class OutOfTimeError(BackendError):
    """The reference has had its time. What it has not checked stays undecided."""

    verdict = "unverified"


def check() -> None:
    """Raise if this thread's step is out of time, or is to stop for another reason."""
    _check.get()()


@contextlib.contextmanager
def limited(seconds: float, tick: Callable[[], None]) -> Iterator[None]:
    """Give the block `seconds` of its own. Each `check` in it calls `tick` too, which may raise."""
    end = time.monotonic() + seconds

    def look() -> None:
        tick()
        if time.monotonic() > end:
            raise OutOfTimeError(
                f"The check was cut off by its time budget of {seconds:g} s. "
                "Raise --timeout, or check on less data.",
                BUDGET,
            )

    token = _check.set(look)
    try:
        yield
    finally:
        _check.reset(token)
