"""`adbench sweep`."""

import functools
from typing import Annotated

from adbench.cli import options, output, values
from adbench.cli.options import DEFAULT_OUT, DataFile, Format, Run, Timing, option
from adbench.errors import InputError


def sweep(
    *,
    spec: options.Spec,
    sizes: Annotated[
        list[str] | None, option("Sweep", "--set", "NAME=VALUES", "Such as dim=2,8,32. Several make a grid.")
    ] = None,
    scheduler: Annotated[
        str | None, option("Sweep", "--scheduler", "ADDRESS", "Run on this Dask cluster.")
    ] = None,
    fresh: Annotated[bool, option("Sweep", "--fresh", "", "Measure every size again.")] = False,
    run: Run,
    timing: Timing,
    file: DataFile,
    out: options.Out = DEFAULT_OUT,
    form: Format,
    quiet: options.Quiet = False,
) -> int:
    """Compare at several sizes, and say where one backend overtakes another.

    PROBLEM is an id with sizes, or a function that takes them and returns a problem.

    After an interruption, the same command resumes.
    """
    grid, settings = values.grid(sizes or []), run.settings(**vars(timing))
    if not grid:
        raise InputError(
            "Give the sizes to go through, as in --set dim=2,8,32. `adbench problems` lists them."
        )
    with output.working(quiet) as progress, file.read() as (data, notes):
        from adbench import sweeps
        from adbench.loading import load_factory
        from adbench.reports import jsonform
        from adbench.store import Store
        from adbench.sweeps import report

        factory = load_factory(spec) if data is None else functools.partial(load_factory(spec), data=data)
        found = sweeps.run(
            factory,
            grid,
            settings,
            Store(out),
            name=spec,
            progress=progress,
            scheduler=scheduler,
            fresh=fresh,
            notes=notes,
        )
    if form.json:
        about = {
            "id": found.id,
            "folder": str(found.folder),
            "run_ids": found.run_ids,
            "reused": found.reused,
        }
        about |= {"notes": found.notes, "crossovers": found.crossovers, "answer": found.answer}
        output.write_json(jsonform.plain(about) | {"table": jsonform.records("sweep", found.table)})
        return found.exit_status
    told = {name: getattr(found, name) for name in ("answer", "crossovers", "notes", "reused")}
    digest = report.digest(spec, found.table, grid, **told)
    if found.reused:
        digest.notes[-1] += " --fresh measures them again."
    where = f"Table and plot: {output.short_path(found.folder)}"
    output.show(digest, form.markdown, where)
    return found.exit_status
