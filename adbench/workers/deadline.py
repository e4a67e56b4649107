"""A limit on the user's code where it runs in this process, and no child can be killed in its place."""

import _thread
import contextlib
import ctypes
import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import NoReturn

DEFAULT_SECONDS = 120.0
# Code with a bare `except:` in its loop survives one interruption.
_AGAIN_SECONDS = 0.013
_seconds: ContextVar[float] = ContextVar("timeout", default=DEFAULT_SECONDS)


class Overtime(BaseException):
    """Raised inside code that has had its time. `except Exception` does not catch it."""


def seconds() -> float:
    """How long one run of the user's code may take here."""
    return _seconds.get()


@contextlib.contextmanager
def allowing(timeout: float) -> Iterator[None]:
    """Set `seconds()` for this thread, until the block ends."""
    token = _seconds.set(timeout)
    try:
        yield
    finally:
        _seconds.reset(token)


@contextlib.contextmanager
def enforced() -> Iterator[None]:
    """Raise `Overtime` in the block once it has run for `seconds()`."""
    ended, limit, ending = threading.Event(), seconds(), threading.Lock()

    def watch(interrupt: Callable[[], object]) -> None:
        pause = min(limit, threading.TIMEOUT_MAX)
        while not ended.wait(pause):
            with ending:
                if not ended.is_set():
                    interrupt()
            pause = _AGAIN_SECONDS

    with exit_as_exception(), _interruption(ended) as interrupt:
        # Unlike `Thread.start`, this does not wait for the thread, which can take longer than the block.
        _thread.start_new_thread(watch, (interrupt,))
        try:
            yield
        finally:
            with ending:
                ended.set()


@contextlib.contextmanager
def exit_as_exception() -> Iterator[None]:
    """Turn this thread's `os._exit` into `SystemExit`, or a status of 0 would pass for our own success."""
    me = os.getpid(), threading.get_ident()

    def leave(status: int) -> NoReturn:
        if (os.getpid(), threading.get_ident()) in _guarded:
            raise SystemExit(status)
        _real_exit(status)

    with _guarding:
        _guarded.append(me)
        os._exit = leave
    try:
        yield
    finally:
        with _guarding:
            _guarded.remove(me)
            if not _guarded:
                os._exit = _real_exit


_real_exit = os._exit
_guarding = threading.Lock()
_guarded: list[tuple[int, int]] = []


@contextlib.contextmanager
def _interruption(ended: threading.Event) -> Iterator[Callable[[], object]]:
    """A way to raise in this thread. A signal also ends a sleep or a read, but reaches the main one alone."""
    thread = threading.get_ident()
    if threading.current_thread() is not threading.main_thread():
        set_exception = ctypes.pythonapi.PyThreadState_SetAsyncExc
        yield lambda: set_exception(ctypes.c_ulong(thread), ctypes.py_object(Overtime))
        return

    def interrupt(*_: object) -> None:
        if not ended.is_set():
            raise Overtime

    before = signal.signal(signal.SIGUSR2, interrupt)
    try:
        yield lambda: signal.pthread_kill(thread, signal.SIGUSR2)
    finally:
        signal.signal(signal.SIGUSR2, before or signal.SIG_DFL)
