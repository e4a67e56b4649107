"""Tell the user's code from the libraries' and our own, and find the user's current line."""

import functools
import importlib.util
import os
import sys
import sysconfig
from pathlib import Path
from types import FrameType

from adbench.program.graph import Source

_PACKAGE = Path(__file__).parents[1]


@functools.cache
def _library_folders() -> tuple[str, ...]:
    specs = [importlib.util.find_spec(name) for name in ("numpy", "scipy", "pandas")]
    folders = [os.path.dirname(spec.origin) for spec in specs if spec and spec.origin]
    return tuple(folder + os.sep for folder in (*folders, str(_PACKAGE)))


@functools.cache
def is_user_file(file: str) -> bool:
    if file.startswith(str(_PACKAGE / "problems") + os.sep):
        return True
    if file.startswith((*_library_folders(), "<frozen")):
        return False
    return not file.startswith(sysconfig.get_path("stdlib") + os.sep) or "-packages" in file


_source = functools.lru_cache(maxsize=4096)(Source)


def current_source(stop: FrameType | None = None) -> Source | None:
    """The innermost line of user code on the stack, looking no further out than `stop`."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame is not stop:
        if is_user_file(frame.f_code.co_filename):
            return _source(frame.f_code.co_filename, frame.f_lineno)
        frame = frame.f_back
    return None


def raised_at(error: BaseException) -> Source | None:
    """The innermost line of user code that an exception passed through."""
    found, traceback = None, error.__traceback__
    while traceback is not None:
        if is_user_file(traceback.tb_frame.f_code.co_filename):
            found = Source(traceback.tb_frame.f_code.co_filename, traceback.tb_lineno)
        traceback = traceback.tb_next
    return found


def located(message: str, source: Source | None) -> str:
    """A message that starts with the file and line, and ends with that line's text."""
    if source is None:
        return message
    return f"{source}: {message}" + (f"\n    {source.text}" if source.text else "")
