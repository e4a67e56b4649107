"""The usual ways to write a gradient-reversal layer in PyTorch, and where they differ.

`python examples/gradient_reversal_idioms.py` prints three Markdown tables. In every trial the layer
multiplies the gradient of `sum(2 * x)` by -0.5, so the right gradient is -1.
"""

from collections.abc import Callable, Iterable

import torch


class ScaleOnContext(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, scale):
        ctx.scale = scale
        return x.clone()

    @staticmethod
    def backward(ctx, cotangent):
        return ctx.scale * cotangent, None


class ScaleSaved(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, scale):
        ctx.save_for_backward(scale)
        return x.clone()

    @staticmethod
    def backward(ctx, cotangent):
        (scale,) = ctx.saved_tensors
        return scale * cotangent, None


def returning(output: Callable) -> type:
    class Reverse(ScaleOnContext):
        @staticmethod
        def forward(ctx, x, scale):
            ctx.scale = scale
            return output(x)

    return Reverse


def with_scale_gradient(checks: bool, work: list[str]) -> type:
    """A layer that also returns a gradient for its scale, and notes in `work` when it computes one."""

    class Reverse(ScaleOnContext):
        @staticmethod
        def backward(ctx, cotangent):
            for_scale = None
            if not checks or ctx.needs_input_grad[1]:
                work.append("scale")
                for_scale = cotangent.sum()
            return ctx.scale * cotangent, for_scale

    return Reverse


OUTPUTS = {
    "x": lambda x: x,
    "x.new(x)": lambda x: x.new(x),
    "x.view_as(x)": lambda x: x.view_as(x),
    "x.clone()": lambda x: x.clone(),
}


def trial(layer: type, *, number: bool = False, change: str = "") -> str:
    """The gradient, or "raises". `change` names what is changed in place after the forward pass."""
    x = torch.ones(3, dtype=torch.float64, requires_grad=True)
    scale = -0.5 if number else torch.tensor(-0.5, dtype=torch.float64)
    hidden = 2 * x
    try:
        output = layer.apply(hidden, scale)
        if change == "scale":
            scale.fill_(-5)
        elif change == "output":
            output.add_(1)
        elif change == "input":
            hidden.add_(1)
        (gradient,) = torch.autograd.grad(output.sum(), x)
    except RuntimeError:
        return "raises"
    return f"{gradient[0]:g}"


def table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> str:
    header = list(header)
    lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def keeping_the_scale() -> str:
    layers = {"`ctx.scale = scale`": ScaleOnContext, "`ctx.save_for_backward(scale)`": ScaleSaved}
    return table(
        ["The scale is kept by", "Nothing changes", "The scale becomes -5 before the backward pass"],
        ([name, trial(layer), trial(layer, change="scale")] for name, layer in layers.items()),
    )


def returning_the_input() -> str:
    return table(
        ["`forward` returns", "Nothing changes", "The output changes in place", "The input changes in place"],
        (
            [f"`{name}`", *(trial(returning(output), change=each) for each in ("", "output", "input"))]
            for name, output in OUTPUTS.items()
        ),
    )


def checking_needs_input_grad() -> str:
    rows = []
    for checks in (True, False):
        work: list[str] = []
        layer = with_scale_gradient(checks, work)
        gradient = trial(layer)
        rows.append(["yes" if checks else "no", gradient, str(len(work)), trial(layer, number=True)])
    return table(
        ["Checks `needs_input_grad`", "Scale is a fixed tensor", "Needless gradients", "Scale is a number"],
        rows,
    )


if __name__ == "__main__":
    print(keeping_the_scale(), returning_the_input(), checking_needs_input_grad(), sep="\n\n")
