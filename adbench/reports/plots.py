"""The plots of a run and of a sweep, as SVG."""

import math
import re
import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import to_hex, to_rgb
from matplotlib.lines import Line2D

from adbench.reports import canvas
from adbench.tables import formatting

# Told apart with the common kinds of colour blindness, on light and dark pages.
_STYLES = {
    "forwarddiff": ("#2f7ed8", "o"),
    "reversediff": ("#e08a00", "s"),
    "reversediff-compiled": ("#12a37f", "D"),
    "torch": ("#b765c9", "^"),
    "jax": ("#8a6d55", "v"),
    "gradient": ("#4cc0e0", "P"),
    "mooncake": ("#9aa520", "h"),
    "zygote": ("#f07fa0", "p"),
    "enzyme": ("#6c66d9", "d"),
}
_UNKNOWN = ("#8892a0", "o")
# A variant has its backend's colour, mixed with this share of white or, below zero, of black.
_SHADES = ((0.45, "<"), (-0.3, ">"), (0.25, "*"), (-0.15, "d"), (0.6, "p"), (-0.42, "h"))
_FAULT = "#d9403a"
# Inches for one character of a label, and for one line of a legend.
_CHARACTER, _LINE = 0.076, 0.22

Styles = dict[str, tuple[str, str]]


def styles(backends: Iterable[str]) -> Styles:
    """A colour and a marker for each backend, which follow from its name and so hold from run to run."""
    found: Styles = {}
    for name in dict.fromkeys(backends):
        colour, _ = plain = _STYLES.get(re.split("[:#]", name)[0], _UNKNOWN)
        first = zlib.crc32(name.encode(errors="replace")) % len(_SHADES)
        shades = [(_shaded(colour, share), marker) for share, marker in _SHADES[first:] + _SHADES[:first]]
        # Of two variants that would look alike in one plot, the second takes the next shade.
        free = (shade for shade in shades if shade not in found.values())
        found[name] = plain if name in _STYLES else next(free, shades[0])
    return found


def _shaded(colour: str, share: float) -> str:
    return to_hex([part + abs(share) * ((share > 0) - part) for part in to_rgb(colour)])


def time_per_call(rows: list[Any], style: Styles) -> str:
    """Each timed row's time and interval. A row that is not correct is hollow and says so."""
    labels = [_label(row.backend, row.verdict, "\n") for row in rows]
    lows = [row.seconds_low if 0 < row.seconds_low < row.seconds else row.seconds for row in rows]
    highs = [row.seconds_high if row.seconds < row.seconds_high < math.inf else row.seconds for row in rows]
    margin = min(2.2, 0.2 + _CHARACTER * max(len(line) for label in labels for line in label.split("\n")))
    span = max(max(highs) / min(lows), 3.0)
    with canvas.figure(0.7 + 0.46 * len(rows)) as drawing:
        axes = canvas.add_axes(drawing, margin, 0.6)
        canvas.log_axis(axes, "x", min(lows) / span**0.14, min(lows) * span**1.14, formatting.duration)
        for place, (row, low, high) in enumerate(zip(rows, lows, highs)):
            colour = style[row.backend][0]
            axes.plot([low, high], [place, place], color=colour, linewidth=1.5, marker="|", markersize=11)
            fill = colour if row.verdict == "correct" else "none"
            axes.plot(row.seconds, place, "o", color=colour, markersize=6, markerfacecolor=fill)
            axes.text(row.seconds, place - 0.24, formatting.duration(row.seconds), ha="center", fontsize=9)
        axes.set_yticks(range(len(rows)), labels)
        for text, row in zip(axes.get_yticklabels(), rows):
            text.set_color(_FAULT if row.verdict == "wrong" else canvas.INK)
        axes.set_ylim(len(rows) - 0.5, -0.7)
        axes.set_xlabel("time per call")
        return canvas.svg(drawing)


def before_and_after(times: dict[str, tuple[float, float]]) -> str:
    """Each backend's time per call in two runs: a ring for the earlier one, and a dot for the later."""
    style, labels = styles(times), [formatting.one_line(backend) for backend in times]
    least, most = min(map(min, times.values())), max(map(max, times.values()))
    span = max(most / least, 3.0)
    with canvas.figure(0.7 + 0.4 * len(times)) as drawing:
        axes = canvas.add_axes(drawing, min(2.2, 0.2 + _CHARACTER * max(map(len, labels))), 0.6)
        canvas.log_axis(axes, "x", least / span**0.1, least * span**1.1, formatting.duration)
        for place, (backend, pair) in enumerate(times.items()):
            colour = style[backend][0]
            axes.plot(pair, [place, place], color=colour, linewidth=1.5)
            axes.plot(pair[0], place, "o", color=colour, markersize=11, markerfacecolor="none")
            axes.plot(pair[1], place, "o", color=colour, markersize=6)
        axes.set_yticks(range(len(times)), labels)
        axes.set_ylim(len(times) - 0.5, -0.5)
        axes.set_xlabel("time per call")
        return canvas.svg(drawing)


def total_time(rows: list[Any], style: Styles, calls: int | None) -> str:
    """Preparation plus n calls against n. The lowest solid line is the one to use for that many calls."""
    # Far enough for the last line to have left its preparation behind.
    reach = max(max(row.prepare_seconds / row.seconds for row in rows) * 100, (calls or 0) * 3, 1000)
    counts = np.geomspace(1, reach, 60)
    totals = [row.prepare_seconds + counts * row.seconds for row in rows]
    legend = _legend_height(rows)
    with canvas.figure(2.9 + legend) as drawing:
        axes = canvas.add_axes(drawing, 0.75, 0.6 + legend)
        canvas.log_axis(axes, "x", 1, reach, _count)
        canvas.log_axis(axes, "y", np.min(totals) / 1.5, np.max(totals), _seconds)
        lines = []
        for row, total in zip(rows, totals):
            dashes = "-" if row.verdict == "correct" else ":"
            label = _label(row.backend, row.verdict)
            lines += axes.plot(counts, total, dashes, color=style[row.backend][0], linewidth=1.8, label=label)
        if calls:
            axes.axvline(calls, color=canvas.INK, linewidth=0.8, linestyle="--")
        axes.set_xlabel("number of calls")
        _legend(drawing, lines)
        return canvas.svg(drawing)


def sweep(panels: dict[str, pd.DataFrame], parameter: str) -> str:
    """Time per call against `parameter` on log-log axes, with one panel for each title."""
    style = styles(name for frame in panels.values() for name in frame["backend"])
    handles = [
        Line2D([], [], color=c, marker=m, label=formatting.one_line(name)) for name, (c, m) in style.items()
    ]
    if any(((frame["verdict"] != "correct") & (frame["seconds"] > 0)).any() for frame in panels.values()):
        handles.append(Line2D([], [], color=canvas.INK, marker="x", linestyle="", label="not correct"))
    legend, panel = _legend_height(handles), 3.6
    with canvas.figure(panel * len(panels) + legend) as drawing:
        drawing.set_frameon(True)
        for index, (title, frame) in enumerate(panels.items()):
            below = legend + panel * (len(panels) - index - 1)
            axes = canvas.add_axes(drawing, 0.95, below + 0.65, top=panel * index + 0.45)
            axes.set_title(formatting.one_line(title), loc="left", fontsize=11)
            _sweep_panel(axes, frame, parameter, style)
        _legend(drawing, handles)
        return canvas.svg(drawing)


def _sweep_panel(axes: Any, frame: pd.DataFrame, parameter: str, style: Styles) -> None:
    values = list(dict.fromkeys(frame[parameter].tolist()))
    logarithmic = all(isinstance(value, int | float) and value > 0 for value in values)
    places = {value: value if logarithmic else index for index, value in enumerate(values)}
    if logarithmic:
        canvas.log_axis(axes, "x", min(values) / 1.3, max(values) * 1.3, _count)
    if not logarithmic or len(values) <= 8:
        axes.set_xticks(list(places.values()), [formatting.one_line(value) for value in values])
    axes.set_xlabel(formatting.one_line(parameter))
    axes.set_ylabel("time per call")
    frame = frame[frame["seconds"] > 0]
    if frame.empty:
        axes.set_yticks([])
        axes.text(0.5, 0.5, "nothing was timed", ha="center", transform=axes.transAxes)
        return
    times = frame[["seconds", "seconds_low", "seconds_high"]].to_numpy()
    times = times[np.isfinite(times)]
    canvas.log_axis(axes, "y", times[times > 0].min() / 1.4, times.max() * 1.4, _seconds)
    for backend, rows in frame.groupby("backend", sort=False):
        colour, marker = style[backend]
        at, correct = rows[parameter].map(places), rows["verdict"] == "correct"
        axes.vlines(at, rows["seconds_low"], rows["seconds_high"], color=colour, linewidth=1)
        axes.plot(at, rows["seconds"].where(correct), color=colour, marker=marker, markersize=4.5)
        axes.plot(at[~correct], rows["seconds"][~correct], "x", color=colour, markersize=7)


def _label(backend: str, verdict: str, between: str = " ") -> str:
    return formatting.one_line(backend) + ("" if verdict == "correct" else f"{between}({verdict})")


def _legend_height(entries: list[Any]) -> float:
    return 0.1 + _LINE * math.ceil(len(entries) / 2)


def _legend(drawing: Any, handles: list[Any]) -> None:
    drawing.legend(handles=handles, loc="lower center", ncols=2, fontsize=9, columnspacing=1, borderpad=0)


def _seconds(value: float) -> str:
    """Powers of ten stay round in seconds, and would not in minutes."""
    return f"{_count(value)} s" if value >= 1 else formatting.duration(value)


def _count(value: float) -> str:
    for scale, suffix in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if value >= scale:
            return f"{value / scale:g}{suffix}"
    return f"{value:g}"
