"""The frames that pass between a worker and its parent, on two pipes that nothing else writes to.

A worker reads this module before its runtime is loaded, so it imports nothing heavy.
"""

import os
import struct
from collections.abc import Callable

# A frame's tag says what it holds. From zero up it is the handle of a prepared call, with raw float64s.
MESSAGE = -1  # a pickled request, or its answer
FAILURE = -2  # a pickled (verdict, cause, message)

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


def receive(pipe: int, wait: Callable[[], object] | None = None) -> tuple[int, bytearray]:
    """Read one frame, or raise `EOFError`. `wait` is called before each read.

    Only one frame is ever in flight, so a small one takes a single read.
    """
    start = b""
    while len(start) < _HEADER.size:
        if wait:
            wait()
        if not (more := os.read(pipe, _PIPE_BYTES)):
            raise EOFError
        start += more
    tag, size = _HEADER.unpack_from(start)
    payload = bytearray(start[_HEADER.size :])
    while len(payload) < size:
        if wait:
            wait()
        if not (more := os.read(pipe, _PIPE_BYTES)):
            raise EOFError
        payload += more
    return tag, payload
