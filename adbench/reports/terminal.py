"""A result as terminal text. Users' text is never read as markup, and never reaches the terminal raw."""

import re
import textwrap
from dataclasses import replace

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from adbench.reports import content
from adbench.tables import formatting
from adbench.tables.result import Result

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


def show(console: Console, result: Result, where: str = "", *, verbose: bool = False) -> None:
    """Print the tables and the faults, then `where` the run is stored, and last the answer.

    `verbose` adds the lesser columns, and each row's notes on how it was prepared and checked.
    """
    for data in content.tables(result):
        if not verbose:
            data = replace(data, columns=[column for column in data.columns if not column.minor])
        line(console, f"{content.heading(result)}: {data.title}", "bold")
        table(console, data)
        console.line()
    for fault in content.faults(result):
        _fault(console, fault)
        console.line()
    remarks = content.remarks(result, "note") + content.remarks(result, "checked") if verbose else []
    notes = remarks + content.notes(result)
    show_digest(console, content.Digest([], notes, result.answer), where)


def show_digest(console: Console, digest: content.Digest, where: str = "") -> None:
    for data in digest.tables:
        line(console, data.title, "bold")
        table(console, data)
        console.line()
    for note in digest.notes + digest.findings:
        paragraph(console, note, first="- ", indent="  ")
    if where:
        line(console, where, "dim")
    for answer in digest.answer.split("\n"):
        line(console, answer, "bold")


def table(console: Console, data: content.Table) -> None:
    """Print one line for each row. To fit, spare columns go and then titles fold; no figure is ever cut."""
    columns = list(data.columns)
    while _too_wide(console, columns) and (least := max(columns, key=lambda column: column.spare)).spare:
        columns.remove(least)
    if _too_wide(console, columns):
        columns = _with_folded_titles(columns)
    else:
        columns = [replace(c, cells=[content.Cell(c.title, "quiet"), *c.cells]) for c in columns]
    widths = [max(cell_len(formatting.one_line(cell.text)) for cell in column.cells) for column in columns]
    for cells in zip(*(column.cells for column in columns)):
        row = Text()
        for column, width, cell in zip(columns, widths, cells):
            text = formatting.one_line(cell.text)
            padding = " " * (width - cell_len(text))
            row.append(padding if column.numeric else "")
            row.append(text, _STYLES.get(cell.tone, ""))
            row.append(_GAP if column.numeric else padding + _GAP)
        row = row[: len(row.plain.rstrip())]
        if columns[-1].prose and console.is_terminal:
            row.truncate(console.width, overflow="ellipsis")
        console.print(row, soft_wrap=True)


def line(console: Console, text: str, style: str = "", aside: str = "") -> None:
    """Print text as one line however long it is, so that `tail -1` and `grep` get all of it."""
    after = f" {formatting.one_line(aside)}" if aside else ""
    console.print(Text.assemble((formatting.one_line(text), style), (after, "dim")), soft_wrap=True)


def paragraph(console: Console, text: str, style: str = "", first: str = "", indent: str = "") -> None:
    """Print text with its own line breaks. On a terminal it is also wrapped, between words only."""
    for index, part in enumerate(formatting.printable(text).splitlines()):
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
        console.print(
            Text(textwrap.indent(formatting.printable(fault.excerpt), _GAP * 2), "cyan"), soft_wrap=True
        )
    for text in fault.explanations:
        paragraph(console, text, indent=_GAP)
    if fault.fix:
        paragraph(console, f"Fix: {fault.fix}", indent=_GAP)
    for values in filter(None, fault.points.values()):
        paragraph(console, f"Reproduce with --at {values}", "dim", indent=_GAP)


def _too_wide(console: Console, columns: list[content.Column]) -> bool:
    texts = ([column.title, *(cell.text for cell in column.cells)] for column in columns if not column.prose)
    widths = [max(cell_len(formatting.one_line(text)) for text in each) for each in texts]
    return sum(widths) + len(_GAP) * (len(widths) - 1) > console.width


def _with_folded_titles(columns: list[content.Column]) -> list[content.Column]:
    """Each title as the column's first cells, broken after a hyphen or a colon."""
    titles = [re.split(r"(?<=[-:])(?=.)", column.title, maxsplit=1) for column in columns]
    height = max(map(len, titles))
    return [
        replace(column, cells=[content.Cell(part, "quiet") for part in ["", *title][-height:]] + column.cells)
        for column, title in zip(columns, titles)
    ]
