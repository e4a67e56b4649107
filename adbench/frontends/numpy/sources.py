"""Find the text that a function was compiled from, where Python has kept it under no file name."""

import ast
import functools
import itertools
import linecache
import sys
from collections.abc import Iterator
from types import CodeType
from typing import Any

_numbers = itertools.count(1)


def file_of(code: CodeType, namespace: dict[str, Any]) -> str | None:
    """The name under which `linecache` has the code's source, or None if it cannot be found."""
    if linecache.getlines(code.co_filename, namespace):
        return code.co_filename
    # A cell may have been edited and run again, so only text that compiles to this very code will do.
    found = next((text for text in _unnamed_texts() if code in _compiled(text)), None)
    return found and _registered(found, code.co_filename)


def _unnamed_texts() -> Iterator[str]:
    """The script of `python -c`, and the code that a notebook has handed to magics such as `%%time`."""
    if "-c" in sys.orig_argv[:-1]:
        yield sys.orig_argv[sys.orig_argv.index("-c") + 1]
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    for entry in reversed(list(linecache.cache.values())) if shell else ():
        # IPython keeps each cell there, with no time of change, as the Python that it turned it into.
        if len(entry) == 4 and entry[1] is None and any("_magic(" in line for line in entry[2]):
            yield from _given_to_magics("".join(entry[2]), shell)


@functools.lru_cache(maxsize=1024)
def _given_to_magics(cell: str, shell: Any) -> list[str]:
    try:
        calls = [node for node in ast.walk(ast.parse(cell)) if isinstance(node, ast.Call)]
    except (SyntaxError, ValueError):
        return []
    last = [
        call.args[-1] for call in calls if call.args and getattr(call.func, "attr", "").endswith("_magic")
    ]
    texts = [shell.transform_cell(each.value) for each in last if isinstance(getattr(each, "value", 0), str)]  # type: ignore[attr-defined]
    return texts + [inner for text in texts for inner in _given_to_magics(text, shell)]


@functools.lru_cache(maxsize=1024)
def _compiled(text: str) -> list[CodeType]:
    """The code of every function in the text."""
    try:
        codes = [compile(text, "", "exec", dont_inherit=True)]
    except (SyntaxError, ValueError):
        return []
    for code in codes:
        codes += [each for each in code.co_consts if isinstance(each, CodeType)]
    return codes


@functools.cache
def _registered(text: str, placeholder: str) -> str:
    """A name of its own, since all timed cells share one. Messages quote their lines through it."""
    name = f"<{placeholder.strip('<>')} #{next(_numbers)}>"
    linecache.cache[name] = (len(text), None, text.splitlines(keepends=True), name)
    return name
