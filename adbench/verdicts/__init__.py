"""Where to check a backend, how close it must come, and why it did not."""

from adbench.verdicts.planning import Plan, plan

__all__ = ["Plan", "plan"]
