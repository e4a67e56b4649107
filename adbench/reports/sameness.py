"""Whether two runs had the same function, by the reference's numbers at the points that both checked.

x0 comes first. The other points matter too: a prior's sign changes neither value nor gradient at its centre.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from adbench.tables.result import Result

_KEYS = ["operator", "point", "component"]


@dataclass(frozen=True)
class Sameness:
    points: int  # how many were compared
    change: str  # where the numbers differ, in words, or "" if nowhere


def compare(before: Result, after: Result) -> Sameness:
    old, new = _places(before), _places(after)
    twins = {new[place]: point for place, point in old.items() if place in new}
    later = _truths(after)
    both = _truths(before).merge(later.assign(point=later["point"].map(twins).astype(object)), on=_KEYS)
    differs = (both["reference_x"] - both["reference_y"]).abs() > both["tolerance_x"] + both["tolerance_y"]
    count = both["point"].nunique()
    if not differs.any():
        return Sameness(count, "")
    point = both["point"][differs].iloc[0]
    there = both[differs & (both["point"] == point)]
    # One example of the value, and one of the gradient.
    shown = [_moved(rows.iloc[0]) for _, rows in there.groupby(~there["is_value_x"])]
    change = f"at {point if point == 'x0' else f'the point {point}'}, {' and '.join(shown)}"
    slopes = ~both["is_value_x"]
    if slopes.any() and not differs[slopes].any():
        change += ", and its gradient is the same"
    return Sameness(count, change)


def _places(result: Result) -> dict[bytes, str]:
    """Each point's id, by its coordinates. Adding zero makes -0.0 the same place as 0.0."""
    groups = result.points.groupby("point", sort=False)["value"]
    return {(values.to_numpy() + 0.0).tobytes(): point for point, values in groups}


def _truths(result: Result) -> pd.DataFrame:
    """Values and components of the gradient. Other numbers depend on directions that each run chooses."""
    checks = result.checks.astype(dict.fromkeys(_KEYS, object))
    is_slope = (checks["operator"] == "gradient") & checks["component"].isin(result.points["component"])
    is_value = checks["component"].str.fullmatch(r"value(\[.*\])?").astype(bool)
    decided = checks["verdict"].isin(["correct", "wrong"]) & np.isfinite(checks["reference"])
    kept = checks.assign(is_value=is_value)[decided & (is_value | is_slope)]
    # A parameter that is called `value` would be taken for the function's value.
    if result.points["component"].str.fullmatch(r"value(\[.*\])?").any():
        kept = kept[kept["component"] == "value"]
    return kept.drop_duplicates(_KEYS)[[*_KEYS, "is_value", "reference", "tolerance"]]


def _moved(row: pd.Series) -> str:
    old, new = row["reference_x"], row["reference_y"]
    digits = next(count for count in range(6, 18) if f"{old:.{count}g}" != f"{new:.{count}g}")
    what = row["component"] if row["is_value_x"] else f"gradient for {row['component']}"
    return f"its {what} went from {old:.{digits}g} to {new:.{digits}g}"
