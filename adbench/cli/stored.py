"""`adbench runs`, `show` and `diff`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from adbench.cli import options, output
from adbench.cli.compare import present
from adbench.cli.options import DEFAULT_OUT, Format

if TYPE_CHECKING:
    from adbench.tables.result import Result

_RUN_HELP = "A run's id, the start of one, or latest."


def runs(
    *,
    limit: Annotated[int, typer.Option(metavar="N", min=0, help="List this many, or 0 for all.")] = 50,
    problem: Annotated[str | None, typer.Option(metavar="NAME", help="Only this problem's runs.")] = None,
    status: Annotated[str | None, typer.Option(metavar="NAME", help="Such as done or failed.")] = None,
    out: options.Out = DEFAULT_OUT,
    as_json: options.Json = False,
) -> int:
    """List the stored runs, newest first."""
    from adbench.reports import jsonform, terminal
    from adbench.reports.content import Cell, Column, Table
    from adbench.store import Store
    from adbench.tables import formatting

    store = Store(out, create=False)
    found = store.runs(limit=limit + 1 if limit else None, problem=problem, status=status)
    listed = found[: limit or None]
    if as_json:
        output.write_json(jsonform.plain(listed))
    elif not listed:
        terminal.line(output.console(), f"There are no {'such ' if problem or status else ''}runs in {out}.")
    else:
        columns = [Column(name, [Cell(run[name]) for run in listed]) for name in ("id", "problem", "command")]
        sizes = [Cell(formatting.sizes(run["sizes"])) for run in listed]
        if any(cell.text for cell in sizes):
            columns.insert(2, Column("sizes", sizes))
        outcomes = [
            Cell(run["answer"])
            if run["status"] == "done"
            else Cell(f"{run['status']} {run['error'] or ''}", "quiet")
            for run in listed
        ]
        terminal.table(output.console(), Table("", [*columns, Column("answer", outcomes, prose=True)]))
    if len(found) > len(listed):
        output.complain(f"These are the newest {limit}. --limit 0 lists all.", "dim")
    return 0


def show(
    *,
    run: Annotated[str, typer.Argument(metavar="RUN", help=_RUN_HELP)] = "latest",
    out: options.Out = DEFAULT_OUT,
    form: Format,
) -> int:
    """Print a stored run again."""
    from adbench.store import Store

    store = Store(out, create=False)
    result = store.load(run)
    present(result, form, store.folder(result.run["id"]))
    return 0


def diff(
    *,
    before: Annotated[
        str, typer.Argument(metavar="RUN_A", help="The earlier run: an id, latest, or its folder.")
    ],
    after: Annotated[str, typer.Argument(metavar="RUN_B", help="The later run.")],
    threshold: Annotated[
        float, typer.Option(metavar="PERCENT", min=0, help="Smaller changes in time do not count.")
    ] = 10,
    out: options.Out = DEFAULT_OUT,
    form: Format,
) -> int:
    """Show what changed between two runs: the function, verdicts, times and the environment.

    Exits with 1 if the function changed, a verdict got worse or a correct backend got slower, else with 0.
    """
    from adbench.reports import changes
    from adbench.reports.diff import diff as changes_between

    found = changes_between(_load(before, out), _load(after, out), threshold / 100)
    if form.json:
        output.write_json(found.document())
    else:
        output.show(changes.digest(found), form.markdown)
    return found.exit_status


def _load(run: str, out: Path) -> "Result":
    from adbench.store import Store, folders

    if "/" in run or (run not in ("", "latest") and os.path.isdir(run)):
        return folders.load(Path(run).expanduser())
    return Store(out, create=False).load(run)
