"""Find the line of the user's code that an operation or an error comes from."""

import functools
import sys
import traceback
from collections.abc import Iterable
from types import FrameType

from adbench.errors import UntranslatableError
from adbench.problem.authorship import is_users_file
from adbench.program.graph import Source

_source = functools.lru_cache(maxsize=4096)(Source)


def blamed(lines: Iterable[tuple[str, int]]) -> Source | None:
    """The user's innermost line on a stack of (file, line) that is given from the inside out."""
    return next((_source(file, line) for file, line in lines if is_users_file(file)), None)


def current_source(stop: FrameType | None = None) -> Source | None:
    """The user's innermost line on the running stack, looking no further out than `stop`."""
    frame: FrameType | None = sys._getframe(1)
    called = None
    while frame is not None and frame is not stop:
        if is_users_file(frame.f_code.co_filename):
            return _source(frame.f_code.co_filename, frame.f_lineno, getattr(called, "__name__", ""))
        if frame.f_code.co_name == "dispatch":  # a front end's way into its translation of a library function
            called = frame.f_locals.get("function")
        frame = frame.f_back
    return None


def raised_at(error: BaseException) -> Source | None:
    """The user's innermost line that an exception passed through."""
    lines = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    return blamed(reversed(lines))


def defined_at(function: object) -> Source | None:
    """The first line of a function."""
    code = getattr(function, "__code__", None)
    return code and _source(code.co_filename, code.co_firstlineno)


def located(message: str, source: Source | None) -> str:
    """A message that starts with the file and line, and ends with that line's text."""
    if source is None:
        return message
    return f"{source}: {message}" + (f"\n    {source.text}" if source.text else "")


def refusal(construct: str, instead: str, source: Source | None) -> UntranslatableError:
    """`construct` starts a sentence, and `instead` is a whole one."""
    return UntranslatableError(located(f"{construct} cannot be translated. {instead}", source))
