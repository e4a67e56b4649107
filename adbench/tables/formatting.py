"""Numbers and users' text as every report writes them. A figure that was not measured is empty."""

import math
import re
from collections.abc import Iterable, Mapping

_TIME_UNITS = ((3600, "h"), (60, "min"), (1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"))
_SIZE_UNITS = ((1e9, "GB"), (1e6, "MB"), (1e3, "kB"), (1, "B"))

# Controls other than tab and newline, the marks that reorder a line, and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def duration(seconds: float) -> str:
    return _with_unit(seconds, _TIME_UNITS)


def size(count: float) -> str:
    return _with_unit(count, _SIZE_UNITS)


def ratio(value: float) -> str:
    if not math.isfinite(value):
        return ""
    return f"{value:.2f}×" if value < 9.995 else f"{figure(value)}×"


def error(value: float) -> str:
    if math.isnan(value):
        return ""
    if 0.01 <= value < 1000:
        return figure(float(f"{value:.2g}"))
    return f"{value:.1e}".replace("e-0", "e-").replace("e+0", "e").replace("e+", "e") if value else "0"


def figure(value: float) -> str:
    """Three significant digits, with no exponent at ordinary sizes."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if rounded >= 1000 else f"{rounded:.3g}"


def listing(names: Iterable[str]) -> str:
    *first, last = names
    return f"{', '.join(first)} and {last}" if first else last


def sizes(values: Mapping[str, object]) -> str:
    return ", ".join(f"{name}={value}" for name, value in values.items())


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def printable(text: object) -> str:
    """Text with every character that could drive a terminal spelled out."""
    return _UNPRINTABLE.sub(
        lambda match: match[0].encode("unicode_escape").decode(), str(text).replace("\r\n", "\n")
    )


def one_line(text: object) -> str:
    return " ".join(printable(text).split())


def _with_unit(value: float, units: tuple[tuple[float, str], ...]) -> str:
    if not math.isfinite(value):
        return ""
    # A value that rounds up to the next unit is written in that unit.
    scale, unit = next((entry for entry in units if value >= entry[0] * 0.9995), units[-1])
    return f"{figure(value / scale)} {unit}" if value else "0"
