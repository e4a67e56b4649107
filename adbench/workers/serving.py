"""The child's side of a worker process: it answers its parent's requests in turn.

It imports nothing heavy, since a runtime may have to load its own copies of OpenSSL and BLAS first.
"""

import contextlib
import os
import pickle
import re
import select
import signal
import sys
import threading
import traceback
from typing import Any

from adbench.errors import AdbenchError, BackendError
from adbench.problem.authorship import is_users_file
from adbench.workers import wire
from adbench.workers.mailbox import WANTED, Mailbox

_OUT_OF_MEMORY = re.compile(r"MemoryError|out of memory|RESOURCE_EXHAUSTED|can(no|')t allocate memory", re.I)
_MESSAGE_CHARACTERS = 1_500

# Set when the parent calls `Worker.interrupt`, for a request that can stop in good order.
interrupted = threading.Event()
_sending = threading.Lock()
_replies = -1


def serve(server: Any) -> None:
    """Call a method of `server` for each request, until the parent goes. A module's `__main__` calls this."""
    global _replies
    requests, _replies, lifeline, shared = descriptors = tuple(map(int, sys.argv[1:5]))
    for each in (each for each in descriptors if each >= 0):
        os.set_inheritable(each, False)
    signal.signal(signal.SIGUSR1, lambda *_: interrupted.set())
    if sys.platform == "linux":
        # If memory runs out, the system should end this process and not the user's.
        with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
            score.write("1000")
    else:
        threading.Thread(target=_end_with_parent, args=(lifeline,), daemon=True).start()
    with contextlib.suppress(EOFError, BrokenPipeError):
        _answer(server, requests, Mailbox(shared) if shared >= 0 else None)
    os._exit(0)


def report(message: str) -> None:
    """Pass a line of progress to the `Worker.ask` that waits. Any thread may call this."""
    with _sending:
        wire.send(_replies, wire.PROGRESS, message.encode(errors="replace"))


def _answer(server: Any, pipe: int, mailbox: Mailbox | None) -> None:
    requests, readable = wire.Reader(pipe), select.poll()
    readable.register(pipe, select.POLLIN)
    while True:
        tag, payload = requests.receive()
        step = None
        try:
            if tag >= 0:
                reply = server.evaluate_raw(tag, payload)
                if mailbox and mailbox.words[WANTED]:
                    size = len(payload) // 8
                    step = server.stepper(tag, mailbox.question(size), mailbox.answer(1 + size))
                    mailbox.listen(tag)
            else:
                name, arguments = pickle.loads(payload)
                del payload
                reply = pickle.dumps(getattr(server, name)(*arguments), protocol=5)
                del arguments
        except (Exception, SystemExit) as error:
            tag, reply = wire.FAILURE, pickle.dumps(_for_parent(error))
        with _sending:
            wire.send(_replies, tag, reply)
        interrupted.clear()
        if mailbox and step:
            mailbox.attend(step, readable.poll)


def _for_parent(error: BaseException) -> AdbenchError:
    """adbench's own errors keep their class. Any other becomes a `BackendError` with the user's line."""
    if not isinstance(error, AdbenchError):
        said = str(error).strip()[:_MESSAGE_CHARACTERS]
        error = BackendError(f"{type(error).__name__}: {said}{_users_line(error)}")
    if isinstance(error, BackendError) and error.verdict == "failed" and error.cause in ("", "error"):
        error.cause = "out-of-memory" if _OUT_OF_MEMORY.search(str(error)) else "error"
    return error


def _users_line(error: BaseException) -> str:
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        # cloudpickle keeps a function's name and line numbers, but may put this in place of its file.
        if frame.filename == "<dynamic-code>":
            return f" (in {frame.name}, line {frame.lineno})"
        if is_users_file(frame.filename) and os.path.isfile(frame.filename):
            return f" (in {frame.name}, line {frame.lineno} of {frame.filename})"
    return ""


def _end_with_parent(lifeline: int) -> None:
    os.read(lifeline, 1)
    os.killpg(0, signal.SIGKILL)
