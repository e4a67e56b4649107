"""What a run found."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd


@dataclass(eq=False)
class Result:
    """A run's tables, whose columns are in `tables.COLUMNS`, and what is needed to read them.

    `run` is plain JSON data: `id` (time-ordered, and safe as a folder name), `created` (ISO 8601, UTC),
    `problem`, `dim`, `command` ("compare" or "check"), `settings` (the fields of `Settings`, without the
    points), `named` (the backends asked for by name), `notes` (sentences), `answer` (the last line of the
    report), `source_hash`, `data_hash` and `elapsed_seconds`.
    `environment` is plain JSON data too: `versions`, `machine`, `seed`, `threads` and both hashes.
    `code` maps a runtime to the source that it ran. `excerpts` maps "file:line" of a fault to that line.
    """

    run: dict[str, Any]
    summary: pd.DataFrame
    checks: pd.DataFrame
    differences: pd.DataFrame
    timings: pd.DataFrame
    points: pd.DataFrame
    environment: dict[str, Any]
    code: dict[str, str] = field(default_factory=dict)
    excerpts: dict[str, str] = field(default_factory=dict)

    @property
    def answer(self) -> str:
        return self.run["answer"]
