"""`adbench problems`, `doctor`, `export` and `serve`."""

import dataclasses
from pathlib import Path
from typing import Annotated

import typer

from adbench.cli import options, output
from adbench.cli.options import DEFAULT_OUT, DataFile, Definition
from adbench.tables import formatting


def problems(*, folder: options.Folder = None, as_json: options.Json = False) -> int:
    """List the problems that have an id, with their sizes."""
    from adbench.problems import catalog
    from adbench.reports import jsonform, terminal

    with output.working():
        entries = catalog(folder)
    for origin, reason in entries.broken.items():
        output.complain(f"{origin} could not be loaded. {reason}", "yellow")
    if as_json:
        listed = [
            {"id": e.id, "description": e.description, "sizes": {k: vars(v) for k, v in e.sizes.items()}}
            for e in entries.values()
        ]
        output.write_json(jsonform.plain(listed))
        return 0
    console = output.console()
    for entry in entries.values():
        sizes = " ".join(f"{name}={size.default}" for name, size in entry.sizes.items())
        terminal.line(console, entry.id, "bold", f"({sizes})" if sizes else "")
        terminal.paragraph(console, entry.description, indent="  ")
    return 0


def doctor(*, as_json: options.Json = False) -> int:
    """Say what is installed, and how to mend what is not.

    Installs nothing. Exits with 1 if no runtime is ready.
    """
    from adbench.backends.registry import runtimes
    from adbench.reports import jsonform, terminal

    found = {runtime: runtime.diagnose() for runtime in runtimes() if runtime.backends}
    ready = [runtime for runtime, findings in found.items() if all(finding.ok for finding in findings)]
    optional = {runtime: runtime.diagnose_optional() for runtime in found}
    if as_json:
        rows = [
            {"runtime": runtime.name, **dataclasses.asdict(each), "optional": each in optional[runtime]}
            for runtime in found
            for each in (*found[runtime], *optional[runtime])
        ]
        output.write_json(jsonform.plain(rows))
        return int(not ready)
    console = output.console()
    for runtime, findings in found.items():
        terminal.line(console, runtime.name, "bold", f"({', '.join(runtime.backends)})")
        for finding in (*findings, *optional[runtime]):
            lacking = ("  opt  ", "") if finding in optional[runtime] else ("  FIX  ", "red")
            mark, style = ("  ok   ", "") if finding.ok else lacking
            terminal.paragraph(console, f"{finding.subject}: {finding.detail}", style, mark, " " * len(mark))
            terminal.paragraph(console, finding.remedy, indent=" " * len(mark))
    waiting = [name for runtime in found if runtime not in ready for name in runtime.backends]
    console.line()
    terminal.line(
        console,
        f"Not ready: {formatting.listing(waiting)}." if waiting else "Every standard backend is ready.",
        "bold",
    )
    return int(not ready)


def export(
    *,
    spec: options.Spec,
    to: Annotated[
        str,
        typer.Option(
            metavar="BACKEND", help="Such as forwarddiff or jax. julia writes all three of its own."
        ),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")] = Path("exported"),
    definition: Definition,
    file: DataFile,
) -> int:
    """Write a backend's code and the data, to run without adbench."""
    with output.working(), file.read() as (data, notes):
        from adbench.handover.export import export as write_code

        paths = write_code(definition.load(spec, data), to, out)
    for note in notes:
        output.complain(f"Note: {note}", "")
    output.write("".join(f"{formatting.printable(path)}\n" for path in paths))
    return 0


def serve(
    *,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Any but a loopback address needs --token.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="The port to listen on.")] = 8000,
    token: Annotated[
        str | None, typer.Option(metavar="TEXT", envvar="ADBENCH_TOKEN", help="The bearer token to require.")
    ] = None,
    queue_limit: Annotated[int, typer.Option(metavar="N", min=1, help="The most runs that may wait.")] = 64,
    folder: options.Folder = None,
    out: options.Out = DEFAULT_OUT,
) -> int:
    """Start the HTTP service and its web page."""
    from adbench.api import server

    server.serve(host=host, port=port, out=out, problems=folder, token=token, queue_limit=queue_limit)
    return 0
