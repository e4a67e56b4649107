"""Tables as CSV whose numbers read back exactly and that a spreadsheet opens safely."""

import csv
import io
import re

import pandas as pd

from adbench.reports.jsonform import columns
from adbench.tables.columns import COLUMNS

# Where a spreadsheet would start a formula: at the start of a cell, and after the separators that it
# splits on in other locales.
_FORMULA = re.compile(r"^(?=\s*[=+\-@＝＋－＠]|[\t\r])|(?<=[;\t])(?=[=+\-@])")
_APOSTROPHE = re.compile(r"^'(?=\s*[=+\-@＝＋－＠]|[\t\r])|(?<=[;\t])'(?=[=+\-@])")
_BLANK = {float: "nan", int: "0"}


def table_text(name: str, frame: pd.DataFrame) -> str:
    """The table `name` as CSV. Text that would be read as a formula gets a leading apostrophe."""
    cells = columns(name, frame, text=_inert)
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(map(_inert, cells))
    writer.writerows(zip(*cells.values()))
    return out.getvalue()


def table_of(name: str, text: str) -> pd.DataFrame:
    """Read `table_text` back. A column that the text lacks is blank, and one that is not ours stays text."""
    cells = pd.read_csv(io.StringIO(text), dtype=str, na_filter=False) if text else pd.DataFrame()
    read = {label: column.str.replace(_APOSTROPHE, "", regex=True) for label, column in cells.items()}
    for label, kind in COLUMNS[name].items():
        column = read.get(label, pd.Series("", cells.index, dtype=str))
        if kind is bool:
            column = column == "True"
        elif kind is not str:
            column = pd.Series([kind(cell or _BLANK[kind]) for cell in column], cells.index, dtype=kind)
        read[label] = column
    return pd.DataFrame(read)


def _inert(text: str) -> str:
    return _FORMULA.sub("'", text)
