"""A result as a notebook shows it: the answer, the table, a plot and the faults."""

from adbench.tables.result import Result


class ShownResult(Result):
    """What a run returns."""

    def _repr_html_(self) -> str:
        """An HTML fragment whose styles reach nothing outside it."""
        from adbench.reports import html  # on demand, since it loads a plotting library

        return html.fill("notebook.html", self)
