"""A private, read-only copy of the user's data."""

import copy
import hashlib
import pickle
from collections.abc import Iterator, Mapping
from types import ModuleType
from typing import Any

import numpy as np

CHANGES_DATA = "A function that changes its data", "Work on a copy, made with .copy()."
_DEEPEST = 4
_LONGEST_LIST = 10_000  # longer ones hold numbers, which have no parts


def snapshot(data: Any) -> Any:
    try:
        copied = copy.deepcopy(data)
    except Exception:  # an open file or a lock, say: constants are still copied as they are used
        return data
    theirs = {id(part) for _, part in parts(data)}
    for _, part in parts(copied):
        if isinstance(part, np.ndarray) and id(part) not in theirs:
            part.flags.writeable = False
    return copied


def parts(item: Any, name: str = "data", depth: int = _DEEPEST) -> Iterator[tuple[str, Any]]:
    """The item and everything in its containers and attributes, each with its name."""
    yield name, item
    if not depth or callable(item) or isinstance(item, ModuleType) or hasattr(item, "shape"):
        return
    if isinstance(item, Mapping) or hasattr(item, "_asdict"):
        children = list((item if isinstance(item, Mapping) else item._asdict()).items())
    elif isinstance(item, list | tuple):
        children = [(name, child) for child in item[:_LONGEST_LIST]]
    else:
        children = list(getattr(item, "__dict__", {}).items())
    for label, child in children:
        yield from parts(child, label if isinstance(label, str) else name, depth - 1)


def digests(data: Any) -> dict[int, tuple[str, bytes]]:
    """A hash of each table and of each container's keys: what a read-only flag cannot protect."""
    found = {}
    for name, part in parts(data):
        if hasattr(part, "iloc"):
            columns = [part] if part.ndim == 1 else [part.iloc[:, at] for at in range(part.shape[1])]
            content: Any = [
                (column.name, list(map(id, column.array)) if column.dtype == object else column.array)
                for column in columns
            ]
        elif isinstance(part, Mapping | list):
            content = list(map(id, part.values() if isinstance(part, Mapping) else part))
        else:
            continue
        found[id(part)] = name, hashlib.sha256(pickle.dumps(content)).digest()
    return found
