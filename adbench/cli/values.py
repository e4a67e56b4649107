"""Points and sizes, from the text that users type."""

import json
import re
from typing import Any

from adbench.errors import InputError

_WORDS = {"true": True, "false": False}


def point(text: str, flag: str) -> Any:
    """Numbers split by commas or spaces, in brackets or not, or JSON for named and shaped parameters."""
    # A minus sign copied from a typeset page.
    text = text.strip().replace("−", "-")
    if re.match(r"\{|\[\s*\[", text):
        return _json_point(text, flag)
    inner = text[1:-1] if text[:1] + text[-1:] in ("[]", "()") else text
    separator = "," if "," in inner else None
    try:
        if numbers := [float(item) for item in inner.strip().removesuffix(",").split(separator)]:
            return numbers
    except ValueError:
        pass
    raise InputError(
        f"{flag} must be numbers with commas between them, as in {flag} 0.1,-2, or JSON for named "
        f"""parameters, as in {flag} '{{"mu": 0, "beta": [1, 2]}}'. It is {text!r:.80}."""
    )


def grid(assignments: list[str]) -> dict[str, list[Any]]:
    """`--set name=1,2,3`, given any number of times."""
    found: dict[str, list[Any]] = {}
    for assignment in assignments:
        name, _, listed = (part.strip() for part in assignment.partition("="))
        items = [item.strip() for item in listed.split(",")]
        if not name.isidentifier() or not all(items):
            raise InputError(f"--set takes a name and values, as in --set dim=8, but got {assignment!r:.80}.")
        if any("=" in item for item in items):
            raise InputError("Give each name a --set of its own, as in --set dim=8 --set rows=100.")
        if name in found:
            raise InputError(f"--set names {name} twice. Give it once.")
        found[name] = [_value(item) for item in items]
    return found


def sizes(assignments: list[str]) -> dict[str, Any]:
    """`--set name=1`, given any number of times."""
    found = grid(assignments)
    for name, listed in found.items():
        if len(listed) > 1:
            raise InputError(f"--set gives {name} several values. Give one, or use `adbench sweep`.")
    return {name: listed[0] for name, listed in found.items()}


def _value(text: str) -> Any:
    # People write 1e6 for a count, and a factory then needs an int.
    if power := re.fullmatch(r"(\d+)[eE](\d\d?)", text):
        return int(power[1]) * 10 ** int(power[2])
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return _WORDS.get(text.lower(), text)


def _json_point(text: str, flag: str) -> Any:
    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            raise ValueError("a name is there twice")
        return found

    try:
        return json.loads(text, object_pairs_hook=unique, parse_int=float)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{flag} is not valid JSON ({error}). Put the names in double quotes and the whole in single "
            f"""quotes, as in {flag} '{{"mu": 0, "beta": [1, 2]}}'."""
        ) from None
