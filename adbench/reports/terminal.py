"""A result as terminal text. Users' text is never read as markup, and never reaches the terminal raw."""

import textwrap

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from adbench.reports import content, words
from adbench.result import Result

_STYLES = {
    "best": "bold",
    "quiet": "dim",
    "correct": "green",
    "wrong": "bold red",
    "failed": "red",
    "unverified": "yellow",
    "unsupported": "dim",
    "unavailable": "dim",
}
_GAP = "  "
# Prose is hard to read in longer lines.
_WIDEST_PROSE = 110


def show(console: Console, result: Result, where: str = "") -> None:
    """Print the tables, the faults and the notes, then `where` it is stored, and last the answer."""
    for data in content.tables(result):
        line(console, f"{content.heading(result)}: {data.title}", "bold")
        table(console, data)
        console.line()
    for fault in content.faults(result):
        _fault(console, fault)
        console.line()
    checked = content.remarks(result, "checked") if result.run["command"] == "check" else []
    for note in checked + content.remarks(result, "note") + content.notes(result):
        paragraph(console, note, first="- ", indent="  ")
    if where:
        line(console, where, "dim")
    line(console, result.answer, "bold")


def table(console: Console, data: content.Table) -> None:
    """Print one line for each row. Spare columns are left out until it fits; no cell is ever cut."""
    columns = list(data.columns)
    while sum(map(_width, columns)) + len(_GAP) * (len(columns) - 1) > console.width:
        least = max(columns, key=lambda column: column.spare)
        if not least.spare:
            break
        columns.remove(least)
    widths = [_width(column) for column in columns]
    titles = [content.Cell(column.title, "quiet") for column in columns]
    for cells in (titles, *zip(*(column.cells for column in columns))):
        row = Text()
        for column, width, cell in zip(columns, widths, cells):
            text = words.one_line(cell.text)
            padding = " " * (width - cell_len(text))
            row.append(padding if column.numeric else "")
            row.append(text, _STYLES.get(cell.tone, ""))
            row.append(_GAP if column.numeric else padding + _GAP)
        row.rstrip()
        console.print(row, soft_wrap=True)


def line(console: Console, text: str, style: str = "") -> None:
    """Print text as one line however long it is, so that `tail -1` and `grep` get all of it."""
    console.print(Text(words.one_line(text), style), soft_wrap=True)


def paragraph(console: Console, text: str, style: str = "", first: str = "", indent: str = "") -> None:
    """Print text with its own line breaks. On a terminal it is also wrapped, between words only."""
    for index, part in enumerate(words.printable(text).splitlines()):
        lead = indent if index else first or indent
        if console.is_terminal:
            width = min(console.width, _WIDEST_PROSE)
            part = textwrap.fill(
                part,
                width,
                initial_indent=lead,
                subsequent_indent=indent,
                break_long_words=False,
                break_on_hyphens=False,
            )
        else:
            part = lead + part
        console.print(Text(part, style), soft_wrap=True)


def _fault(console: Console, fault: content.Fault) -> None:
    paragraph(console, fault.title, _STYLES[fault.verdict].replace("dim", "bold"))
    if fault.place:
        paragraph(console, fault.place, indent=_GAP)
    if fault.excerpt:
        console.print(Text(textwrap.indent(words.printable(fault.excerpt), _GAP * 2), "cyan"), soft_wrap=True)
    for text in fault.explanations:
        paragraph(console, text, indent=_GAP)
    if fault.fix:
        paragraph(console, f"Fix: {fault.fix}", indent=_GAP)
    for values in filter(None, fault.points.values()):
        paragraph(console, f"Reproduce with --at {values}", "dim", indent=_GAP)


def _width(column: content.Column) -> int:
    return max(cell_len(words.one_line(text)) for text in (column.title, *(c.text for c in column.cells)))
