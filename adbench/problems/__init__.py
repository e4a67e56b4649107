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

__all__ = ["Catalog", "Entry", "Size", "catalog", "origins"]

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
        raise InputError(f"{self.why_absent(id)}The problems are: {', '.join(self)}.")

    def why_absent(self, id: str) -> str:
        """A sentence that ends in a space or a new line."""
        if reasons := [reason for origin, reason in self.broken.items() if _may_define(origin, id)]:
            return f"The problem {id!r:.80} could not be loaded. {reasons[0]}\n"
        return f"Unknown problem {id!r:.80}. "

    def _add(self, origin: str, load: Callable[[], list[Entry]]) -> None:
        try:
            entries = load()
        except (InputError, ValueError, TypeError) as error:  # `inspect` raises the last two
            self.broken[origin] = str(error)
            return
        for entry in entries:
            if self._entries.setdefault(entry.id, entry) is not entry:
                self.broken[origin] = f"The id {entry.id!r} is taken. Rename {origin}."


def catalog(folder: str | Path | None = None, *, only: str | None = None) -> Catalog:
    """List the problems. This runs users' files, and builds no built-in problem.

    Given an id as `only`, it runs just the files and entry points that may define that id.
    """
    found = Catalog()
    for origin, load in _sources(folder):
        if only is None or _may_define(origin, only):
            found._add(origin, load)
    return found


def origins(folder: str | Path | None = None) -> list[str]:
    """The names of the entry points and files that `catalog` would run."""
    return [origin for origin, _ in _sources(folder)]


def _may_define(origin: str, id: str) -> bool:
    return f"{id}.".startswith(f"{origin.removesuffix('.py')}.")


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
