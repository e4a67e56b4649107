"""Sharing the machine: any number of runs may compute at once, but one that is timed runs alone."""

import contextlib
import fcntl
import os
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


def stop_if(cancel: threading.Event | None) -> None:
    if cancel is not None and cancel.is_set():
        raise CancelledError("The run was cancelled.")


@contextlib.contextmanager
def computing(progress: Callable[[str], None], cancel: threading.Event | None = None) -> Iterator[None]:
    """Wait until no run is being timed, and keep any from being timed until the block ends."""
    why = "Waiting: another adbench run on this machine is being timed, and work beside it would disturb it"
    with contextlib.ExitStack() as held:
        # Passing through the gate lets a run that waits to be timed go ahead of later arrivals.
        with _locked(".gate", fcntl.LOCK_EX, why, progress, cancel):
            held.enter_context(_locked("", fcntl.LOCK_SH, why, progress, cancel))
        yield


@contextlib.contextmanager
def alone(progress: Callable[[str], None], cancel: threading.Event | None = None) -> Iterator[None]:
    """Wait until no other run computes, and keep all of them waiting until the block ends."""
    why = "Waiting: another adbench run is using this machine, and only one is timed at a time"
    with (
        _locked(".gate", fcntl.LOCK_EX, why, progress, cancel),
        _locked("", fcntl.LOCK_EX, why, progress, cancel),
    ):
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
def _locked(
    suffix: str, mode: int, why: str, progress: Callable[[str], None], cancel: threading.Event | None
) -> Iterator[None]:
    """The kernel frees such a lock when its holder dies, so none is ever stale."""
    file = _open((os.environ.get(LOCK_VARIABLE) or _DEFAULT_LOCK) + suffix)
    try:
        attempts = 0
        while not _acquired(file, mode):
            attempts += 1
            if attempts == 2:  # One refusal may only be another run passing through the gate.
                progress(why)
            stop_if(cancel)
            time.sleep(_RETRY_SECONDS)
        yield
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
    try:
        # Linux refuses O_CREAT on another user's file in /tmp, so an existing one is opened without it.
        with contextlib.suppress(FileExistsError):
            file = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_EXCL)
            os.fchmod(file, 0o644)
            return file
        return os.open(path, os.O_RDONLY)
    except OSError as error:
        raise InputError(
            f"The lock file {path} cannot be opened: {error.strerror}. Set {LOCK_VARIABLE} to another path."
        ) from None
