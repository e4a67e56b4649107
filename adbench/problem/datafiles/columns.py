"""Gives a column of text cells its type: numbers, truth values, dates or labels."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from adbench.errors import InputError
from adbench.problem.datafiles import spelling
from adbench.problem.datafiles.grid import STORED
from adbench.problem.datafiles.reading import MISSING_NUMBER, Options, missing_note, quoted
from adbench.problem.datafiles.spelling import matches

# Fewer than for numbers: "None" and "-" are ordinary labels.
_MISSING_LABEL = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>")
_TRUE, _FALSE = "true|wahr|vrai|verdadero", "false|falsch|faux|falso"
_SERIAL_DATES = (18_264, 73_051)  # 1950 to 2100, in days as spreadsheets count them
_LOCAL_DATE = (
    r"^(?:\d{1,2}[./-]\d{1,2}[./-]\d{2,4}|\d{4}[./]\d{1,2}[./]\d{1,2}|\d{1,2}[ -][A-Za-z]{3,9}[ -]\d{2,4})\b"
)


class Column:
    """`marks` are the decimal marks under which every cell is a number. Text has none."""

    def __init__(self, name: Any, cells: Any, lines: np.ndarray, word: str, options: Options) -> None:
        self.subject, self.lines, self.word = f"Column {name!r}", lines, word
        self.notes: list[str] = []
        self._stored = np.asarray(pc.starts_with(cells, STORED))
        self._cells = pc.utf8_ltrim(cells, STORED) if self._stored.any() else cells
        self._declared = _declared_missing(self._cells, options.missing)
        self._missing = self._declared | _among(pc.utf8_lower(self._cells), MISSING_NUMBER)
        # The cells whose spelling has to be understood.
        self._typed = ~self._missing & ~self._stored
        self._spelled = spelling.plain(self._cells.filter(self._typed))
        self._fits = {mark: matches(self._spelled, pattern) for mark, pattern in spelling.PATTERNS.items()}
        self._dates = self._stored & matches(self._cells, ":") if self._stored.any() else self._stored
        self.marks = [
            mark for mark, fits in self._fits.items() if fits.all() and options.decimal in (None, mark)
        ]
        if not self.marks and options.decimal is None and (self._fits["."] | self._fits[","]).all():
            comma, point = (self._typed_cell(~fits) for fits in self._fits.values())
            raise InputError(f"{self.subject} mixes decimal marks: {point} and {comma}. Use one of them.")
        if self._dates.any() or (self.marks and not self._brackets_mean_minus()):
            self.marks = []

    def decimal_mark(self, of_other_columns: set[str], separator: str) -> str:
        """The column's own cells decide, then the other columns, and then the format."""
        if len(self.marks) == 1 or not (marked := matches(self._spelled, "[.,]")).any():
            return self.marks[0]
        has_commas = matches(self._spelled, ",").any()
        # Fractions have equal digits in every cell or no final zeros, so 15 beside 1.200 looks grouped.
        like_thousands = not marked.all() and matches(self._spelled, r"\..*0$").any()
        if len(of_other_columns) == 1:
            return next(iter(of_other_columns))
        # Spreadsheets write semicolons where the decimal mark is a comma, and commas where it is not.
        doubtful = separator == ";" or (like_thousands and separator != ",")
        if not (doubtful or has_commas or of_other_columns):
            return "."
        example = self._spelled[int(np.argmax(marked))].as_py()
        small, large = sorted(spelling.readings(example), key=abs)
        raise InputError(
            f"{self.subject} has {self._typed_cell(marked)}, which may mean {small:g} or {large:.0f}. "
            "Give the decimal mark: --decimal '.' or --decimal ','."
        )

    def numbers(self, mark: str) -> np.ndarray:
        values = spelling.values(self._spelled, mark)
        if values.dtype.kind == "f" and len(values) and matches(self._spelled, r"^[+-]?\d+$").all():
            self.notes.append(
                f"{self.subject} has whole numbers too long for 64 bits, and they were rounded."
            )
        unusual = matches(self._spelled, "[, '($€£¥]|-$" if mark == "." else "[. '($€£¥]|-$")
        if unusual.any():
            value = values[np.argmax(unusual)]
            self.notes.append(f"{self.subject} has {self._typed_cell(unusual)}, read as {value:.15g}.")
        if self._typed.all():
            return self._noting_serial_dates(values)
        stored = self._stored & ~self._missing
        exact = spelling.values(self._cells.filter(stored), ".")
        result = np.empty(len(self._cells), float if self._missing.any() else np.result_type(values, exact))
        result[self._typed], result[stored] = values, exact
        return self._noting_serial_dates(self._with_gaps(result, self._missing))

    def others(self) -> Any:
        """The values of a column that does not hold numbers."""
        if self._dates.any() and (self._dates | self._missing).all():
            self._note_missing(self._missing)
            return pd.to_datetime(pc.if_else(self._missing, None, self._cells).to_pylist(), format="ISO8601")
        if not self._stored.any() and matches(self._spelled, f"(?i)^(?:{_TRUE}|{_FALSE})$").all():
            truth = matches(self._cells, f"(?i)^(?:{_TRUE})$")
            return self._with_gaps(truth.astype(float), self._missing) if self._missing.any() else truth
        self._note_stray_text()
        coded = self._cells.dictionary_encode()
        labels = [unicodedata.normalize("NFC", label) for label in coded.dictionary.to_pylist()]
        self._note_near_twins(labels)
        values = np.array(labels, dtype=object)[np.asarray(coded.indices)]
        return self._with_gaps(values, self._declared | _among(self._cells, _MISSING_LABEL))

    def _brackets_mean_minus(self) -> bool:
        """Accountants' (12) stands beside positive numbers, and never beside -12."""
        bracketed = np.asarray(pc.starts_with(self._spelled, "("))
        if not bracketed.any():
            return True
        return (self._stored.any() or not bracketed.all()) and not matches(self._cells, "^-.").any()

    def _noting_serial_dates(self, values: np.ndarray) -> np.ndarray:
        first, last = _SERIAL_DATES
        if re.search(r"(?i)(?<![a-z])dat(e|um)\b", self.subject) and first < np.nan_to_num(values[0]) < last:
            self.notes.append(f"{self.subject} seems to hold a spreadsheet's day numbers, kept as numbers.")
        return values

    def _with_gaps(self, values: np.ndarray, missing: np.ndarray) -> np.ndarray:
        if missing.any():
            values[missing] = np.nan
            self._note_missing(missing)
        return values

    def _note_missing(self, missing: np.ndarray) -> None:
        if missing.any():
            spellings = [
                quoted(cell) if cell else "empty" for cell in self._cells.filter(missing).unique().to_pylist()
            ]
            self.notes.append(
                missing_note(self.subject, self.word, self.lines[missing], f" ({', '.join(spellings[:3])})")
            )

    def _note_stray_text(self) -> None:
        is_number = self._fits["."] | self._fits[","]
        numbers = is_number.sum() + (self._stored & ~self._dates).sum()
        if (dates := matches(self._spelled, _LOCAL_DATE)).any() and not numbers:
            self.notes.append(f"{self.subject} has dates such as {self._typed_cell(dates)}, kept as text.")
        elif self._dates.any() and numbers:
            line = self.lines[np.argmax(self._dates)]
            self.notes.append(
                f"{self.subject} is kept as text: among its numbers, {self.word} {line} is a date."
            )
        elif numbers >= max(1, (~is_number).sum() / 4) or matches(self._spelled, r"^[-+\d., ]+%$").any():
            stray = ~is_number if not is_number.all() else matches(self._spelled, "[(.,]")
            self.notes.append(
                f"{self.subject} is kept as text, because {self._typed_cell(stray)} is not a plain number. "
                "Correct it, or name it with --missing."
            )

    def _note_near_twins(self, labels: list[str]) -> None:
        seen: dict[str, str] = {}
        for label in labels:
            key = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
            if key and seen.setdefault(key, label) != label:
                self.notes.append(
                    f"{self.subject} has both {quoted(seen[key])} and {quoted(label)}, kept apart."
                )
                return

    def _typed_cell(self, chosen: np.ndarray) -> str:
        at = int(np.flatnonzero(self._typed)[np.argmax(chosen)])
        return f"{quoted(self._cells[at].as_py())} on {self.word} {self.lines[at]}"


def _among(cells: Any, texts: tuple[str, ...]) -> np.ndarray:
    return np.asarray(pc.is_in(cells, pa.array(texts, cells.type)))


def _declared_missing(cells: Any, markers: tuple[str, ...]) -> np.ndarray:
    """A marker such as -999 also stands for -999.0 and -999,00."""
    found = _among(cells, markers)
    for marker in markers:
        if marker.removeprefix("-").isdecimal():
            found = found | matches(cells, f"^{marker}[.,](?:0{{0,2}}|0{{4,}})$")
    return found
