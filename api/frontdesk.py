"""The server's side of `intake`: one question at a time, each within a limit of time and memory."""

import asyncio
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from adbench.errors import AdbenchError, BackendError, InputError
from adbench.store.queue import QueueFullError
from adbench.workers.process import Worker

from . import children, limits
from .shelf import UnknownProblemError

_Answer = TypeVar("_Answer")
_Stamps = dict[str, tuple[int, int]]


class NotFoundError(InputError):
    """The request names something that is not there."""


class FrontDesk:
    def __init__(self, folder: str | None, most_waiting: int) -> None:
        self.folder = folder
        self._child: Worker | None = None
        # What each file or entry point offered, and the state of the files then.
        self._offers: dict[str, tuple[_Stamps, dict[str, Any]]] = {}
        self._fatal: dict[str, tuple[tuple[int, int] | None, str]] = {}
        # A thread of its own, so that questions in line take none of the threads that serve reads.
        self._thread = ThreadPoolExecutor(1, "adbench-intake")
        self._most_waiting, self._waiting = most_waiting, 0
        self._closing = False

    def close(self) -> None:
        self._closing = True
        if self._child:
            self._child.kill()
        self._thread.shutdown(cancel_futures=True)

    async def in_turn(self, work: Callable[..., _Answer], *arguments: Any) -> _Answer:
        """Call `work` on the desk's thread, the only one that may use `ask` and `listing` while we serve."""
        if self._waiting >= self._most_waiting:
            raise QueueFullError("Too many requests are waiting to be checked. Try again later.")
        self._waiting += 1
        try:
            return await asyncio.wrap_future(self._thread.submit(work, *arguments))
        finally:
            self._waiting -= 1

    def ask(self, method: str, *arguments: Any) -> Any:
        """Call a method of `Intake`."""
        try:
            return self._ask(method, *arguments)
        except UnknownProblemError as error:
            known = ", ".join(problem["id"] for problem in self.listing()["problems"])
            raise NotFoundError(f"{error}The problems are: {known}.") from None
        except BackendError as error:
            raise InputError(
                f"The request could not be checked. {error} Ask for smaller sizes or less data, or use the "
                "command line."
            ) from None

    def listing(self) -> dict[str, Any]:
        """The problems as their files are now, and each file that cannot be used with the reason."""
        stamps = _stamps(self.folder)
        try:
            built_in, origins = self._ask("list_built_in")
        except BackendError as error:
            raise AdbenchError(f"The problems cannot be listed. {error}") from None
        offers = [self._offer(origin, stamps) for origin in origins]
        problems = {each["id"]: each for offer in offers for each in offer["problems"]}
        broken = {origin: why for offer in offers for origin, why in offer["broken"].items()}
        return {"problems": [*built_in, *problems.values()], "broken": broken}

    def _offer(self, origin: str, stamps: _Stamps) -> dict[str, Any]:
        if origin in self._offers:
            then, offer = self._offers[origin]
            # What a broken file lacked, such as a package, may have come from anywhere.
            if then == stamps and not offer["broken"]:
                return offer
        if origin not in self._fatal or self._fatal[origin][0] != stamps.get(origin):
            try:
                self._offers[origin] = stamps, self._ask("list_origin", origin)
                return self._offers[origin][1]
            except BackendError as error:
                self._fatal[origin] = stamps.get(origin), f"{error} It is tried again when the file changes."
        return {"problems": [], "broken": {origin: self._fatal[origin][1]}}

    def _ask(self, method: str, *arguments: Any) -> Any:
        if self._closing:
            raise QueueFullError("The server is stopping. Try again once it is back.")
        self._child = children.living(self._child, "intake")
        return self._child.ask(method, self.folder, *arguments, timeout=limits.CHECK_SECONDS)


def _stamps(folder: str | None) -> _Stamps:
    stamps = {}
    with suppress(OSError):  # the child says what is wrong with the folder
        for file in list(os.scandir(folder)) if folder else ():
            with suppress(OSError):
                stamps[file.name] = file.stat().st_mtime_ns, file.stat().st_size
    return stamps
