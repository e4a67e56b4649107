"""What is known of a value at every x, short of overflow and underflow.

Translations use it to leave out guards that cannot fire, such as SciPy's test that a scale is positive or
pandas' skipping of NaN. Nobody would write those in a port, so they must not be timed.
"""

from enum import IntEnum

import numpy as np

from adbench.program.graph import Node, Value


class Sign(IntEnum):
    """Each implies those before it. For booleans, POSITIVE means true everywhere."""

    UNKNOWN = 0
    FINITE = 1
    NOT_NEGATIVE = 2
    POSITIVE = 3


def _each(names: str, *signs: Sign) -> dict[str, tuple[Sign, ...]]:
    return dict.fromkeys(names.split(), signs)


_U, _F, _N, _P = Sign
# By operation: the result's sign if the weakest of its numeric inputs is FINITE, NOT_NEGATIVE or POSITIVE.
_RULES = {
    **_each("index reshape transpose broadcast_to concatenate stack diagonal sort where cast", _F, _N, _P),
    **_each("add multiply matmul sum prod cumsum cumprod max min maximum minimum", _F, _N, _P),
    **_each("tanh arctan sinh expm1 erf scale_gradient logical_and all", _F, _N, _P),
    **_each("subtract negative sin cos logaddexp logsumexp log_expit log_ndtr log_softmax", _F, _F, _F),
    **_each("exp expit softplus softmax cosh ndtr", _P, _P, _P),
    **_each("abs norm hypot", _N, _N, _P),
    **_each("sqrt log1p", _U, _N, _P),
    **_each("log log2 log10 gammaln digamma betaln", _U, _U, _F),
    **_each("isfinite", _P, _P, _P),
}
_COMPARISONS = ("less", "less_equal", "greater", "greater_equal")


class Signs:
    """Works through the recorded nodes only when it is asked, since most functions never ask."""

    def __init__(self, x: Value | None = None) -> None:
        self.pending: list[Node] = []
        self._known: dict[Value, Sign] = {x: _F} if x else {}
        self._never: set[Value] = set()  # booleans that are false everywhere

    def of(self, value: Value) -> Sign:
        for node in self.pending:
            self._known[node.outputs[0]] = self._derive(node)
        self.pending.clear()
        return self._look_up(value)

    def _look_up(self, value: Value) -> Sign:
        if value.constant is not None and value not in self._known:
            least = value.constant.min() if np.isfinite(value.constant).all() else np.nan
            self._known[value] = _P if least > 0 else _N if least == 0 else _F if least < 0 else _U
        return self._known.get(value, _U)

    def _derive(self, node: Node) -> Sign:
        op = node.op
        inputs = node.inputs[1:] if op == "where" else node.inputs[:1] if op == "index" else node.inputs
        signs = [self._look_up(value) for value in inputs]
        weakest = min(signs, default=_U)
        if weakest == _U or node.params.get("dtype", "float") != "float":
            return _U
        if op == "add" and weakest >= _N:
            return max(signs)
        if op == "divide":
            return signs[0] if signs[1] == _P else _U
        if op == "power":
            return _P if signs[0] == _P else _U
        if op == "integer_power":
            exponent = node.params["exponent"]
            return _U if exponent < 0 and weakest < _P else max(weakest, _F if exponent % 2 else _N)
        if op in _COMPARISONS:
            larger, smaller = inputs if op.startswith("greater") else inputs[::-1]
            if self._exceeds(smaller, larger, strictly="equal" in op):
                self._never.add(node.outputs[0])
            return _P if self._exceeds(larger, smaller, strictly="equal" not in op) else _N
        if op == "logical_not":
            return _P if inputs[0] in self._never else _N
        return _RULES[op][weakest - 1] if op in _RULES else _U

    def _exceeds(self, value: Value, bound: Value, strictly: bool) -> bool:
        at_most_zero = bound.constant is not None and bool(bound.constant.max() <= 0)
        return at_most_zero and self._look_up(value) >= (_P if strictly else _N)
