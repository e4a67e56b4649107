"""The derivative operators, each defined on a flat function from n numbers to one number or to m."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Operator:
    """One thing that a backend can be asked to compute at a point.

    `vectors` are the arguments after x: a "tangent" has the shape of x and a "cotangent" that of the
    output. `axes` spells the result's shape: "out" is the output's shape, () or (m,), and "in" is (n,).
    """

    name: str
    vectors: tuple[str, ...]
    axes: tuple[str, ...]
    order: int
    meaning: str

    def shape(self, dim: int, output: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(size for axis in self.axes for size in (output if axis == "out" else (dim,)))


# The function alone. It gives `primal_seconds`, and users do not select it.
VALUE = Operator("value", (), ("out",), 0, "f(x)")

OPERATORS = {
    operator.name: operator
    for operator in (
        Operator("gradient", (), ("in",), 1, "the gradient of a log-density"),
        Operator("jacobian", (), ("out", "in"), 1, "every first derivative"),
        Operator("vjp", ("cotangent",), ("in",), 1, "cotangent @ jacobian"),
        Operator("jvp", ("tangent",), ("out",), 1, "jacobian @ tangent"),
        Operator("per-sample", (), ("out", "in"), 1, "the gradient of each term of a pointwise log-density"),
        Operator("hessian", (), ("out", "in", "in"), 2, "every second derivative"),
        Operator("hvp", ("tangent",), ("out", "in"), 2, "hessian @ tangent"),
        Operator(
            "vjp-input", ("cotangent", "tangent"), ("in",), 2, "the gradient of vjp @ tangent in the input"
        ),
        Operator(
            "vjp-cotangent",
            ("cotangent", "tangent"),
            ("out",),
            2,
            "the gradient of vjp @ tangent in the cotangent",
        ),
    )
}
