"""Tables as CSV whose numbers read back exactly and that a spreadsheet opens safely."""

import csv
import io
import re

import pandas as pd

from adbench.reports.jsonform import columns

# Where a spreadsheet would start a formula: at the start of a cell, and after the separators that it
# splits on in other locales.
_FORMULA = re.compile(r"^(?=\s*[=+\-@＝＋－＠]|[\t\r])|(?<=[;\t])(?=[=+\-@])")


def table_text(name: str, frame: pd.DataFrame) -> str:
    """The table `name` as CSV. Text that would be read as a formula gets a leading apostrophe."""
    cells = columns(name, frame, text=_inert)
    out = io.StringIO()
    writer = csv.writer(out)
    writer.writerow(map(_inert, cells))
    writer.writerows(zip(*cells.values()))
    return out.getvalue()


def _inert(text: str) -> str:
    return _FORMULA.sub("'", text)
