"""What a run found."""

import secrets
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import pandas as pd


def new_run_id() -> str:
    """The time in UTC to the millisecond, then random digits."""
    return f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}"[:-3] + secrets.token_hex(3)


@dataclass(eq=False, repr=False)
class Result:
    """A run's tables, whose columns are in `tables.COLUMNS`, and what is needed to read them.

    `run` is plain JSON data: `id` (time-ordered, and safe as a folder name), `created` (ISO 8601, UTC),
    `problem`, `dim`, `sizes`, `command` ("compare" or "check"), `settings` (the fields of `Settings`, without
    the points), `named` (the backends asked for by name), `notes` (sentences), `answer` (the last line of the
    report), `source_hash`, `data_hash` and `elapsed_seconds`.
    `environment` is such data too: `versions`, `machine`, `variables`, `seed`, `threads` and both hashes.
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

    @property
    def exit_status(self) -> int:
        """0 if a backend is correct, those named are available and, in a check, none is wrong or failed."""
        summary = self.summary
        verdicts = summary["verdict"]
        missing = summary["backend"][verdicts == "unavailable"].isin(self.run.get("named", ())).any()
        faulty = self.run["command"] == "check" and verdicts.isin(["wrong", "failed"]).any()
        return 0 if (verdicts == "correct").any() and not missing and not faulty else 1

    def __repr__(self) -> str:
        shown = ["backend", "operator", "verdict", "seconds", "max_error", "cause"]
        return f"{self.summary[shown].to_string(index=False, na_rep='')}\n{self.answer}"
