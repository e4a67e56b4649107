"""From a request's body to its fields. This runs in a child process, since a large body takes seconds."""

import itertools
import json
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from adbench.errors import InputError

from . import limits
from .requests import RunRequest, SweepRequest

# Fields that may run to megabytes, and be private. The store keeps them apart, and only until the job ends.
BULKY = ("data", "points", "x0")

_MODELS: dict[str, type[RunRequest | SweepRequest]] = {"run": RunRequest, "sweep": SweepRequest}
_MOST_FAULTS = 5


def parsed(kind: str, body: bytes) -> dict[str, Any]:
    """The fields of a "run" or a "sweep", with defaults filled in and without those that are null."""
    model, fields = _MODELS[kind], _decoded(body)
    # pydantic would describe every fault of a dict, and a body can hold a million.
    unknown = (name for name in fields if name not in model.model_fields)
    if first := list(itertools.islice(unknown, _MOST_FAULTS)):
        faults = " ".join(f"{name:.80}: There is no such field." for name in first)
        raise InputError(f"{faults} The fields are: {', '.join(model.model_fields)}.")
    for name, value in fields.items():
        if isinstance(value, dict) and len(value) > limits.ENTRIES:
            raise InputError(f"{name} has {len(value):,} entries, but may have {limits.ENTRIES:,}.")
    try:
        return {name: value for name, value in model.model_validate(fields) if value is not None}
    except ValidationError as error:
        raise InputError(in_words(error.errors(include_url=False, include_input=False))) from None


def in_words(faults: list[ErrorDetails]) -> str:
    return " ".join(
        f"{'.'.join(map(str, fault['loc'])) or 'body':.80}: {fault['msg'].removeprefix('Value error, ')}."
        for fault in faults[:_MOST_FAULTS]
    )


def _decoded(body: bytes) -> dict[str, Any]:
    try:
        fields = json.loads(body)
    except json.JSONDecodeError as error:
        raise InputError(f"The body is not JSON: {error.msg} (character {error.pos}).") from None
    except UnicodeDecodeError:
        raise InputError("The body is not JSON in UTF-8.") from None
    except (ValueError, RecursionError):
        raise InputError("The body holds a number too large, or is nested too deeply.") from None
    if not isinstance(fields, dict):
        raise InputError('The body must be a JSON object, such as {"problem_id": "loglik"}.')
    return fields
