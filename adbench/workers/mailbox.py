"""Calls through shared memory, for when waking a process would cost more than the call.

While calls follow each other closely, both sides spin on a counter. Anything out of the ordinary ends that:
a lull, a slow call, an error, or too few cores. The call then goes through the pipes, as it always can.
"""

import ctypes
import mmap
import os
import platform
import time
from collections.abc import Callable
from typing import Any

# How long the worker waits for another call, and the caller for an answer.
LINGER_SECONDS, PATIENCE_SECONDS = 0.001, 0.004
# Each side writes to its own half: two counters, and then its numbers.
_HALF = 2**19
_HEADER = 16
_CLOSE_ON_EXEC = 1
ASKED, WANTED = 0, 1
ANSWERED, LISTENING = _HALF // 8, _HALF // 8 + 1
MOST_NUMBERS = (_HALF - _HEADER) // 8
# Some microseconds of looking at a counter, between looks at the pipe and the time.
GLANCES = range(200)


def new_memory() -> int:
    """A file descriptor to share, or -1. Python has no memory fence, and only x86 keeps writes in order."""
    # conda's Python is built without `os.memfd_create`.
    create = getattr(ctypes.CDLL(None), "memfd_create", None)
    if not create or platform.machine() != "x86_64":
        return -1
    if (memory := create(b"adbench-mailbox", _CLOSE_ON_EXEC)) >= 0:
        os.ftruncate(memory, 2 * _HALF)
    return memory


class Mailbox:
    """`words[LISTENING]` is one more than the handle that the worker attends to, or 0."""

    def __init__(self, memory: int) -> None:
        self._bytes = memoryview(mmap.mmap(memory, 2 * _HALF))
        self.words = self._bytes.cast("q")

    def question(self, count: int) -> Any:
        """A view of `count` float64s."""
        return self._bytes[_HEADER : _HEADER + 8 * count].cast("d")

    def answer(self, count: int) -> Any:
        return self._bytes[_HALF + _HEADER : _HALF + _HEADER + 8 * count].cast("d")

    def listen(self, handle: int) -> None:
        """The worker calls this before it replies through the pipe, so that the next call finds it ready."""
        self.words[ANSWERED] = self.words[ASKED]
        self.words[LISTENING] = handle + 1

    def attend(self, step: Callable[[], object], pipe_is_readable: Callable[[int], object]) -> None:
        """Run `step` for each call, until there is a lull or a request in the pipe."""
        words, asked, answered = self.words, ASKED, ANSWERED
        seen, idle_since = words[answered], 0.0
        try:
            while True:
                for _ in GLANCES:
                    if (turn := words[asked]) != seen:
                        step()
                        words[answered] = seen = turn
                        idle_since = 0.0
                        break
                else:
                    now = time.perf_counter()
                    idle_since = idle_since or now
                    if now - idle_since > LINGER_SECONDS or pipe_is_readable(0):
                        return
        except (Exception, SystemExit):
            return  # The caller asks again through the pipe, and is told of the error there.
        finally:
            words[LISTENING] = 0
