"""Drawing with matplotlib from any thread, without pyplot and whatever the user's own settings are."""

import io
import math
import re
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

# Pages swap these two for their own colours, so that plots follow a dark theme.
INK, RULE = "#1f2430", "#d5d9e0"
# Small enough to read on a phone without zooming. Wide pages show two plots side by side.
WIDTH = 5.2

_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "adbench",
    "text.parse_math": False,
    "font.family": "DejaVu Sans",
    "font.size": 10,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": RULE,
    "axes.facecolor": "none",
    "axes.axisbelow": True,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.color": INK,
    "ytick.color": INK,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 6,
    "ytick.major.pad": 6,
    "grid.color": RULE,
    "grid.linewidth": 0.6,
    "legend.frameon": False,
}

# matplotlib's settings and fonts are shared by the whole process.
_LOCK = threading.Lock()


@contextmanager
def figure(height: float, width: float = WIDTH) -> Iterator[Figure]:
    """A blank figure. Draw on it and call `svg` before leaving the block."""
    with _LOCK, matplotlib.rc_context(), warnings.catch_warnings():
        # The browser draws the text, with fonts that matplotlib does not know.
        warnings.filterwarnings("ignore", message="Glyph .* missing")
        changed = {
            key: value
            for key, value in dict.items(matplotlib.rcParamsDefault)
            if not key.startswith(("backend", "interactive")) and matplotlib.rcParams[key] != value
        }
        matplotlib.rcParams.update(changed | _STYLE)
        yield Figure(figsize=(width, height), frameon=False)


def add_axes(drawing: Figure, left: float, bottom: float, right: float = 0.25, top: float = 0.1) -> Any:
    """Axes inside margins given in inches. Automatic layout would draw everything twice."""
    width, height = drawing.get_size_inches()
    box = (left / width, bottom / height, 1 - (left + right) / width, 1 - (bottom + top) / height)
    return drawing.add_axes(box)


def log_axis(axes: Any, which: str, low: float, high: float, label: Callable[[float], str]) -> None:
    """Make "x" or "y" logarithmic from `low` to `high`, with a few round ticks."""
    getattr(axes, f"set_{which}scale")("log")
    axis = getattr(axes, f"{which}axis")
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for steps in ((1,), (1, 3), (1, 2, 5), (1, 1.5, 2, 3, 5, 7)):
        ticks = [
            step * 10.0**power for power in powers for step in steps if low <= step * 10.0**power <= high
        ]
        if len(ticks) >= 3:
            break
    ticks = ticks[:: math.ceil(len(ticks) / 6) or 1]
    axis.set_minor_locator(NullLocator())
    axis.set_ticks(ticks, [label(tick) for tick in ticks])
    axis.grid(True)
    getattr(axes, f"set_{which}lim")(low, high)


def svg(drawing: Figure) -> str:
    """A whole SVG file."""
    out = io.StringIO()
    FigureCanvasSVG(drawing).print_svg(out, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return out.getvalue().replace("'DejaVu Sans'", "system-ui, 'DejaVu Sans', sans-serif")


def inline(document: str) -> str:
    """An SVG file as an element of a page: it scales to its box and takes the page's colours."""
    start = re.search(r'<svg [^>]*?(viewBox="[^"]*")[^>]*>', document)
    assert start is not None
    body = re.sub(r'<g id="[^"]*"|<style.*?</style>', _unnamed, document[start.end() :])
    body = body.replace(f": {INK}", ": currentColor").replace(f": {RULE}", f": var(--rule, {RULE})")
    body = body.replace("fill: #ffffff", "fill: none")  # a file's white ground
    return f'<svg {start[1]} stroke-linejoin="round">{body}'


def _unnamed(match: re.Match[str]) -> str:
    """Drop what would clash between plots on one page: the groups' ids and a global style rule."""
    return "<g" if match[0].startswith("<g") else ""
