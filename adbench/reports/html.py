"""The report of a run as one page that needs no network and runs no script."""

import functools
import math
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from adbench.reports import canvas, content, digits, plots
from adbench.tables import formatting
from adbench.tables.result import Result

# Generated code is short. A user's own native file may not be.
_LONGEST_CODE = 200_000


def render(result: Result) -> str:
    run = result.run
    return fill(
        "report.html",
        result,
        extent=content.extent(result),
        created=str(run.get("created", ""))[:16].replace("T", " "),
        elapsed=formatting.duration(run.get("elapsed_seconds") or math.nan),
        total_plots=_total_plots(result),
        digits=digits.tables(result),
        checked=content.remarks(result, "checked"),
        code={name: _shortened(source) for name, source in result.code.items()},
        environment=_environment(result),
    )


def fill(template: str, result: Result, **more: Any) -> str:
    """A template, given what the page and the notebook's fragment both show."""
    style = plots.styles(result.summary["backend"])
    time_plots = {
        operator: _element(plots.time_per_call(content.timed(rows), style))
        for operator, rows in content.by_operator(result.summary).items()
        if content.timed(rows)
    }
    verdicts = set(result.summary["verdict"])
    mood = "wrong" if "correct" not in verdicts else "mixed" if verdicts & {"wrong", "failed"} else "correct"
    return (
        _templates()
        .get_template(template)
        .render(
            run=result.run,
            mood=mood,
            tables=content.tables(result),
            faults=content.faults(result),
            notes=content.notes(result) + content.remarks(result, "note"),
            time_plots=time_plots,
            **more,
        )
    )


def render_digest(digest: content.Digest, command: str, title: str, mood: str, svgs: dict[str, str]) -> str:
    """The page for several runs. `svgs` are its plots by caption, and `mood` colours the answer."""
    shown = {caption: _element(svg) for caption, svg in svgs.items()}
    template = _templates().get_template("digest.html")
    return template.render(digest=digest, command=command, title=title, mood=mood, plots=shown)


def load() -> None:
    """Do the one-off work of the first report, for a caller that has idle time before it needs one."""
    _templates().get_template("report.html")
    _templates().get_template("parts.html")


@functools.cache
def _templates() -> Environment:
    return Environment(
        loader=PackageLoader("adbench.reports", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else formatting.printable(value),
    )


def _total_plots(result: Result) -> dict[str, Markup]:
    style = plots.styles(result.summary["backend"])
    calls = result.run["settings"].get("calls")
    found = {}
    for operator, rows in content.by_operator(result.summary).items():
        if prepared := [row for row in content.timed(rows) if math.isfinite(row.prepare_seconds)]:
            found[operator] = _element(plots.total_time(prepared, style, calls))
    return found


def _element(svg: str) -> Markup:
    # matplotlib escapes the text that it writes.
    return Markup(canvas.inline(svg))


def _environment(result: Result) -> dict[str, list[tuple[str, str]]]:
    rest = dict(result.environment)
    versions, machine = rest.pop("versions", {}), rest.pop("machine", {})
    groups = {"Versions": versions, "Machine": machine, "Run": result.run["settings"] | rest}
    return {
        title: [_readable(*pair) for pair in content.facts(data)] for title, data in groups.items() if data
    }


def _readable(name: str, value: str) -> tuple[str, str]:
    if name.endswith("_bytes") and value.isdecimal():
        name, value = name.removesuffix("_bytes"), formatting.size(int(value))
    return name.replace("_", " "), value


def _shortened(source: str) -> str:
    if len(source) <= _LONGEST_CODE:
        return source
    return f"{source[:_LONGEST_CODE]}\n... {len(source) - _LONGEST_CODE:,} more characters"
