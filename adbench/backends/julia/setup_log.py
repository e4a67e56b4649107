"""What the log of a failed set-up says about its cause."""

import itertools
import re
from pathlib import Path

_MOST_LINES = 40
_NOISE = re.compile(r"\s*(Stacktrace:|\[\d+\] |@ |\(.* similar frames|\.\.\. |in expression starting|$)")
_NETWORK = re.compile(
    r"resolve (host|address|proxy)|name or service not known|name resolution|(failed to|could ?n.t) connect"
    r"|connection (refused|reset)|network is unreachable|timed out|RequestError|urlopen error"
    r"|unable to automatically (download|install)",
    re.IGNORECASE,
)


def cause_in(output: str) -> str:
    """Julia's error messages without their stack traces, or its last lines if it gave none."""
    lines = [line.rstrip() for line in re.sub(r"\x1b\[[0-9;?]*\w", "", output).splitlines()]
    lines = [line for line in lines if not _NOISE.match(line)]
    cause = list(itertools.dropwhile(lambda line: not line.startswith("ERROR"), lines)) or lines[-5:]
    more = ["..."] * (len(cause) > _MOST_LINES)
    return "\n".join([*cause[:_MOST_LINES], *more])


def explained(failure: str, cause: str, log: Path) -> str:
    advice = "Check the network, and run again. " if _NETWORK.search(cause) else ""
    return f"{failure}:\n{cause or 'It gave no reason.'}\n{advice}The whole log is {log}."
