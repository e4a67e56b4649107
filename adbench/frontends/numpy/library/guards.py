"""Selections for our own formulas, which leave no operation where the outcome is known."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from adbench.frontends.numpy.signs import Sign
from adbench.frontends.numpy.tracer import Tracer, apply, asarray, is_surely

# Of either sign, on either side of 1, and far from the whole numbers where formulas have their poles.
_STAND_INS = (0.7, 2.3, -0.6, -2.1, 0.2)
_MOST_TRIALS = 4000


def always(condition: Any) -> bool:
    return is_surely(condition, Sign.POSITIVE) if isinstance(condition, Tracer) else bool(np.all(condition))


def guarded(keep: Any, value: Any, otherwise: Any) -> Any:
    """`np.where`, which leaves no operation if `keep` is known to hold everywhere."""
    return value if always(keep) else apply("where", keep, value, otherwise)


def both(*conditions: Any) -> Any:
    """Logical and, without the conditions that are known to hold everywhere."""
    open_ones = [each for each in conditions if not always(each)]
    return functools.reduce(np.logical_and, open_ones) if open_ones else np.True_


def filled(result: Any, *operands: Any) -> Any:
    """The result in the shape that it would have if every operand had taken part."""
    shape = np.broadcast_shapes(*map(np.shape, (result, *operands)))
    return result if shape == np.shape(result) else np.broadcast_to(result, shape).copy()


def applied_where(
    condition: Any,
    arguments: Sequence[Any],
    formula: Callable[..., Any],
    otherwise: Callable[[], Any],
    stand_ins: Sequence[float] | None = None,
) -> Any:
    """`formula(*arguments)` where the condition holds, and `otherwise()` elsewhere.

    A NaN in an entry that is thrown away would still reach the derivatives of the others. So there the
    formula gets `stand_ins`, at which it is smooth. If none are given, they are found by trial.
    """
    arguments = [asarray(each) for each in arguments]
    if (everywhere := always(condition)) or not (isinstance(condition, Tracer) or np.any(condition)):
        return filled(formula(*arguments) if everywhere else otherwise(), condition, *arguments)
    stand_ins = _harmless(formula, arguments) if stand_ins is None else stand_ins
    safe = [apply("where", condition, each, stand_in) for each, stand_in in zip(arguments, stand_ins)]
    return apply("where", condition, formula(*safe), otherwise())


def _harmless(formula: Callable[..., Any], arguments: list[Any]) -> list[Any]:
    choices = [_STAND_INS if each.dtype.kind == "f" else (each.dtype.type(1),) for each in arguments]
    trials = list(itertools.islice(itertools.product(*choices), _MOST_TRIALS))
    results = asarray(formula(*map(np.array, zip(*trials))))
    if isinstance(results, Tracer) or results.shape != (len(trials),):
        return list(trials[0])
    return list(trials[np.argmax(np.isfinite(results))])


def mod_two(x: Any) -> Any:
    """`x % 2`, whose slope Julia's rules give as NaN at an even x. That would reach a tape's gradient."""
    return x - 2 * np.floor(x / 2)
