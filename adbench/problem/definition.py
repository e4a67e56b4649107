"""Problems: a function closed over its data, with a starting point."""

import copy
import dataclasses
import warnings
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np

from adbench.errors import InputError
from adbench.problem.operators import OPERATORS
from adbench.problem.parameters import Layout

# Fixed, so that a problem given by `dim=` alone starts at the same point everywhere.
_X0_SEED = 20_240_229


class Problem:
    """What `LogDensity` and `Function` share. `x0` is always kept as a flat vector."""

    pointwise = False
    gradient: Callable[..., Any] | None = None
    sizes: Mapping[str, Any] = {}  # what a factory or the catalog built it with

    def __init__(
        self,
        function: Callable[..., Any] | None = None,
        data: Any = None,
        x0: Any = None,
        dim: int | None = None,
        *,
        native: Mapping[str, Any] | None = None,
        name: str | None = None,
    ) -> None:
        if function is None and not native:
            raise InputError("Give a NumPy function f(x, data), or native={...} code.")
        if function is not None and not callable(function):
            raise InputError(f"The function must be callable as f(x, data), but is {function!r:.80}.")
        if native is not None and not isinstance(native, Mapping):
            raise InputError("native= must be a dict from a runtime's name to its code.")
        self.function = function
        self.data = data
        self.native = dict(native or {})
        self.name = name or _name_of(function or next(iter(self.native.values())))
        if x0 is None and dim is None:
            x0 = _own_parameters(self.native.get("torch"))
        self.layout, self.x0 = _starting_point(x0, dim)
        # After `wrt`: the data entry that is the variable, and the parameters that are held.
        self.variable: str | None = None
        self.held: Any = None
        if self.layout.labels and function is not None:
            takes_series = _runs(function, x0.astype(float), data) or not _runs(
                function, self.x0.copy(), data
            )
            self.layout = dataclasses.replace(self.layout, series=takes_series)

    @property
    def dim(self) -> int:
        return self.layout.dim

    @property
    def operators(self) -> tuple[str, ...]:
        """The operators that apply. The first is the default."""
        return tuple(name for name in OPERATORS if name not in ("gradient", "per-sample"))

    def arguments(self, x: Any, data: Any) -> tuple[Any, Any]:
        """What the function is called with at the flat vector `x`, of any array library."""
        variable = self.layout.unflatten(x)
        if self.variable is None:
            return variable, data
        entry = variable[self.variable] if self.layout.named else variable
        return copy.deepcopy(self.held), _with_entry(data, self.variable, entry)

    def terms(self, x: Any) -> Any:
        """What the function returns at `x`, in plain NumPy."""
        if self.function is None:
            raise InputError(f"{self.name} has native code only. Evaluate it with adbench.prepare.")
        return self.function(*self.arguments(self.layout.flatten(x), self.data))

    def __call__(self, x: Any) -> Any:
        return np.asarray(self.terms(x), dtype=float)

    def flatten(self, x: Any) -> np.ndarray:
        """The flat vector of parameters that are given like x0, or of a gradient that came back so."""
        return self.layout.flatten(x)

    def unflatten(self, flat: Any) -> Any:
        """A flat vector, such as an optimiser's result, in the form that the function takes."""
        return self.layout.unflatten(self.layout.flatten(flat))

    def label(self, array: Any) -> Any:
        """A flat vector as a pandas Series by name, or a matrix of draws as a DataFrame."""
        return self.layout.label(array)

    def with_data(self, data: Any) -> Self:
        """The same problem on other data."""
        changed = copy.copy(self)
        changed.data, changed.sizes = data, {}
        return changed

    def wrt(self, entry: str, at: Any = None) -> Self:
        """The same function with `data[entry]` as its variable, and the parameters held `at` (x0)."""
        if self.variable is not None:
            raise InputError(f"The variable is {self.variable!r} already. Call wrt on the original problem.")
        value = _entry(self.data, entry)
        start = value if np.ndim(value) else {entry: value}
        changed = copy.copy(self)
        changed.held = self.layout.unflatten(self.layout.flatten(self.x0 if at is None else at, "at"))
        changed.variable, changed.name, changed.gradient = entry, f"{self.name} wrt {entry}", None
        changed.layout, changed.x0 = _starting_point(start, None, entry)
        return changed

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name}, dim={self.dim})"


class Function(Problem):
    """An array-valued `function(x, data)`. Give `x0` (an array, a Series or a dict of arrays) or `dim`."""


class LogDensity(Problem):
    """A scalar `function(x, data)`. Give `x0` (an array, a Series or a dict of arrays) or `dim`.

    With `pointwise=True` the function returns one term per observation, and the value is their sum.
    `native` maps a runtime to the user's own code for it. `gradient(x, data)` is a hand-written
    gradient, checked and timed as one more row.
    """

    def __init__(
        self,
        function: Callable[..., Any] | None = None,
        data: Any = None,
        x0: Any = None,
        dim: int | None = None,
        *,
        pointwise: bool = False,
        native: Mapping[str, Any] | None = None,
        gradient: Callable[..., Any] | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__(function, data, x0, dim, native=native, name=name)
        if gradient is not None and not callable(gradient):
            raise InputError("gradient= must be callable as gradient(x, data).")
        self.pointwise = pointwise
        self.gradient = gradient

    @property
    def operators(self) -> tuple[str, ...]:
        return tuple(name for name in OPERATORS if self.pointwise or name != "per-sample")

    def __call__(self, x: Any) -> float:
        terms = np.asarray(self.terms(x), dtype=float)
        self.require_scalar(terms.shape)
        return float(terms.sum())

    def require_scalar(self, shape: tuple[int, ...]) -> None:
        """Refuse an array result, unless the user said that it holds one term per observation."""
        if shape and not self.pointwise:
            raise InputError(
                f"{self.name} returns an array of shape {shape}, but a LogDensity is one number. "
                "Return np.sum(...) of it, pass pointwise=True if it holds one term per observation, "
                "or use adbench.Function for its Jacobian."
            )


def _runs(function: Callable[..., Any], x: Any, data: Any) -> bool:
    """A Series often comes from an earlier fit, for a function that reads x[0], which a Series refuses."""
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            function(x, copy.deepcopy(data))
    except Exception:
        return False
    return True


def _name_of(function: Any) -> str:
    if isinstance(function, str):
        return function.rpartition(":")[2]
    function = getattr(function, "func", function)
    return getattr(function, "__name__", type(function).__name__)


def _own_parameters(code: Any) -> dict[str, Any] | None:
    """The trainable parameters of a `torch.nn.Module`, or of the one in a pair (module, loss)."""
    module = code[0] if isinstance(code, tuple) and code else code
    named: Any = getattr(module, "named_parameters", tuple)()
    return {name: parameter for name, parameter in named if parameter.requires_grad} or None


def _starting_point(x0: Any, dim: int | None, name: str = "x") -> tuple[Layout, np.ndarray]:
    if dim is not None and (isinstance(dim, bool) or not isinstance(dim, int | np.integer) or dim < 1):
        raise InputError(f"dim must be a whole number of at least 1, but is {dim!r}.")
    if x0 is None:
        if dim is None:
            raise InputError("Give a starting point x0= or the number of parameters dim=.")
        # Positive and below 1, so that it is a valid scale or probability too.
        x0 = np.random.default_rng(_X0_SEED).uniform(0.1, 0.9, dim)
    layout = Layout.of(x0, name)
    if layout.dim == 0:
        raise InputError("x0 is empty. Give at least one parameter.")
    if dim is not None and dim != layout.dim:
        raise InputError(f"x0 has {layout.dim} numbers, but dim is {dim}. Give only one of them.")
    flat = layout.flatten(x0, "x0")
    if not np.isfinite(flat).all():
        bad = int(np.argmin(np.isfinite(flat)))
        raise InputError(f"x0 must be finite, but {layout.names()[bad]} is {flat[bad]}.")
    return layout, flat


def _entry(data: Any, name: str) -> Any:
    entries = data if hasattr(data, "keys") else getattr(data, "_asdict", lambda: vars(data))
    try:
        entries = entries if entries is data else entries()
    except TypeError:
        entries = {}
    if name not in entries:
        raise InputError(f"The data has no entry {name!r}. It has: {', '.join(map(str, entries)) or 'none'}.")
    return entries[name]


def _with_entry(data: Any, name: str, value: Any) -> Any:
    if hasattr(data, "_replace"):
        return data._replace(**{name: value})
    if isinstance(data, Mapping):
        return {**data, name: value}
    changed = copy.copy(data)
    if hasattr(data, "columns"):
        if isinstance(value, np.ndarray):
            changed[name] = value
            return changed
        # A DataFrame cannot hold another library's array.
        return _Columns({**{column: data[column] for column in data.columns}, name: value})
    object.__setattr__(changed, name, value)
    return changed


class _Columns(dict[str, Any]):
    """Columns that can be read as items or as attributes, like a DataFrame's."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]

    def __len__(self) -> int:
        return len(next(iter(self.values())))
