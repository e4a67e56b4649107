"""The frames that pass between a worker and its parent, on two pipes that nothing else writes to.

A worker reads this module before its runtime is loaded, so it imports nothing heavy.
"""

import os
import struct
from collections.abc import Callable

# A frame's tag says what it holds. From zero up it is the handle of a prepared call, with raw float64s.
MESSAGE = -1  # a pickled request, or its answer
FAILURE = -2  # a pickled `AdbenchError`
PROGRESS = -3  # a line of text, before the answer

_HEADER = struct.Struct("<qq")
_PIPE_BYTES = 65_536


def send(pipe: int, tag: int, payload: bytes, wait: Callable[[], object] | None = None) -> None:
    """Write one frame. `wait` is called whenever a non-blocking pipe is full."""
    rest: bytes | memoryview = _HEADER.pack(tag, len(payload)) + payload
    while True:
        try:
            if (written := os.write(pipe, rest)) == len(rest):
                return
            rest = memoryview(rest)[written:]
        except BlockingIOError:
            if wait is None:
                raise
            wait()


class Reader:
    """Cuts what comes through a pipe into frames. `wait` is called before each read."""

    def __init__(self, pipe: int) -> None:
        self._pipe, self._buffer = pipe, bytearray()

    def receive(self, wait: Callable[[], object] | None = None) -> tuple[int, bytearray]:
        """The next frame's tag and payload. Raises `EOFError` once the other end has closed."""
        self._fill(_HEADER.size, wait)
        tag, size = _HEADER.unpack_from(self._buffer)
        end = _HEADER.size + size
        self._fill(end, wait)
        payload = self._buffer[_HEADER.size : end]
        del self._buffer[:end]
        return tag, payload

    def _fill(self, size: int, wait: Callable[[], object] | None) -> None:
        while len(self._buffer) < size:
            if wait:
                wait()
            if not (more := os.read(self._pipe, _PIPE_BYTES)):
                raise EOFError
            self._buffer += more
