"""The change to a formula that mends one operation. None names the function that is at fault."""

from collections.abc import Collection

from adbench.program.graph import Node

OTHER_BACKEND = "use a backend that is correct for this function"

SERIES = (
    "Use the series in the denominator d wherever d is small, and not only where d == 0: "
    "small = np.abs(d) < 1e-3, safe = np.where(small, 1.0, d), then np.where(small, series(d), "
    "formula(safe)). "
    "Keep the terms up to d**4."
)
_LOG_OF_SUM = "np.logaddexp(0, t) for np.log(1 + np.exp(t)), and logsumexp for a longer sum of exponentials"
_LOGISTIC = "log_expit(t) for np.log(p) and log_expit(-t) for np.log(1 - p), where p = expit(t)"
_NORMAL = "log_ndtr(z) for np.log(ndtr(z)) and log_ndtr(-z) for np.log(1 - ndtr(z))"
_SHIFT = "subtract the largest exponent before taking exponentials, and add it back after the log"

# What to write for a function that leaves the range of float64, by the name that the user called or the op.
_IN_RANGE = {
    "i0": "np.log(i0e(t)) + t for np.log(i0(t))",
    "i1": "np.log(i1e(t)) + t for np.log(i1(t))",
    "iv": "np.log(ive(v, t)) + t for np.log(iv(v, t))",
    "kv": "np.log(kve(v, t)) - t for np.log(kv(v, t))",
    "gamma": "gammaln(t) for np.log(gamma(t))",
    "factorial": "gammaln(n + 1) for np.log(factorial(n))",
    "beta": "betaln(a, b) for np.log(beta(a, b))",
    **dict.fromkeys(("comb", "binom"), "gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1) for its log"),
    "det": "np.linalg.slogdet(a)[1] for the log of the determinant",
    **dict.fromkeys(("prod", "cumprod", "multiply"), "a sum of logs for the log of the product"),
    **dict.fromkeys(("power", "integer_power"), "p * np.log(t) for np.log(t**p)"),
    "cosh": "np.logaddexp(t, -t) - np.log(2) for np.log(np.cosh(t))",
    "sinh": "t + np.log1p(-np.exp(-2 * t)) - np.log(2) for np.log(np.sinh(t))",
    **{name: f"log{name} for the log of {name}" for name in ("pdf", "pmf", "cdf", "sf")},
    **dict.fromkeys(("ndtr", "erf", "erfc"), _NORMAL),
    "expit": _LOGISTIC,
    "softmax": "log_softmax(t) for np.log(softmax(t))",
    "exp": f"{_LOG_OF_SUM}; expit(t) for 1 / (1 + np.exp(-t))",
}

# For a difference that cancels, by the operation that made its terms. The first that applies is taken.
_WITHOUT_CANCELLING = {
    "gammaln": (
        "the sum of np.log(a + k) over k < n for gammaln(a + n) - gammaln(a), where n is a count, "
        "or Stirling's series for the difference where it is not"
    ),
    **dict.fromkeys(
        ("ndtr", "erf", "erfc"), f"{_NORMAL}, and ndtr(-a) - ndtr(-b) for ndtr(b) - ndtr(a) above 0"
    ),
    "gammainc": "gammaincc(a, t) for 1 - gammainc(a, t), and differences of it in the upper tail",
    "gammaincc": "gammainc(a, t) for 1 - gammaincc(a, t), and differences of it in the lower tail",
    "betainc": "betainc(b, a, 1 - t) for 1 - betainc(a, b, t)",
    "logistic": _LOGISTIC,
    "expit": _LOGISTIC,
    "tanh": "1 / np.cosh(t) ** 2 for 1 - np.tanh(t) ** 2, and 2 * expit(-2 * t) for 1 - np.tanh(t)",
    **dict.fromkeys(
        ("exp", "power"), "np.expm1(t) for np.exp(t) - 1, and np.exp(b) * np.expm1(a - b) for a difference"
    ),
    "cos": "2 * np.sin(t / 2) ** 2 for 1 - np.cos(t)",
    "sqrt": "(a - b) / (np.sqrt(a) + np.sqrt(b)) for np.sqrt(a) - np.sqrt(b)",
}
_NEAR_ONE = "np.log1p(t) for np.log(1 + t), and -np.log1p(b / a) for np.log(a / (a + b))"


def called(node: Node) -> str:
    """The library function that the user called, where it takes several operations. Else the node's own."""
    return (node.source.call.rpartition(".")[2] if node.source else "") or node.op


def in_range(node: Node) -> str:
    name = called(node)
    if name in _IN_RANGE or name == node.op:
        return f"Stay on the log scale: {_offered(node, _IN_RANGE.get(name, _SHIFT))}."
    return _elsewhere(node)


def without_cancelling(node: Node, behind: Collection[str]) -> str:
    """`behind` are the operations that made the node's inputs, a few steps back."""
    behind = {*behind, *["logistic"] * ({"exp", "add", "divide"} <= set(behind) and node.op == "subtract")}
    forms = [text for op, text in _WITHOUT_CANCELLING.items() if op in behind or op == node.op]
    if node.op.startswith("log") and node.op != "log1p" and not {"ndtr", "expit"} & behind:
        forms = [_NEAR_ONE]
    if not forms:
        return (
            "Rearrange it so that no two nearly equal numbers are subtracted, as by centring the data first."
        )
    return f"Write {_offered(node, forms[0])}."


def in_the_tail(node: Node) -> str:
    """For a function that one library computes badly far out."""
    if node.op in ("ndtr", "erf", "erfc", "expit", "softmax"):
        return f"Stay on the log scale: {_IN_RANGE[node.op]}."
    return _elsewhere(node)


def _offered(node: Node, form: str) -> str:
    return form if not form.startswith(f"{called(node)}(") else "that term with other functions"


def _elsewhere(node: Node) -> str:
    return f"Write {called(node)} there by a form that holds in its tail, or {OTHER_BACKEND}."


def for_discarded(absorber: Node | None) -> str:
    """For a NaN or an infinity that `absorber` keeps out of the value, but not out of the derivative."""
    op = absorber.op if absorber else "where"
    if op in ("logsumexp", "logaddexp", "softmax", "log_softmax"):
        return (
            "Write a large finite number, such as -1e30, for the log of an impossible case, in place of "
            "-np.inf."
        )
    if op == "where":
        return (
            "Give that operation a safe argument wherever its result is discarded, and keep the outer "
            "np.where: "
            "safe = np.where(ok, t, 1.0), then np.where(ok, f(safe), other)."
        )
    if op in ("index", "diagonal"):
        return (
            "Index first, so that it sees only the entries that are used: f(table[rows, columns]) for "
            "f(table)[rows, columns]."
        )
    return (
        "Give that operation a safe argument there and put the limit back: safe = np.where(ok, t, 1.0), "
        "then np.where(ok, term(safe), limit)."
    )


def for_bad_data(name: str, infinite: bool, has_zeros: bool) -> str:
    if not infinite:
        return (
            f"Replace the missing values before they meet a parameter: safe = np.where(np.isnan({name}), "
            f"1.0, {name}). "
            "Compute the term from safe, and keep the mask that drops it."
        )
    # Distribution functions are often as steep at an edge of 0 as they are undefined at infinity.
    ends = f"np.isinf({name})" + f" | ({name} == 0)" * has_zeros
    return (
        f"Keep the infinite {'and zero ' * has_zeros}{name} out of the arithmetic: ends = {ends}, "
        f"safe = np.where(ends, 1.0, {name}). Compute the term from safe, and put its known limits back with "
        "np.where(ends, limits, term)."
    )
