"""What every reader shares: its options, its limits, its result, and the wording of its notes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from adbench.errors import InputError

MOST_BYTES = 2 * 10**9  # also after unpacking
MOST_CELLS = 200_000_000

# Spellings of a missing number, in lower case. Spreadsheet errors are among them.
MISSING_NUMBER = (
    *(
        "",
        "na",
        "n/a",
        "n.a.",
        "nan",
        "-nan",
        "+nan",
        "<na>",
        "null",
        "none",
        "missing",
        ".",
        "-",
        "–",
        "—",
        "?",
    ),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#nv", "#wert!", "#zahl!"),
)


@dataclass(frozen=True)
class Loaded:
    """`notes` tell the user what was skipped, guessed or missing."""

    data: Any
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Options:
    sheet: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header_line: int | None = None  # 0 means that there is no header
    missing: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be '.' or ',', but is {self.decimal!r}.")
        if self.header_line is not None and self.header_line < 0:
            raise InputError("--header-line counts from 1, and 0 means that there is no header.")

    def refuse_all_but(self, format: str, *applicable: str) -> None:
        for option in fields(self):
            if option.name not in applicable and getattr(self, option.name) != option.default:
                raise InputError(f"--{option.name.replace('_', '-')} does not apply to this {format} file.")


def require_cells(count: int) -> None:
    if count > MOST_CELLS:
        raise InputError(f"It has more than the limit of {MOST_CELLS:,} cells. Use fewer rows or columns.")


def require_unpacked_size(size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(
            f"Unpacked, it is over the limit of {MOST_BYTES // 10**9} GB. Use fewer rows or columns."
        )


def places(word: str, numbers: Sequence[Any] | Any) -> str:
    """Such as "line 4", or "lines 4, 9, 12 and 30 more"."""
    shown = ", ".join(str(number) for number in numbers[:3])
    more = f" and {len(numbers) - 3:,} more" if len(numbers) > 3 else ""
    return f"{word}{'s' * (len(numbers) > 1)} {shown}{more}"


def missing_note(subject: str, word: str, where: Sequence[Any] | Any, spelled: str = "") -> str:
    count = f"{len(where):,} missing value{'s' * (len(where) > 1)}"
    return f"{subject} has {count}{spelled}, kept as NaN: {places(word, where)}."


def quoted(text: Any) -> str:
    text = str(text)
    return repr(text if len(text) <= 60 else text[:57] + "...")
