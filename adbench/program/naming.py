"""Identifiers for generated source, made from the user's names."""

import re
from collections.abc import Iterable

from adbench.program.graph import Value


class Names:
    """Gives each value one ASCII identifier that no other value and no reserved word has."""

    def __init__(self, reserved: Iterable[str]) -> None:
        self._taken = set(reserved)
        self._counts: dict[str, int] = {}
        self._names: dict[Value, str] = {}

    def __getitem__(self, value: Value) -> str:
        if value not in self._names:
            self._names[value] = self.fresh(value.name or ("v" if value.constant is None else "c"))
        return self._names[value]

    def __setitem__(self, value: Value, name: str) -> None:
        """Let `value` share a name that is in use, as a loop's carry does."""
        self._names[value] = name

    def fresh(self, hint: str) -> str:
        # A column's name is the user's text, and must not become code.
        stem = re.sub(r"[^A-Za-z0-9]+", "_", hint).strip("_")[:40] or "v"
        stem = f"v{stem}" if stem[0].isdigit() else stem
        name = stem
        while name in self._taken:
            self._counts[stem] = self._counts.get(stem, 1) + 1
            name = f"{stem}_{self._counts[stem]}"
        self._taken.add(name)
        return name
