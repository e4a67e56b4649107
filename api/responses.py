"""What the service answers."""

from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, create_model

from adbench.reports.diff import Change
from adbench.store.status import STATUSES
from adbench.tables.columns import COLUMNS, VERDICTS

if TYPE_CHECKING:
    Status = str
    SummaryRow = dict[str, Any]
else:
    Status = Literal[STATUSES]
    _Measured = int | float | Literal["NaN", "Infinity", "-Infinity"] | None
    _TYPES = {name: _Measured if kind is float else kind for name, kind in COLUMNS["summary"].items()}
    SummaryRow = create_model(
        "SummaryRow",
        __doc__="One backend and operator, as in summary.csv. Null means not measured.",
        **{name: (kind, ...) for name, kind in (_TYPES | {"verdict": Literal[VERDICTS]}).items()},
    )

_ID = "20260105-093000-1f3a9c"
_REFUSALS = {
    400: "The body could not be read.",
    401: "The server has a token, and the request lacks it.",
    403: "The Host or Origin header is not this server's.",
    404: "There is no such thing. The message says what there is.",
    409: "The status of the run does not allow this, or the Idempotency-Key belongs to another request.",
    413: "The body is too large.",
    422: "The request cannot be used. The message names the cause and the fix.",
    429: "The queue is full. Try again after `Retry-After` seconds.",
    503: "The store cannot be used.",
    507: "The disk is full. Nothing stored is harmed.",
}


def _example(**values: Any) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": [values]})


class Error(BaseModel):
    model_config = _example(detail="loglik has no size 'width'. Its sizes are: rows, dim.")

    detail: str


def refusals(*codes: int) -> dict[int | str, dict[str, Any]]:
    """The OpenAPI description of these error statuses."""
    return {code: {"model": Error, "description": _REFUSALS[code]} for code in codes}


class Accepted(BaseModel):
    model_config = _example(id=_ID, status="queued")

    id: str
    status: Status


class Listed(BaseModel):
    """A run or a sweep, as a listing shows it."""

    id: str
    status: Status
    problem: str
    command: str = Field(examples=["compare", "check", "sweep"])
    created: str = Field(description="ISO 8601, in UTC.", examples=["2026-01-05T09:30:00+00:00"])
    finished: str | None
    dim: int | None = Field(description="The number of parameters, once a run is done.")
    sizes: dict[str, Any] = Field(description="A run's sizes, or the values that a sweep gives to each.")
    answer: str | None = Field(description="The conclusion in words, once it is done.")
    error: str | None = Field(description="Why it failed.")


class _Detailed(Listed):
    progress: str | None = Field(description="What it is doing, or why it waits. Null once it has ended.")
    request: dict[str, Any] | None = Field(
        description="Null for a run from the CLI. `omitted` lists the fields that were given but not kept: "
        "`data`, and a long `x0` or `points`."
    )


class Run(_Detailed):
    notes: list[str]
    summary: list[SummaryRow] | None = Field(description="Null unless the status is `done`.")


class Sweep(_Detailed):
    crossovers: list[str] = Field([], description="Where one backend overtakes another, in words.")
    run_ids: list[str] = Field([], description="Each comparison, once the sweep is done.")
    notes: list[str] = Field([], description="The faults and warnings of its runs.")
    reused: int = Field(0, description="How many of its runs an earlier sweep had stored.")


class _Page(BaseModel):
    next: str | None = Field(description="Give this as `before` for the next page. Null on the last.")


class RunPage(_Page):
    runs: list[Listed]


class SweepPage(_Page):
    sweeps: list[Listed]


class HistoryPage(_Page):
    jobs: list[Listed] = Field(description="A sweep's `command` is `sweep`.")


class Event(BaseModel):
    model_config = _example(number=1, time="2026-01-05T09:30:00+00:00", message="Queued")

    number: int
    time: str
    message: str


class Events(BaseModel):
    status: Status
    progress: str | None
    events: list[Event]


class Difference(BaseModel):
    """What `adbench diff --json` prints."""

    before: str
    after: str
    answer: str
    function: str = Field(description="How the function changed. Empty if it did not.")
    function_regression: bool = Field(description="Whether no other problem, sizes or data explain that.")
    rows: list[Change]
    environment: dict[str, tuple[str | None, str | None]] = Field(description="Each entry that differs.")
    warnings: list[str]


class Size(BaseModel):
    model_config = _example(default=10, low=1, high=10_000)

    default: int
    low: int
    high: int


class Problem(BaseModel):
    id: str = Field(examples=["loglik"])
    description: str
    sizes: dict[str, Size]


class DataEntry(BaseModel):
    model_config = _example(shape=[1000, 10], type="number")

    shape: list[int]
    type: Literal["number", "integer", "boolean"]


class ProblemDetails(Problem):
    """A problem at its default sizes."""

    dim: int
    operators: list[str] = Field(description="The first is the default.")
    data: dict[str, DataEntry] = Field(description="The entries that a request may replace.")


class Problems(BaseModel):
    problems: list[Problem]
    broken: dict[str, str] = Field(description="Each file or entry point that could not be loaded, and why.")


class Backend(BaseModel):
    name: str
    runtime: str
    default: bool = Field(description="Whether `all` includes it.")
    available: bool = Field(description="False also while a runtime awaits the set-up of its first run.")
    detail: str = Field(description="What is missing, and the remedy.")


class Backends(BaseModel):
    backends: list[Backend]


class Health(BaseModel):
    model_config = _example(status="ok", version="0.1.0", queued=2, running=1, queue_limit=64)

    status: Literal["ok", "degraded"] = Field(description="`degraded` while the store cannot be written.")
    version: str
    queued: int
    running: int
    queue_limit: int
