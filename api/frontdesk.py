"""The server's side of `intake`: one question at a time, each within a limit of time and memory."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from adbench.errors import AdbenchError, InputError
from adbench.store.queue import QueueFullError

from . import limits
from .child import Child, ChildDiedError

_POLL_SECONDS = 0.1


class NotFoundError(InputError):
    """The request names something that is not there."""


class FrontDesk:
    def __init__(self, problems: str, most_waiting: int) -> None:
        self._child = Child(f"{__package__}.intake", problems)
        # A thread of its own, so that questions in line take none of the threads that serve reads.
        self._thread = ThreadPoolExecutor(1, "adbench-intake")
        self._most_waiting, self._waiting = most_waiting, 0
        self._closing = False

    def open(self) -> dict[str, Any]:
        """Start the child, and return its list of problems."""
        return self._thread.submit(self._ask, "list_problems", ()).result()

    def close(self) -> None:
        self._closing = True
        self._thread.shutdown(cancel_futures=True)
        self._child.kill()

    async def ask(self, action: str, *arguments: Any) -> Any:
        """Call the function `action` of `intake`."""
        if self._waiting >= self._most_waiting:
            raise QueueFullError("Too many requests are waiting to be checked. Try again later.")
        self._waiting += 1
        try:
            return await asyncio.wrap_future(self._thread.submit(self._ask, action, arguments))
        finally:
            self._waiting -= 1

    def _ask(self, action: str, arguments: tuple[Any, ...]) -> Any:
        self._child.begin({"action": action, "arguments": arguments})
        deadline = time.monotonic() + limits.CHECK_SECONDS
        try:
            while not (reply := self._child.receive(_POLL_SECONDS)):
                if excess := self._excess(deadline):
                    self._child.kill()
                    raise excess
        except ChildDiedError as error:
            raise InputError(
                f"A problem's own code crashed while it was loaded: its process {error}."
            ) from None
        if "value" in reply:
            return reply["value"]
        kinds = {"UnknownProblemError": NotFoundError, "Fault": AdbenchError}
        raise kinds.get(reply["kind"], InputError)(reply["error"])

    def _excess(self, deadline: float) -> AdbenchError | None:
        advice = "Ask for smaller sizes or less data, or use the command line."
        if self._closing:
            return AdbenchError("The server is stopping.")
        if time.monotonic() > deadline:
            return InputError(f"Loading the problem took more than {limits.CHECK_SECONDS} s. {advice}")
        if self._child.memory_bytes() > limits.CHECK_BYTES:
            return InputError(f"Loading the problem took more than {limits.CHECK_BYTES >> 30} GiB. {advice}")
        return None
