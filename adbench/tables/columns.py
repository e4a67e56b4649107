"""The columns of a run's tables, with their types. A text column holds "" where there is nothing to say."""

COLUMNS: dict[str, dict[str, type]] = {
    "summary": {
        "problem": str,
        "backend": str,
        "operator": str,
        "verdict": str,
        "seconds": float,
        "seconds_low": float,
        "seconds_high": float,
        "rank": float,  # 1 is the fastest of the timed rows of this operator, and ties share a rank
        "primal_seconds": float,
        "prepare_seconds": float,
        "startup_seconds": float,
        "peak_memory_bytes": float,
        "max_error": float,
        "cause": str,
        "detail": str,
        "file": str,
        "line": float,
        "point": str,
        "fix": str,
        "isolated": bool,
        "checked": str,
        "note": str,
        "relative": float,  # over the fastest correct backend's time, paired round by round
        "relative_low": float,
        "relative_high": float,
        "allocated_bytes": float,
        "gc_fraction": float,
        "error_over_tolerance": float,
    },
    "checks": {
        "backend": str,
        "operator": str,
        "point": str,
        "component": str,
        "result": float,
        "reference": float,
        "error": float,
        "tolerance": float,
        "verdict": str,
        "cause": str,
    },
    "differences": {"operator": str, "point": str, "backend": str, "other_backend": str, "max_error": float},
    "timings": {"backend": str, "operator": str, "round": int, "calls": int, "seconds": float},
    # One row per point and component. `status` says whether the point was checked, and if not, why.
    "points": {"point": str, "kind": str, "status": str, "component": str, "value": float},
}

# In these summary columns NaN means "not measured", which is null in JSON and an empty cell in CSV.
# Everywhere else NaN is a number that was computed, and is written as "NaN".
OPTIONAL = frozenset(name for name, kind in COLUMNS["summary"].items() if kind is float)

VERDICTS = ("correct", "wrong", "unverified", "unsupported", "failed", "unavailable")
