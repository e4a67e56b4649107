"""A result as a notebook shows it: the answer, the table, a plot and the faults."""

from adbench.reports import html
from adbench.result import Result


def render(result: Result) -> str:
    """An HTML fragment whose styles reach nothing outside it."""
    return html.fill("notebook.html", result)
