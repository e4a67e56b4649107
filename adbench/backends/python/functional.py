"""Every operator in terms of function transforms, which `jax` and `torch.func` spell alike."""

from collections.abc import Callable
from typing import Any, NamedTuple

from adbench.backends.python.calls import Step
from adbench.problem.operators import OPERATORS


class Route(NamedTuple):
    """Whether each derivative is taken in forward mode. `outer` is None at first order."""

    inner: bool
    outer: bool | None = None

    def __str__(self) -> str:
        modes = ["forward" if mode else "reverse" for mode in (self.outer, self.inner) if mode is not None]
        return " over ".join(modes) + " mode"


def routes(operator: str, dim: int, output: tuple[int, ...]) -> list[Route]:
    """The ways to an operator, best first. A later one serves where an earlier one is not offered."""
    tall = bool(output) and output[0] >= dim
    if operator in ("jacobian", "per-sample"):
        return [Route(tall), Route(not tall)]
    if operator in ("hessian", "hvp"):
        return list(
            dict.fromkeys([Route(tall, True), Route(False, True), Route(False, False), Route(True, True)])
        )
    if operator == "jvp":
        return [Route(True), Route(False)]
    return [Route(False, False if operator in OPERATORS and OPERATORS[operator].order == 2 else None)]


def build(library: Any, f: Callable[[Any], Any], operator: str, route: Route, scalar: bool) -> Step:
    """The step for an operator. `library` offers grad, jacfwd, jacrev, jvp and vjp."""

    def differentiate(step: Step, forward: bool | None, scalar: bool, argument: int = 0) -> Step:
        """The step whose result is the derivative of `step`'s result."""
        transform = library.jacfwd if forward else library.grad if scalar else library.jacrev
        derivative = transform(lambda *arguments: step(*arguments)[::-1], argnums=argument, has_aux=True)
        return lambda *arguments: derivative(*arguments)[::-1]

    def value(x: Any) -> tuple[Any, Any]:
        y = f(x)
        return y, y

    jacobian = differentiate(value, route.inner, scalar)

    def jacobian_times(x: Any, tangent: Any) -> tuple[Any, Any]:
        y, matrix = jacobian(x)
        return y, matrix @ tangent

    def jvp(x: Any, tangent: Any) -> tuple[Any, Any]:
        return library.jvp(f, (x,), (tangent,))

    def hvp(x: Any, tangent: Any) -> tuple[Any, Any]:
        (y, _), (_, product) = library.jvp(jacobian, (x,), (tangent,))
        return y, product

    def weighted(x: Any, cotangent: Any) -> tuple[Any, Any]:
        y = f(x)
        return y, (cotangent * y).sum()

    def pullback(x: Any, cotangent: Any) -> tuple[Any, Any]:
        y, pull = library.vjp(f, x)
        return y, pull(cotangent)[0]

    vjp = differentiate(weighted, True, True) if route.inner else pullback

    def vjp_times(x: Any, cotangent: Any, tangent: Any) -> tuple[Any, Any]:
        y, product = vjp(x, cotangent)
        return y, product @ tangent

    steps: dict[str, Step] = {
        "value": value,
        "gradient": jacobian,
        "jacobian": jacobian,
        "per-sample": jacobian,
        "vjp": vjp,
        "jvp": jvp if route.inner else jacobian_times,
        "hessian": differentiate(jacobian, route.outer, False),
        "hvp": hvp if route.outer else differentiate(jacobian_times, False, scalar),
        "vjp-input": differentiate(vjp_times, route.outer, True),
        "vjp-cotangent": differentiate(vjp_times, route.outer, True, argument=1),
    }
    return steps[operator]
