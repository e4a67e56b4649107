"""Reads data files as people save them. What is ambiguous is refused, and what is skipped is reported."""

import re
import stat
from collections.abc import Iterable
from pathlib import Path

from adbench.errors import InputError
from adbench.problem.datafiles.reading import MOST_BYTES, Loaded, Options

__all__ = ["Loaded", "read"]

_FORMATS = "CSV, TSV, xlsx, Parquet, JSON or npz"

# Comments, then an assignment such as `N <- 3` or `y = c(1, 2)`. A title may be "N = 3" too.
_R_DUMP = re.compile(
    r"""(?:#.*\n\s*)*(?:[\w.]+ ?= ?[\d.]+\n)*["'`]?[\w.]+["'`]? *(?:<-|= *(?:c|structure)\()"""
)

# How files that are not read begin.
_FOREIGN = {
    b"\x80\x02": "a pickle, which could run code when loaded",
    b"\x80\x03": "a pickle, which could run code when loaded",
    b"\x80\x04": "a pickle, which could run code when loaded",
    b"\x80\x05": "a pickle, which could run code when loaded",
    b"\xd0\xcf\x11\xe0": "an old or password-protected Excel workbook",
    b"\x1f\x8b": "compressed with gzip",
    b"\x93NUMPY": "a single NumPy array, without a name",
    b"\x89HDF": "an HDF5 file",
    b"ARROW1": "a Feather file",
    b"%PDF-": "a PDF",
    b"{\\rtf": "rich text",
}


def read(
    path: str | Path,
    *,
    sheet: str | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header_line: int | None = None,
    missing: Iterable[str] | None = (),
) -> Loaded:
    """A table gives a DataFrame, and JSON or npz a dict. The options settle what the file leaves open."""
    path = Path(path).expanduser()
    markers = (missing,) if isinstance(missing, str) else tuple(missing or ())
    options = Options(sheet, delimiter, decimal, encoding, header_line, markers)
    try:
        loaded = _parse(_content(path), path.suffix.lower(), options)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except MemoryError:
        raise InputError(f"{path}: It does not fit in memory. Keep only the columns that you use.") from None
    return Loaded(loaded.data, [f"{path.name}: {note}" for note in loaded.notes])


def _content(path: Path) -> bytes:
    try:
        status = path.stat()
        if status.st_size > MOST_BYTES:
            content = None
        elif stat.S_ISREG(status.st_mode):
            content = path.read_bytes()
        else:
            with path.open("rb") as pipe:
                content = pipe.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read it: {error.strerror}.") from None
    if content is None or len(content) > MOST_BYTES:
        raise InputError(f"It is over the limit of {MOST_BYTES // 10**9} GB. Use fewer rows or columns.")
    if not content:
        raise InputError("The file is empty. Save or export it again.")
    return content


def _parse(content: bytes, suffix: str, options: Options) -> Loaded:
    """The content decides the format, since names often lie."""
    # Imported here, so that importing this package does not load pandas.
    from adbench.problem.datafiles import binary, delimited, stan, table, text, workbook

    for start, kind in _FOREIGN.items():
        if content.startswith(start):
            raise InputError(f"It is {kind}. Save it as {_FORMATS}.")
    if content.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        members = binary.archive_members(content)
        if "xl/workbook.xml" in members:
            return workbook.read(content, options)
        if not all(member.endswith(".npy") for member in members):
            raise InputError(f"It is an archive, but neither xlsx nor npz. Save it as {_FORMATS}.")
        options.refuse_all_but("npz")
        return binary.read_npz(content)
    if content.startswith(b"PAR1") and (suffix == ".parquet" or content.endswith(b"PAR1")):
        options.refuse_all_but("Parquet")
        return binary.read_parquet(content)
    decoded = text.decode(content, options.encoding)
    opening = decoded[:1000].lstrip()
    if suffix == ".json" or opening.startswith(("{", "[{", "[\n")):
        options.refuse_all_but("JSON", "encoding", "missing")
        return stan.parse(decoded, options.missing)
    if opening.lower().startswith(("<!doctype", "<html", "<?xml", "<table")):
        raise InputError(f"It is a web page or XML. Download the data itself, or save it as {_FORMATS}.")
    if _R_DUMP.match(opening):
        raise InputError(
            "It is R code, such as a Stan R dump, which adbench does not read. Convert it to JSON in R: "
            'cmdstanr::write_stan_json(rstan::read_rdump("data.R"), "data.json")'
        )
    if opening.startswith("version https://git-lfs"):
        raise InputError("It is a Git LFS pointer. Fetch the data with `git lfs pull`.")
    options.refuse_all_but("text", "encoding", "missing", "delimiter", "decimal", "header_line")
    return table.read(delimited.split(decoded, options.delimiter), options)
