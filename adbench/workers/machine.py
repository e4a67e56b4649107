"""Sharing the machine: one run is timed at a time, and the others start no work meanwhile."""

import contextlib
import fcntl
import os
import platform
import threading
import time
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

import platformdirs
import psutil

from adbench.errors import CancelledError, InputError

LOCK_VARIABLE = "ADBENCH_LOCK"
# Not the temporary folder of the moment, which differs between users and between sessions.
_DEFAULT_LOCK = "/tmp/adbench.lock"
CACHE_VARIABLE = "ADBENCH_CACHE"
_RETRY_SECONDS = 0.05
_LOOK_SECONDS = 0.04
_HOLDER_BYTES = 120


def stop_if(cancel: threading.Event | None) -> None:
    if cancel is not None and cancel.is_set():
        raise CancelledError("The run was cancelled.")


def give_way(progress: Callable[[str], None], cancel: threading.Event | None = None) -> None:
    """Wait until no run is being timed. Call this before heavy work, which would disturb one."""
    with _locked(fcntl.LOCK_SH, progress, cancel):
        pass


@contextlib.contextmanager
def alone(progress: Callable[[str], None], cancel: threading.Event | None = None) -> Iterator[None]:
    """Wait until no other run is being timed, and keep others from starting work until the block ends."""
    with _locked(fcntl.LOCK_EX, progress, cancel) as file:
        holder = f"process {os.getpid()} of {psutil.Process().username()} on {platform.node()}"
        with contextlib.suppress(OSError):
            os.pwrite(file, holder.encode()[:_HOLDER_BYTES].ljust(_HOLDER_BYTES), 0)
        yield


def cache_folder() -> Path:
    """Where what has been learnt about this machine is kept."""
    return Path(os.environ.get(CACHE_VARIABLE) or platformdirs.user_cache_dir("adbench"))


def cores() -> list[int]:
    """The cores that this process may use. Empty where the system cannot confine a process to some."""
    return sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []


def confine(thread: int, to: Collection[int]) -> None:
    """Keep a thread of any process on some cores, where the system allows that and the thread lives."""
    if to and hasattr(os, "sched_setaffinity"):
        with contextlib.suppress(OSError):
            os.sched_setaffinity(thread, to)


def quietest_cores(count: int) -> list[int]:
    """The last `count` cores, passing over those that are busy now. The first ones take most interrupts."""
    usable = cores()
    if len(usable) <= count:
        return usable
    load = psutil.cpu_percent(_LOOK_SECONDS, percpu=True)
    return sorted(usable, key=lambda core: (core < len(load) and load[core] > 60, -core))[:count]


@contextlib.contextmanager
def _locked(mode: int, progress: Callable[[str], None], cancel: threading.Event | None) -> Iterator[int]:
    """The kernel frees such a lock when its holder dies, so none is ever stale."""
    file = _open(os.environ.get(LOCK_VARIABLE) or _DEFAULT_LOCK)
    try:
        attempts = 0
        while not _acquired(file, mode):
            attempts += 1
            if attempts == 2:  # One refusal may only be another run that gives way.
                holder = os.pread(file, _HOLDER_BYTES, 0).decode(errors="replace").strip()
                progress(f"Waiting: another adbench run is being timed, in {holder or 'another process'}")
            stop_if(cancel)
            time.sleep(_RETRY_SECONDS)
        yield file
    finally:
        fcntl.flock(file, fcntl.LOCK_UN)
        os.close(file)


def _acquired(file: int, mode: int) -> bool:
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _open(path: str) -> int:
    """For writing, which an exclusive lock needs on a network file system."""
    try:
        # Linux refuses O_CREAT on another user's file in /tmp, so an existing one is opened without it.
        with contextlib.suppress(FileExistsError):
            file = os.open(path, os.O_RDWR | os.O_CREAT | os.O_EXCL)
            os.fchmod(file, 0o666)
            return file
        # Another user's link must not lead our write elsewhere.
        return os.open(path, (os.O_RDWR if os.access(path, os.W_OK) else os.O_RDONLY) | os.O_NOFOLLOW)
    except OSError as error:
        raise InputError(
            f"The lock file {path} cannot be opened: {error.strerror}. Set {LOCK_VARIABLE} to another path."
        ) from None
