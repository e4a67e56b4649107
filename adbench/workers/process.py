"""The parent's side of one worker process: starting it, asking it, and saying how it ended."""

import atexit
import contextlib
import fcntl
import os
import pickle
import select
import signal
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

import psutil

from adbench.errors import BackendError
from adbench.workers import environment, machine, mailbox, memory, wire

_BOOTSTRAP = "import runpy, sys; sys.path += sys.argv[6:]; runpy.run_module(sys.argv[5], run_name='__main__')"
_IMPORTED_FROM = str(Path(__file__).parents[2])
_WATCH_MILLISECONDS = 100
# Several workers, each within its cap, are stopped before the machine starts to swap.
_LEAST_FREE_SHARE, _HOG_SHARE = 0.03, 0.25

_running: "weakref.WeakSet[Worker]" = weakref.WeakSet()


class Worker:
    """One fresh process, which runs `module` as a script that calls `serving.serve`.

    It takes one request at a time, and is dead for good once one is cut short. `threads` limits BLAS and
    OpenMP. What it prints is kept to explain a crash, unless `shares_output` sends it to our stderr.
    """

    def __init__(
        self,
        module: str,
        variables: Mapping[str, str] | None = None,
        threads: int | None = None,
        *,
        shares_output: bool = False,
    ) -> None:
        self.versions: dict[str, str] = {}
        self.startup_seconds = 0.0
        self.startup_bytes = 0
        self.runs = 0  # how many leases it has served to the end
        self.cancel: threading.Event | None = None
        self.alive = True
        self._timeout = self._deadline = 0.0
        self._oom_kills, self._cap = _oom_kills(), memory.cap()
        self._output = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        (requests, self._requests), (self._replies, replies), (lifeline, held) = (
            os.pipe(),
            os.pipe(),
            os.pipe(),
        )
        self._close = weakref.finalize(self, _close, (self._requests, self._replies, held), self._output)
        shared = mailbox.new_memory()
        self.mailbox = mailbox.Mailbox(shared) if shared >= 0 else None
        descriptors = (requests, replies, lifeline, shared)
        theirs = [each for each in descriptors if each >= 0]
        try:
            # -P keeps a file such as the user's own `random.py` from hiding a library.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-c", _BOOTSTRAP, *map(str, descriptors), module, _IMPORTED_FROM],
                env=environment.for_worker(threads) | dict(variables or {}),
                stdin=subprocess.DEVNULL,
                stdout=2 if shares_output else self._output,
                stderr=subprocess.STDOUT,
                pass_fds=theirs,
                start_new_session=True,
            )
            kill_group_on_close(lifeline, self._process.pid)
        except OSError as error:
            raise BackendError(f"A worker process could not be started: {error}.", "crash") from None
        finally:
            for pipe in theirs:
                os.close(pipe)
        self.pid = self._process.pid
        os.set_blocking(self._requests, False)
        self._readable, self._writable = select.poll(), select.poll()
        self._readable.register(self._replies, select.POLLIN)
        self._writable.register(self._requests, select.POLLOUT)
        self._reader = wire.Reader(self._replies)
        _running.add(self)

    def ask(
        self, name: str, *arguments: Any, timeout: float, progress: Callable[[str], None] | None = None
    ) -> Any:
        """Call the method `name` of the child's server. `progress` gets what it passes to `serving.report`.

        An `AdbenchError` in the child is raised here as it is. Any other error, a crash, and running out of
        time or memory are a `BackendError`.
        """
        request = pickle.dumps((name, arguments), protocol=5)
        return pickle.loads(self.exchange(wire.MESSAGE, request, timeout, progress))

    def interrupt(self) -> None:
        """Set `serving.interrupted` in the child. Safe while another thread waits for its answer."""
        if self.alive:
            self._process.send_signal(signal.SIGUSR1)

    def exchange(
        self, tag: int, payload: bytes, timeout: float, progress: Callable[[str], None] | None = None
    ) -> bytearray:
        if not self.alive:
            raise BackendError("The worker process has ended.", "crash")
        self._timeout, self._deadline = timeout, time.monotonic() + timeout
        try:
            wire.send(self._requests, tag, payload, self._until_writable)
            tag, reply = self._reader.receive(self._until_readable)
            while tag == wire.PROGRESS:
                if progress:
                    progress(reply.decode())
                self._watch()
                tag, reply = self._reader.receive(self._until_readable)
        except (EOFError, OSError):
            raise self._autopsy() from None
        except BaseException:
            # Its answer may still come, and would be taken for the answer to the next request.
            self.kill()
            raise
        if tag == wire.FAILURE:
            error = pickle.loads(reply)
            if getattr(error, "cause", "") == "out-of-memory":
                self.kill()
            raise error
        return reply

    def has_spoken(self) -> bool:
        """Whether it has written to its pipe or closed it."""
        return bool(self._readable.poll(0))

    def responsive(self) -> bool:
        """False once it has ended, even if that happened while it was idle."""
        if self.alive and self._process.poll() is not None:
            self.kill()
        return self.alive

    def resident_bytes(self) -> int:
        try:
            return psutil.Process(self.pid).memory_info().rss
        except psutil.Error:
            return 0

    def pin(self, cores: Collection[int]) -> None:
        """Confine every thread to `cores`."""
        if self.alive and cores:
            with contextlib.suppress(OSError):
                for thread in os.listdir(f"/proc/{self.pid}/task"):
                    machine.confine(int(thread), cores)

    def forget_output(self) -> None:
        self._output.truncate(0)

    def kill(self) -> None:
        """End the process and all that it started. Safe while another thread waits for its answer."""
        if self.alive:
            self.alive = False
            with contextlib.suppress(OSError):
                os.killpg(self.pid, signal.SIGKILL)
            self._process.wait()

    def _until_readable(self) -> None:
        while not self._readable.poll(_WATCH_MILLISECONDS):
            self._require_life()
            self._watch()

    def _until_writable(self) -> None:
        while not self._writable.poll(_WATCH_MILLISECONDS):
            self._require_life()
            self._watch()

    def _require_life(self) -> None:
        """A child of its own may keep its end of the pipes open."""
        if self._process.poll() is not None:
            raise EOFError

    def _watch(self) -> None:
        machine.stop_if(self.cancel)
        if time.monotonic() > self._deadline:
            raise BackendError(f"It was cut off by its time budget of {self._timeout:g} s.", "timeout")
        if (used := self.resident_bytes()) > self._cap:
            raise BackendError(
                f"It was stopped at {used / 1e9:.1f} GB, as a process may take {self._cap / 1e9:.3g} GB. "
                f"{memory.RAISE_THE_CAP}",
                "out-of-memory",
            )
        whole = psutil.virtual_memory()
        if whole.available < _LEAST_FREE_SHARE * whole.total and used > _HOG_SHARE * whole.total:
            raise BackendError(f"It was stopped at {used / 1e9:.1f} GB, as memory ran out.", "out-of-memory")

    def _autopsy(self) -> BackendError:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(2)
        self.kill()
        status = self._process.returncode
        if status == -signal.SIGKILL and _oom_kills() > self._oom_kills:
            return BackendError("The system killed its process, because memory ran out.", "out-of-memory")
        how = f"exited with status {status}"
        if status < 0:
            name = next((known.name for known in signal.Signals if known == -status), str(-status))
            how = f"was ended by the signal {name} ({signal.strsignal(-status)})"
        size = self._output.seek(0, os.SEEK_END)
        self._output.seek(max(0, size - 600))
        said = self._output.read().decode(errors="replace").replace("\0", "").strip()
        return BackendError(f"Its process {how}.{f' Its last output: {said}' if said else ''}", "crash")


def kill_group_on_close(lifeline: int, group: int) -> None:
    """Have the kernel kill the worker's process group once our end of `lifeline` closes.

    That happens however this process ends, and needs nothing of a worker that is stuck in native code.
    PR_SET_PDEATHSIG would not do: it fires when the spawning thread ends, and spares grandchildren.
    """
    if sys.platform == "linux":
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -group)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def _oom_kills() -> int:
    with contextlib.suppress(OSError, IndexError):
        return int(Path("/proc/vmstat").read_text().partition("\noom_kill ")[2].split()[0])
    return 0


def _close(pipes: tuple[int, ...], output: Any) -> None:
    for pipe in pipes:
        os.close(pipe)
    output.close()


@atexit.register
def _kill_all() -> None:
    for worker in list(_running):
        worker.kill()


def _disown_all() -> None:
    """A forked copy of the parent must neither talk to the parent's workers nor keep them alive."""
    for worker in list(_running):
        worker.alive = False
        worker._close()


os.register_at_fork(after_in_child=_disown_all)
