"""A child process that does one task at a time, spoken to in lines of JSON.

The server runs no user's code and computes nothing itself. So its answers stay quick, and a function that
hangs or crashes costs one child, which is replaced.
"""

import json
import os
import queue
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any

import psutil

from adbench.errors import AdbenchError
from adbench.workers.process import kill_group_on_close

Message = dict[str, Any]
# Takes a task, a function to report progress with, and an event that is set on cancellation.
Handler = Callable[[Message, Callable[[str], None], threading.Event], Any]

_EXIT_SECONDS = 5.0


class ChildDiedError(AdbenchError):
    """The child ended before it answered. The message says how."""


class Child:
    """The server's end. The process starts at the first task, and again whenever it has ended."""

    def __init__(self, module: str, *arguments: str) -> None:
        # -P keeps the current folder off the child's path, where a user's `random.py` may lie.
        self._command = [sys.executable, "-P", "-m", module, *arguments]
        self._process: subprocess.Popen[bytes] | None = None
        self._replies: queue.Queue[Message] = queue.Queue()
        self._lifeline = -1

    def start(self) -> None:
        if self._process and self._process.poll() is None:
            return
        self.kill()
        # In a session of its own, so that Ctrl-C reaches the server alone, which then stops it in order.
        theirs, self._lifeline = os.pipe()
        try:
            self._process = subprocess.Popen(
                self._command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                pass_fds=[theirs],
                start_new_session=True,
            )
            kill_group_on_close(theirs, self._process.pid)
        except OSError:
            os.close(self._lifeline)
            raise
        finally:
            os.close(theirs)
        self._replies = queue.Queue()
        threading.Thread(target=_relay, args=(self._process.stdout, self._replies), daemon=True).start()

    def begin(self, task: Message) -> None:
        self.start()
        self._send({"task": task})

    def cancel(self) -> None:
        self._send({"cancel": True})

    def receive(self, seconds: float) -> Message | None:
        """The next of {"progress"}, {"value"} or {"error", "kind"}. None if `seconds` pass without one."""
        assert self._process
        with suppress(queue.Empty):
            if reply := self._replies.get(timeout=seconds):
                return reply
            with suppress(subprocess.TimeoutExpired):  # the pipe has closed, so the process is ending
                self._process.wait(_EXIT_SECONDS)
        status = self._process.poll()
        if status is None:
            return None
        self.kill()
        how = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        raise ChildDiedError(how + (", which usually means that memory ran out" if status == -9 else ""))

    def memory_bytes(self) -> int:
        with suppress(psutil.Error):
            if self._process:
                return psutil.Process(self._process.pid).memory_info().rss
        return 0

    def stop(self) -> None:
        """Let an idle child close what it holds."""
        if self._process:
            self._send({"exit": True})
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(_EXIT_SECONDS)
        self.kill()

    def kill(self) -> None:
        process, self._process = self._process, None
        if process and process.stdin:
            process.kill()
            process.wait()
            os.close(self._lifeline)
            with suppress(OSError):
                process.stdin.close()

    def _send(self, message: Message) -> None:
        with suppress(OSError):  # the child has died, which `receive` reports
            if self._process and self._process.stdin:
                _write(self._process.stdin, message)


def work(handler: Handler) -> None:
    """The child's end: answer tasks until told to exit."""
    # The pipes move aside, so that a user's `print` or `input` cannot touch them.
    commands, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    tasks: queue.Queue[tuple[Message, threading.Event] | None] = queue.Queue()
    threading.Thread(target=_listen, args=(commands, tasks), daemon=True).start()
    writing = threading.Lock()

    def reply(**message: Any) -> None:
        with writing:
            _write(replies, message)

    for task, cancel in iter(tasks.get, None):
        try:
            reply(value=handler(task, lambda text: reply(progress=text), cancel))
        except AdbenchError as error:
            reply(error=str(error), kind=type(error).__name__)
        except MemoryError:
            reply(error="Memory ran out. Ask for smaller sizes or less data.", kind="MemoryError")
        except Exception as error:
            traceback.print_exc()
            said = f"{type(error).__name__}: {error}"
            reply(error=f"adbench has a fault ({said}). The server's log has the traceback.", kind="Fault")


def _listen(commands: IO[bytes], tasks: queue.Queue[tuple[Message, threading.Event] | None]) -> None:
    cancel = threading.Event()
    with suppress(ValueError):  # half a line, from a server that was killed while it wrote
        for command in map(json.loads, commands):
            if "task" in command:
                cancel = threading.Event()
                tasks.put((command["task"], cancel))
            elif "cancel" in command:
                cancel.set()
            else:
                tasks.put(None)
                return
    os._exit(1)  # the server is gone, on a system whose kernel does not end us for that


def _relay(pipe: IO[bytes], replies: queue.Queue[Message]) -> None:
    with pipe, suppress(ValueError):
        for line in pipe:
            replies.put(json.loads(line))
    replies.put({})


def _write(pipe: IO[bytes], message: Message) -> None:
    pipe.write(json.dumps(message).encode() + b"\n")
    pipe.flush()
