"""`adbench compare` and `adbench check`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from adbench.cli import options, output
from adbench.cli.background import loading_reports
from adbench.cli.options import DEFAULT_OUT, DataFile, Definition, Format, Run, Timing
from adbench.errors import AdbenchError, InputError

if TYPE_CHECKING:
    from adbench.comparison.settings import Settings
    from adbench.tables.result import Result


def compare(
    *,
    spec: Annotated[
        str | None, typer.Argument(metavar="PROBLEM", help=options.PROBLEM_HELP, show_default=False)
    ] = None,
    definition: Definition,
    all_problems: Annotated[
        bool, options.option("Problem", "--all-problems", "", "Run every problem, and print a matrix.")
    ] = False,
    folder: options.Folder = None,
    run: Run,
    at: options.Points = None,
    timing: Timing,
    file: DataFile,
    out: options.Out = DEFAULT_OUT,
    form: Format,
    quiet: options.Quiet = False,
) -> int:
    """Check each backend's derivatives, time them, and name the fastest correct one.

    Exits with 0 if some backend is correct, with 1 if none is, and with 2 for bad input.
    """
    if all_problems:
        if spec or at or definition != Definition() or file != DataFile():
            raise InputError(
                "--all-problems runs each problem as it is. Leave out PROBLEM, --at, --data and the "
                "options that define a problem."
            )
        from adbench.cli.matrix import compare_all

        return compare_all(folder, run.settings(**vars(timing)), out, form, quiet)
    if spec is None:
        raise InputError(
            "Name a problem, as in `adbench compare loglik` or `adbench compare model.py:name`, "
            "or give --all-problems. `adbench problems` lists those that are built in."
        )
    if folder is not None:
        raise InputError(f"--problems goes with --all-problems. Name one problem as {folder}/FILE.py:NAME.")
    return _measure(spec, definition, file, run.settings(at, **vars(timing)), out, form, quiet)


def check(
    *,
    spec: options.Spec,
    definition: Definition,
    run: Run,
    at: options.Points = None,
    file: DataFile,
    out: options.Out = DEFAULT_OUT,
    form: Format,
    quiet: options.Quiet = False,
) -> int:
    """Check each backend's derivatives against the reference, without timing them.

    Exits with 0 if some backend is correct and none is wrong or failed, else with 1. Bad input gives 2.
    """
    return _measure(spec, definition, file, run.settings(at, timed=False), out, form, quiet)


def present(result: "Result", form: Format, folder: Path | None) -> None:
    """Print a run, which is stored in `folder`."""
    from adbench.reports import jsonform, markdown, terminal

    if form.json:
        output.write_json(jsonform.document(result))
    elif form.markdown:
        output.write(markdown.render(result))
    else:
        where = f"Report: {output.short_path(folder / 'report.html')}" if folder else ""
        terminal.show(output.console(), result, where, verbose=form.verbose)


def _measure(
    spec: str,
    definition: Definition,
    file: DataFile,
    settings: "Settings",
    out: Path,
    form: Format,
    quiet: bool,
) -> int:
    with output.working(quiet) as progress:
        progress(f"Loading {spec}")
        with file.read() as (data, notes):
            from adbench.comparison import pipeline
            from adbench.store import Store
            from adbench.workers import machine

            problem = definition.load(spec, data)
            pipeline.validate(problem, settings)
            store = Store(out)
            # A cold run times its preparation too, so nothing may load beside that either.
            watched = progress if settings.cold else loading_reports(progress)
            result = pipeline.run(problem, settings, progress=watched)
        result.run["notes"] = [*notes, *result.run["notes"]]
    folder = None
    try:
        with output.working(quiet) as progress:
            machine.give_way(progress)
            folder = store.save(result)
    except (AdbenchError, OSError) as error:
        output.complain(f"Error: the run was not stored. {error}")
    finally:
        # Whatever became of storing it, the result took long to get.
        present(result, form, folder)
    return result.exit_status if folder else 1
