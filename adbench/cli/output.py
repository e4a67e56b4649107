"""The two streams: results on stdout, and everything else on stderr."""

import atexit
import codecs
import io
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.control import Control, ControlType
from rich.text import Text

from adbench.tables import formatting

if TYPE_CHECKING:
    from adbench.reports.content import Digest

_ASCII = {"µ": "u", "×": "x", "±": "+", "·": "-", "…": "~"}


def _spell(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return "".join(_ASCII.get(mark, "?") for mark in error.object[error.start : error.end]), error.end


codecs.register_error("adbench", _spell)


def console(*, stderr: bool = False) -> Console:
    stream = sys.stderr if stderr else sys.stdout
    if isinstance(stream, io.TextIOWrapper) and stream.errors != "adbench":
        stream.reconfigure(errors="adbench")
    return Console(file=stream, markup=False, highlight=False, emoji=False)


def write(text: str) -> None:
    """Print text that is laid out already."""
    stream = console().file
    stream.write(text)
    stream.flush()


def write_json(data: Any) -> None:
    from adbench.reports import jsonform

    write(jsonform.dumps(data) + "\n")


def show(digest: "Digest", as_markdown: bool, where: str = "") -> None:
    from adbench.reports import markdown, terminal

    if as_markdown:
        write(markdown.render_digest(digest))
    else:
        terminal.show_digest(console(), digest, where)


def complain(text: str, style: str = "red") -> None:
    console(stderr=True).print(Text(formatting.printable(text), style), soft_wrap=True)


def short_path(path: Path) -> str:
    """Relative to the current folder, if it lies inside it."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


@contextmanager
def working(quiet: bool = False) -> Iterator[Callable[[str], None]]:
    """Give a `progress(message)`, and meanwhile send whatever users' code prints to stderr."""
    progress = _Progress(quiet)
    try:
        with _stdout_to_stderr():
            yield progress
    finally:
        progress.close()


class _Progress:
    """One line, rewritten in place on a terminal. No thread animates it, since that would disturb timing."""

    def __init__(self, quiet: bool) -> None:
        self._console = console(stderr=True)
        self._live = self._console.is_terminal and not self._console.is_dumb_terminal
        self._quiet = quiet
        self._lock = threading.Lock()
        self._start = time.monotonic()
        self._last = ""

    def __call__(self, message: str) -> None:
        message = formatting.one_line(message)
        with self._lock, suppress(OSError):
            if self._quiet or message == self._last:
                return
            self._last = message
            line = Text.assemble((f"[{time.monotonic() - self._start:5.1f} s] ", "dim"), message)
            if self._live:
                self._erase()
                line.truncate(self._console.width - 1, overflow="ellipsis")
            self._console.print(line, soft_wrap=True, end="" if self._live else "\n")

    def close(self) -> None:
        with self._lock, suppress(OSError):
            self._quiet = True
            if self._live and self._last:
                self._erase()

    def _erase(self) -> None:
        self._console.control(Control(ControlType.CARRIAGE_RETURN, (ControlType.ERASE_IN_LINE, 2)))


@contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    """The file descriptor moves too, for the sake of child processes and compiled code."""
    original = sys.stdout
    original.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        original.flush()
        os.dup2(saved, 1)
        os.close(saved)
        # Registered last, so it runs before users' own exit hooks and before C flushes its buffers.
        atexit.unregister(_leave_stdout)
        atexit.register(_leave_stdout)


def _leave_stdout() -> None:
    with suppress(OSError, ValueError):
        sys.stdout.flush()
        os.dup2(2, 1)
