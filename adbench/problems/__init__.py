"""The catalog of problems that have an id: built in, installed as entry points, or in a user's folder."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from types import ModuleType

from adbench.errors import InputError
from adbench.problems.builtin import BUILTIN
from adbench.problems.entry import Entry, Size
from adbench.problems.registered import entries_of, entry_of
from adbench.problems.usercode import blamed_on_user, read_source, run_file

__all__ = ["Catalog", "Entry", "Size", "catalog"]

ENTRY_POINT_GROUP = "adbench.problems"


class Catalog(Mapping[str, Entry]):
    """Entries by id. `broken` maps each file or entry point that could not be used to the reason."""

    def __init__(self) -> None:
        self._entries = {entry.id: entry for entry in BUILTIN}
        self.broken: dict[str, str] = {}

    def __getitem__(self, id: str) -> Entry:
        return self._entries[id]

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def require(self, id: str) -> Entry:
        if id in self:
            return self[id]
        reason = self.broken.get(id) or self.broken.get(f"{id}.py")
        cause = (
            f"The problem {id!r} could not be loaded. {reason}\n"
            if reason
            else f"Unknown problem {id!r:.80}. "
        )
        raise InputError(f"{cause}The problems are: {', '.join(self)}.")

    def _add(self, origin: str, load: Callable[[], list[Entry]]) -> None:
        try:
            entries = load()
        except (InputError, ValueError, TypeError) as error:  # `inspect` raises the last two
            self.broken[origin] = str(error)
            return
        for entry in entries:
            if self._entries.setdefault(entry.id, entry) is not entry:
                self.broken[origin] = f"The id {entry.id!r} is taken. Rename {origin}."


def catalog(
    folder: str | Path | None = None,
    *,
    skip: Mapping[str, str] | None = None,
    loading: Callable[[str], None] = lambda origin: None,
) -> Catalog:
    """List the problems. This runs users' files, and builds no built-in problem.

    `loading` hears of each file or entry point before it runs, so that a watching process knows which one
    crashed or hung. It can then try again with that one in `skip`, mapped to the reason.
    """
    found = Catalog()
    for origin, load in _sources(folder):
        if skip and origin in skip:
            found.broken[origin] = skip[origin]
        else:
            loading(origin)
            found._add(origin, load)
    return found


def _sources(folder: str | Path | None) -> Iterator[tuple[str, Callable[[], list[Entry]]]]:
    for point in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda point: point.name):
        yield point.name, partial(_installed_entries, point)
    if folder is not None:
        folder = Path(folder).expanduser()
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder. Name a folder of Python files that define problems.")
        for path in sorted(folder.glob("[!_.]*.py")):
            yield path.name, partial(_file_entries, path)


def _installed_entries(point: EntryPoint) -> list[Entry]:
    with blamed_on_user(point.value):
        target = point.load()
    return (
        entries_of(point.name, target) if isinstance(target, ModuleType) else [entry_of(point.name, target)]
    )


def _file_entries(path: Path) -> list[Entry]:
    return entries_of(path.stem, run_file(path, read_source(path)))
