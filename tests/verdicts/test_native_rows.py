"""The user's own code for a runtime, with and without a NumPy function to hold it against."""

import numpy as np
import pytest

import adbench

Y = np.array([0.3, -1.2, 0.8])


def density(x, data):
    return -np.sum(np.exp(x) * data["y"] ** 2) - x[0] ** 3


def port(x, data):
    return -(x.exp() * data["y"] ** 2).sum() - x[0] ** 3


def with_constant_dropped(x, data):
    return port(x, data) + 0.9


def in_float32(x, data):
    return -(x.float().exp() * data["y"] ** 2).sum() - x[0] ** 3


def with_rule(slope):
    def native(x, data):
        import torch

        class Cube(torch.autograd.Function):
            @staticmethod
            def forward(ctx, t):
                ctx.save_for_backward(t)
                return t**3

            @staticmethod
            def backward(ctx, grad):
                return grad * slope(*ctx.saved_tensors)

        return -(x.exp() * data["y"] ** 2).sum() - Cube.apply(x[0])

    return native


def problem(function=density, **code):
    gradient = code.pop("gradient", None)
    return adbench.LogDensity(function, {"y": Y}, x0=[0.7, -0.3, 0.2], native=code, gradient=gradient)


@pytest.mark.parametrize("function", [density, None], ids=["numpy", "native-only"])
def test_a_right_port_and_a_wrong_rule(checked, function):
    right = checked(problem(function, torch=with_rule(lambda t: 3 * t * t)), "torch")
    assert right.verdict == "correct", right.detail
    assert "float64 differences" not in right.checked
    wrong = checked(problem(function, torch=with_rule(lambda t: 3.00001 * t * t)), "torch")
    assert (wrong.verdict, wrong.cause, wrong.file) == ("wrong", "custom-rule", __file__)


@pytest.mark.parametrize("function", [density, None], ids=["numpy", "native-only"])
def test_a_rule_that_is_wrong_only_at_second_order(checked, function):
    native = with_rule(lambda t: 3 * t * t.detach())
    settings = {"operators": ["gradient", "hessian"], "points": [[0.7, 0.0, 2.0]]}
    first, second = checked(problem(function, torch=native), "torch", **settings)
    assert (first.verdict, second.verdict, second.cause) == ("correct", "wrong", "custom-rule")
    assert {row.verdict for row in checked(problem(function, torch=port), "torch", **settings)} == {"correct"}


@pytest.mark.parametrize(
    ("native", "cause", "below"),
    [(with_constant_dropped, "value-differs", 0), (in_float32, "low-precision", 1)],
)
def test_a_port_that_is_not_the_function(checked, native, cause, below):
    row = checked(problem(torch=native), "torch")
    assert (row.verdict, row.cause, row.line) == ("wrong", cause, native.__code__.co_firstlineno + below)


def test_float32_is_not_passed_without_a_numpy_function(checked):
    row = checked(problem(None, torch=lambda x, data: port(x.float(), {"y": data["y"].float()})), "torch")
    assert row.verdict != "correct" and row.cause == "low-precision", row.detail


def test_a_kink_in_native_code_blames_nobody(checked):
    kinked = problem(None, torch=lambda x, data: x.abs().sum() + port(x, data))
    assert checked(kinked, "torch", points=[[0.0, 1.0, 2.0]]).cause == "kink"
    assert checked(kinked, "torch", points=[[1e-4, 1.0, 2.0]]).verdict == "correct"
    assert checked(kinked, "torch").verdict == "correct"


def test_a_hand_written_gradient(checked):
    def gradient(x, data):
        return -np.exp(x) * data["y"] ** 2 - [3 * x[0] ** 2, 0, 0]

    def off_far_out(x, data):
        return gradient(np.clip(x, -5, 5), data)

    def raises_at_zero(x, data):
        return gradient(x, data) + 0 / float(x[0])

    assert checked(problem(gradient=gradient), "gradient").verdict == "correct"
    row = checked(problem(gradient=off_far_out), "gradient")
    assert (row.verdict, row.cause, row.line) == ("wrong", "custom-rule", off_far_out.__code__.co_firstlineno)
    row = checked(problem(gradient=raises_at_zero), "gradient")
    assert (row.verdict, row.isolated) == ("wrong", True) and "ZeroDivisionError" in row.detail


def test_a_branching_julia_function_has_a_frozen_tape(checked, tmp_path):
    file = tmp_path / "model.jl"
    file.write_text(
        "\nfunction huber(x, data)\n"
        "    sum(abs(y - x[1]) < 2 ? -(y - x[1])^2 / 2 : 2 - 2abs(y - x[1]) for y in (0.3, -1.2))\n"
        "end\n"
    )
    native = adbench.LogDensity(native={"julia": f"{file}:huber"}, x0=[0.1])
    plain, tape = checked(native, "forwarddiff", "reversediff-compiled")
    assert plain.verdict == "correct" and "256 bits" in plain.checked
    assert (tape.verdict, tape.cause, tape.line) == ("wrong", "frozen-branch", 2)
