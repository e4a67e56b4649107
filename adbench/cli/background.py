"""Loads the plotting library while workers start, so that the report need not wait for it."""

import threading
from collections.abc import Callable
from contextlib import suppress


def loading_reports(progress: Callable[[str], None]) -> Callable[[str], None]:
    """A `progress` that begins the load when a worker starts, and holds up timing until it has ended."""
    loader = threading.Thread(target=_load, name="adbench-reports")
    begun = threading.Lock()

    def watched(message: str) -> None:
        progress(message)
        if message.startswith("Starting") and begun.acquire(blocking=False):
            loader.start()
        elif message.startswith("Timing") and not begun.acquire(blocking=False) and loader.is_alive():
            loader.join()

    return watched


def _load() -> None:
    # The same error comes again when the report is written, and is reported there.
    with suppress(Exception):
        from adbench.reports import html

        html.load()
