"""What a result was made from, for a later call that a skilled user would write on that instead.

`abs(z) ** 2` is the sum of two squares, and `lu_solve(lu_factor(a), b)` is one solve.
Whichever form goes unused is pruned.
"""

from typing import Any

from adbench.frontends.numpy.tracer import Tracer, lift, wrap


def remember(result: Any, relation: str, relative: Any) -> Any:
    if type(result) is Tracer:
        vars(result)["_relative"] = relation, result.value, lift(relative)
    return result


def recall(item: Any, relation: str) -> Any:
    """None unless the item is such a result, and has not been written to since."""
    found = vars(item).get("_relative") if type(item) is Tracer else None
    return wrap(found[2]) if found and found[0] == relation and found[1] is item.value else None
