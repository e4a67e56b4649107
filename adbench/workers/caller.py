"""The parent's side of the mailbox: one function from a vector to a number and a vector, called often."""

import contextlib
import time
from pathlib import Path

import numpy as np

from adbench.errors import BackendError
from adbench.workers import machine
from adbench.workers.mailbox import (
    ANSWERED,
    ASKED,
    GLANCES,
    LINGER_SECONDS,
    LISTENING,
    MOST_NUMBERS,
    PATIENCE_SECONDS,
    WANTED,
)
from adbench.workers.process import Worker

# Spinning stops for a while once either side has spent this share of it waiting for a core.
_CROWDED_SHARE = 0.1
_SHORTEST_REST, _LONGEST_REST = 0.005, 1.0
_NOBODY = memoryview(bytes(8 * (LISTENING + 1))).cast("q")


class Caller:
    """Calls `handle` in `worker`. One thread at a time may use it."""

    def __init__(self, worker: Worker, handle: int, size: int, timeout: float) -> None:
        self.worker = worker
        self._handle, self._attended, self._timeout = handle, handle + 1, timeout
        self._words = _NOBODY
        if worker.mailbox and size < MOST_NUMBERS and len(machine.cores()) > 1:
            self._words, self._answer = worker.mailbox.words, worker.mailbox.answer(1 + size)
            self._x = np.asarray(worker.mailbox.question(size))
            self._copy_result = np.asarray(self._answer)[1:].copy
        self._quick = False
        self._last_end = self._resting_until = 0.0
        self._rest = _SHORTEST_REST
        self._spinning_since: tuple[float, float] | None = None

    def call(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        """`x` is a flat float64 vector of the right size."""
        words = self._words
        if words[LISTENING] == self._attended:
            self._x[...] = x
            words[ASKED] = turn = words[ASKED] + 1
            for _ in GLANCES:
                if words[ANSWERED] == turn:
                    return self._answer[0], self._copy_result()
            if self._awaited(turn):
                return self._answer[0], self._copy_result()
        return self._through_the_pipes(x)

    def _awaited(self, turn: int) -> bool:
        words, give_up = self._words, time.perf_counter() + PATIENCE_SECONDS
        # The look at the pipe also lets this process's other threads run.
        while words[LISTENING] and not self.worker.has_spoken() and time.perf_counter() < give_up:
            for _ in GLANCES:
                if words[ANSWERED] == turn:
                    return True
        return words[ANSWERED] == turn

    def _through_the_pipes(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        start = time.perf_counter()
        if self._spinning_since:
            self._rest_if_crowded(start, *self._spinning_since)
        wanted = self._quick and start - self._last_end < LINGER_SECONDS and start > self._resting_until
        if wanted := wanted and self._words is not _NOBODY:
            self._spinning_since, self._words[WANTED] = (start, self._queued_seconds()), 1
        try:
            numbers = np.frombuffer(self.worker.exchange(self._handle, x.tobytes(), self._timeout))
        finally:
            if wanted:
                self._words[WANTED] = 0
        if len(numbers) != 1 + len(x):
            raise BackendError(f"The gradient has {len(numbers) - 1} numbers, but x has {len(x)}.", "error")
        self._last_end = time.perf_counter()
        self._quick = self._last_end - start < PATIENCE_SECONDS / 2
        return numbers.item(0), numbers[1:]

    def _rest_if_crowded(self, now: float, since: float, queued: float) -> None:
        self._spinning_since = None
        if self._queued_seconds() - queued > _CROWDED_SHARE * (now - since):
            self._resting_until, self._rest = now + self._rest, min(2 * self._rest, _LONGEST_REST)
        else:
            self._rest = max(self._rest / 2, _SHORTEST_REST)

    def _queued_seconds(self) -> float:
        """How long this thread and the worker have waited for a core, in all."""
        nanoseconds = 0
        for task in ("thread-self", self.worker.pid):
            with contextlib.suppress(OSError):
                nanoseconds += int(Path(f"/proc/{task}/schedstat").read_bytes().split()[1])
        return nanoseconds / 1e9
