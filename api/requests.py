"""What a client may send. No field takes code or a path, and an unknown field is refused."""

import math
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema, model_validator

from adbench.comparison.settings import Settings

from . import limits


def _whole(value: Any) -> Any:
    """JSON has one kind of number, so 8.0 is 8."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _one_or_many(value: Any) -> Any:
    return value.split(",") if isinstance(value, str) else value


Count = Annotated[int, Field(ge=0, le=limits.INTEGER), BeforeValidator(_whole)]
Name = Annotated[str, Field(min_length=1, max_length=200)]
NameList = Annotated[list[Name], Field(min_length=1, max_length=limits.NAMES)]
Names = Annotated[NameList, BeforeValidator(_one_or_many, json_schema_input_type=Name | NameList)]
Vector = Annotated[list[float], Field(min_length=1, fail_fast=True)]
# Checked against the problem's own data, outside the server's process.
Numbers = Annotated[Any, WithJsonSchema({"type": ["number", "boolean", "string", "array"]})]


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    problem_id: Name = Field(description="An id from `GET /problems`.")
    backends: Names = Field(["all"], description="A list, or one string with commas. See `GET /backends`.")
    operators: Names | None = Field(
        None, description="The default is the gradient, or a Function's Jacobian."
    )
    seed: Count = Field(Settings.seed, description="Of the probe points.")
    threads: Annotated[int, Field(ge=1, le=limits.THREADS), BeforeValidator(_whole)] = Settings.threads
    timeout: float = Field(
        Settings.timeout, gt=0, le=limits.STEP_SECONDS, description="Seconds for one step of one backend."
    )
    tune: bool = Field(Settings.tune, description="Add each backend's variants as rows.")
    calls: Annotated[int, Field(ge=1, le=limits.INTEGER), BeforeValidator(_whole)] | None = Field(
        None, description="Rank by preparation plus this many calls."
    )
    cold: bool = Field(Settings.cold, description="Use a fresh process for each backend.")


class RunRequest(_Request):
    """A comparison of one registered problem."""

    sizes: dict[Name, Count] = Field({}, description="Within the limits that `GET /problems` gives.")
    timed: bool = Field(Settings.timed, description="False checks the derivatives, and times nothing.")
    points: Annotated[list[Vector], Field(min_length=1, max_length=limits.POINTS, fail_fast=True)] | None = (
        Field(None, description="Flat parameter vectors, which replace the probes.")
    )
    x0: Vector | None = Field(None, description="The flat starting point.")
    data: dict[Name, Numbers] | None = Field(
        None,
        description="Numbers or nested arrays, for entries that `GET /problems/{problem_id}` lists. The only "
        'strings allowed are "NaN", "Infinity" and "-Infinity".',
    )


class SweepRequest(_Request):
    """A comparison at every combination of some sizes."""

    grid: dict[Name, Annotated[list[Count], Field(min_length=1, max_length=limits.SWEEP_CELLS)]] = Field(
        min_length=1, description="The values of each size. Give one value to hold a size fixed."
    )
    fresh: bool = Field(False, description="Measure again even what an earlier sweep has stored.")

    @model_validator(mode="after")
    def _within_limit(self) -> Self:
        if (cells := math.prod(map(len, self.grid.values()))) > limits.SWEEP_CELLS:
            raise ValueError(f"the grid has {cells} combinations, but may have {limits.SWEEP_CELLS}")
        return self


RUN_EXAMPLES: dict[str, Any] = {
    "all": {"summary": "All five backends", "value": {"problem_id": "loglik", "backends": "all"}},
    "sizes": {
        "summary": "Other sizes and operators",
        "value": {"problem_id": "loglik", "sizes": {"rows": 200, "dim": 3}, "operators": ["gradient", "hvp"]},
    },
    "data": {
        "summary": "Your own data, checked at one point",
        "value": {
            "problem_id": "loglik",
            "data": {"X": [[1, 0.5], [1, -1.2], [1, 2.0]], "y": [1, 0, 1]},
            "x0": [0.1, 0.2],
            "points": [[0, 0]],
            "timed": False,
        },
    },
}
SWEEP_EXAMPLES: dict[str, Any] = {
    "dim": {
        "summary": "Forward or reverse mode?",
        "value": {"problem_id": "loglik", "grid": {"dim": [2, 8, 32]}},
    }
}
