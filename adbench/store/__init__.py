"""Where runs are kept: one SQLite database, and a folder of files for each run."""

from adbench.store.database import DiskFullError, StoreError
from adbench.store.runs import Store, UnknownRunError

__all__ = ["DiskFullError", "Store", "StoreError", "UnknownRunError"]
