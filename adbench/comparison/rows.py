"""One row of a run's summary, as the pipeline fills it in."""

import contextlib
import math
import traceback
from collections.abc import Iterator
from dataclasses import dataclass, field

from adbench.backends.pool import Lease
from adbench.backends.remote import Preparation, RemoteBackend, RemoteCall
from adbench.errors import AdbenchError, BackendError
from adbench.timing.estimates import Interval
from adbench.verdicts.candidate import Judgement


@dataclass(eq=False)
class Row:
    """One backend and operator. `label` is the backend's name in the tables."""

    label: str
    backend: str
    operator: str
    lease: Lease
    subject: RemoteBackend | None = None
    call: RemoteCall | None = None
    primal: RemoteCall | None = None
    preparation: Preparation | None = None
    judgement: Judgement | None = None
    time: Interval | None = None
    rounds: dict[int, tuple[int, float]] = field(default_factory=dict)  # number -> (calls, seconds each)
    relative: Interval | None = None  # to the fastest correct row
    allocated_bytes: float = math.nan
    gc_fraction: float = math.nan
    rank: float = math.nan
    primal_seconds: float = math.nan
    notes: list[str] = field(default_factory=list)

    @property
    def outcome(self) -> Judgement:
        return self.judgement or Judgement("unverified", detail="It was not checked.")

    @property
    def gives_results(self) -> bool:
        return self.call is not None and self.outcome.verdict in ("correct", "wrong", "unverified")

    @property
    def prepare_seconds(self) -> float:
        return self.preparation.seconds if self.preparation else math.nan

    def cost(self, calls: int | None) -> float:
        """What it is ranked by: a call, or its preparation and `calls` calls."""
        seconds = self.time.middle if self.time else math.inf
        return self.prepare_seconds + calls * seconds if calls else seconds

    def fail(self, error: BackendError, step: str) -> None:
        if self.judgement and self.judgement.verdict == "wrong":
            self.notes.append(f"It failed while being {step}: {error}")
            return
        detail, fix = str(error), ""
        if error.verdict == "failed":
            detail = f"While being {step}: {detail}"
        if error.cause == "timeout":
            fix = "Raise --timeout, or leave this backend out."
        checks = self.judgement.checks if self.judgement else []
        self.judgement = Judgement(
            error.verdict, cause=error.cause, detail=f"{detail} {fix}".strip(), fix=fix, checks=checks
        )

    @contextlib.contextmanager
    def step(self, step: str) -> Iterator[None]:
        """Turn a failure in the block into this row's verdict, so that the other rows still finish."""
        try:
            yield
        except BackendError as error:
            self.fail(error, step)
        except AdbenchError:
            raise
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            message = (
                f"a fault in adbench, not in {self.backend}: "
                f"{type(error).__name__}: {error} (at {frame.filename}:{frame.lineno})"
            )
            self.fail(BackendError(message, "internal-error"), step)
