"""The server's side of `intake`: one question at a time, each within a limit of time and memory."""

import asyncio
import json
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from adbench.errors import AdbenchError, InputError
from adbench.store.queue import QueueFullError

from . import limits
from .child import Child, ChildDiedError, Message

_POLL_SECONDS = 0.1


class NotFoundError(InputError):
    """The request names something that is not there."""


class _LostError(InputError):
    """The child crashed or was stopped. `origin` is the file or entry point that it loaded last."""

    def __init__(self, how: str, origin: str | None) -> None:
        super().__init__(
            f"The process that loaded the problem {how}. Ask for smaller sizes or less data, or use the "
            "command line."
        )
        self.how, self.origin = how, origin


class FrontDesk:
    def __init__(self, problems: str | None, most_waiting: int) -> None:
        self._problems = problems
        self._skipped: dict[str, str] = {}
        self._child = self.child("intake")
        # A thread of its own, so that questions in line take none of the threads that serve reads.
        self._thread = ThreadPoolExecutor(1, "adbench-intake")
        self._most_waiting, self._waiting = most_waiting, 0
        self._closing = False

    def child(self, module: str, *arguments: str) -> Child:
        """A child with the same catalog."""
        source = json.dumps({"folder": self._problems, "skip": self._skipped})
        return Child(f"{__package__}.{module}", source, *arguments)

    def open(self) -> dict[str, Any]:
        """Start the child and return its list of problems, leaving out each file that crashes or hangs it."""
        while True:
            try:
                return self._ask("list_problems", ())
            except _LostError as lost:
                if lost.origin is None:
                    raise AdbenchError(f"The service cannot start: its first process {lost.how}.") from None
                self._skipped[lost.origin] = f"The process that loaded it {lost.how}."
                self._child = self.child("intake")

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
        reply = self._reply(None)
        while "progress" in reply:
            reply = self._reply(reply["progress"])
        if "value" in reply:
            return reply["value"]
        kinds = {"UnknownProblemError": NotFoundError, "Fault": AdbenchError}
        raise kinds.get(reply["kind"], InputError)(reply["error"])

    def _reply(self, origin: str | None) -> Message:
        deadline = time.monotonic() + limits.CHECK_SECONDS
        try:
            while not (reply := self._child.receive(_POLL_SECONDS)):
                if excess := self._excess(deadline):
                    self._child.kill()
                    raise _LostError(excess, origin)
        except ChildDiedError as error:
            raise _LostError(str(error), origin) from None
        return reply

    def _excess(self, deadline: float) -> str | None:
        if self._closing:
            return "was stopped with the server"
        if time.monotonic() > deadline:
            return f"took more than {limits.CHECK_SECONDS} s"
        if self._child.memory_bytes() > limits.CHECK_BYTES:
            return f"took more than {limits.CHECK_BYTES / 2**30:g} GiB"
        return None
