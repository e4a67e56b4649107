"""A result as GitHub-flavoured Markdown, for pasting into an issue."""

import re

from adbench.reports import content
from adbench.tables import formatting
from adbench.tables.result import Result

# What would start emphasis, a link, HTML, an entity, a table cell, maths or a mention.
_SPECIAL = re.compile(r"[\\`*\[\]<>|~$&#@]|(?<![^\W_])_|_(?![^\W_])")
_BLOCK_START = re.compile(r"^(\d*)([-+=.)])(?=\s|$|[-=])")


def render(result: Result) -> str:
    blocks = [f"### adbench: {escape(content.heading(result))}", *_answers(result.answer)]
    tables = content.tables(result)
    for data in tables:
        if len(tables) > 1:
            blocks.append(f"#### {escape(data.title)}")
        blocks.append(table(data))
    for fault in content.faults(result):
        blocks.append(f"**{escape(fault.title)}**" + (f" at {escape(fault.place)}" if fault.place else ""))
        if fault.excerpt:
            blocks.append(_fenced(fault.excerpt))
        blocks += map(escape, fault.explanations)
        if fault.fix:
            blocks.append(f"Fix: {escape(fault.fix)}")
        blocks += [f"Reproduce with `--at {values}`." for values in fault.points.values() if values]
    if notes := content.notes(result) + content.remarks(result, "note") + content.remarks(result, "checked"):
        blocks.append(_bullets(notes))
    # The machine's name is of no use to the readers of an issue.
    public = (pair for pair in content.facts(result.environment) if pair[0] != "machine.host")
    facts = "\n".join(f"{name}: {value}" for name, value in public)
    blocks.append(f"<details><summary>Environment</summary>\n\n{_fenced(facts)}\n\n</details>")
    return "\n\n".join(blocks) + "\n"


def render_digest(digest: content.Digest) -> str:
    blocks = _answers(digest.answer)
    blocks += [f"#### {escape(data.title)}\n\n{table(data)}" for data in digest.tables]
    return "\n\n".join([*blocks, _bullets(digest.notes + digest.findings)]) + "\n"


def table(data: content.Table) -> str:
    lines = [
        [escape(column.title) for column in data.columns],
        ["---:" if column.numeric else "---" for column in data.columns],
        *([_cell(cell) for _, cell in row] for row in data.rows),
    ]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def escape(text: str) -> str:
    """Text as one line that renders as itself."""
    return _BLOCK_START.sub(r"\1\\\2", _SPECIAL.sub(r"\\\g<0>", formatting.one_line(text)))


def _answers(answer: str) -> list[str]:
    return [f"**{escape(line)}**" for line in answer.split("\n")]


def _bullets(notes: list[str]) -> str:
    return "\n".join(f"- {escape(note)}" for note in notes)


def _cell(cell: content.Cell) -> str:
    return f"**{escape(cell.text)}**" if cell.tone in ("best", "wrong", "failed") else escape(cell.text)


def _fenced(code: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}\n{formatting.printable(code)}\n{fence}"
