"""`adbench compare --all-problems`."""

from pathlib import Path

import pandas as pd

from adbench.backends.pool import Pool
from adbench.cli import output
from adbench.cli.options import Format
from adbench.comparison import pipeline
from adbench.comparison.settings import Settings
from adbench.errors import AdbenchError, InputError
from adbench.problems import catalog
from adbench.reports import csvfile, jsonform, matrix
from adbench.store import Store
from adbench.sweeps.ledger import write_whole
from adbench.sweeps.measuring import prefixed
from adbench.tables.result import Result
from adbench.workers import machine


def compare_all(folder: Path | None, settings: Settings, out: Path, form: Format, quiet: bool) -> int:
    """Exits with 0 if every problem that the settings apply to ran, was stored and has a correct backend."""
    results: list[Result] = []
    skipped: dict[str, str] = {}
    with output.working(quiet) as progress, Pool() as pool:
        entries = catalog(folder)
        errors = dict(entries.broken)
        problems = []
        for entry in entries.values():
            reasons = errors
            try:
                problem = entry.build()
                # It builds, so what remains is whether the settings apply to it.
                reasons = skipped
                pipeline.validate(problem, settings)
                problems.append(problem)
            except InputError as error:
                reasons[entry.id] = str(error)
        if not problems:
            raise InputError(next(iter((skipped or errors).values())))
        store = Store(out)
        for number, problem in enumerate(problems, 1):
            say = prefixed(progress, f"{problem.name} ({number} of {len(problems)})")
            try:
                results.append(pipeline.run(problem, settings, pool=pool, progress=say))
                machine.give_way(say)
                store.save(results[-1])
            except AdbenchError as error:
                errors[problem.name] = str(error)

    summary = pd.concat([r.summary.assign(run=r.run["id"]) for r in results] or [pd.DataFrame()])
    notes = [f"{name} was left out. {reason}" for name, reason in skipped.items()]
    notes += [f"{name} failed. {reason}" for name, reason in errors.items()]
    path = store.root / f"matrix-{results[0].run['id']}.csv" if results else None
    try:
        if path:
            write_whole(path, csvfile.table_text("summary", summary))
    except AdbenchError as error:
        output.complain(f"Error: {error}")
        path = None
    if form.json:
        runs = jsonform.plain([result.run for result in results])
        problems_apart = jsonform.plain({"skipped": skipped, "errors": errors})
        output.write_json({"runs": runs, "summary": jsonform.records("summary", summary), **problems_apart})
    else:
        output.show(
            matrix.digest(results, notes), form.markdown, f"Table: {output.short_path(path)}" if path else ""
        )
    return int(path is None or bool(errors) or any(result.exit_status for result in results))
