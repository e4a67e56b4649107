"""What the Julia emitter writes. Nothing here starts Julia."""

import numpy as np
import pytest
import scipy.special as sp
from scipy import stats

import adbench
from adbench.backends.julia.catalog import RULES, STATEMENTS
from adbench.backends.julia.elementwise import ELEMENTWISE
from adbench.backends.julia.numerics import FOURIER
from adbench.backends.julia.runtime import RUNTIME
from adbench.errors import UnsupportedError
from adbench.frontends.numpy.recording import capture
from adbench.program.primitives import PRIMITIVES

COMPILED = "reversediff-compiled"


def program_of(function, data=None, dim=3):
    return capture(adbench.LogDensity(function, data, dim=dim))


def source_of(function, data=None, backend="forwarddiff"):
    return RUNTIME.emit(program_of(function, data), backend).source


def test_every_primitive_has_a_row():
    written_as_statements, expanded = {"put", "clip"}, {"expm", *FOURIER}
    rowless = set(PRIMITIVES) - set(ELEMENTWISE) - set(RULES) - set(STATEMENTS)
    assert rowless == written_as_statements | expanded


def scaled_residuals(x, data):
    gamma = x[0]
    z = (data["y"] - gamma - x[1] * data["t"]) * np.exp(-x[2])
    return -0.5 * (z @ z)


def test_each_library_gets_its_own_dialect():
    data = {"y": np.array([0.125, 0.25]), "t": np.array([1.0, 3.0])}
    for backend in ("forwarddiff", "mooncake"):
        assert "z = (data.y[step] - gamma - v * data.t[step]) * v_2" in source_of(
            scaled_residuals, data, backend
        )
    assert "z = (data.y .- gamma .- x[2] .* data.t) .* exp(-x[3])" in source_of(
        scaled_residuals, data, "zygote"
    )
    on_tape = source_of(scaled_residuals, data, "reversediff")
    assert "z = (data.y .- gamma - x[2] * data.t) * exp(-x[3])" in on_tape
    assert "0.125" not in on_tape


def test_source_does_not_grow_with_a_loop():
    def recursion(x, data):
        level = total = 0.0
        for y in data:
            level = x[0] * level + y
            total -= level**2
        return total

    short, long = (source_of(recursion, np.linspace(1, 2, steps)) for steps in (50, 5000))
    assert "for " in long
    assert len(long) < len(short) + 10


def test_an_array_that_a_loop_updates_is_copied_once():
    def counts(x, data):
        totals = np.ones(4)
        i = 0
        while totals.sum() < 20 * x[0]:
            totals[i % 4] += x[1] + 1
            i += 1
        return totals @ totals

    _, loop = source_of(counts).split("while")
    assert "] = " in loop
    assert "buffer" not in loop


def test_zygote_writes_to_no_array():
    def overwritten(x, data):
        y = x * np.ones(40)[:, None]
        y[np.argmax(x), 1] = 0.0
        return y.sum()

    assert "] = " in source_of(overwritten, backend="mooncake")
    assert "] = " not in source_of(overwritten, backend="zygote")


@pytest.mark.parametrize("name", ["end", "log", "T", "data", 'a"); exit(); ("', "$(run(`id`))", "größe"])
def test_a_column_name_stays_text(name):
    code = RUNTIME.emit(program_of(lambda x, data: np.log(data[name] @ x), {name: np.ones(3)}), "forwarddiff")
    (field,) = code.data
    assert field.isidentifier() and field.isascii() and field != "end"
    assert f"log(dot(data.{field}, x))" in code.source


@pytest.mark.parametrize(
    ("function", "backend", "reason"),
    [
        (lambda x, _: sp.betainc(x[0], 3.0, 0.5), "forwarddiff", "beta_inc"),
        (lambda x, _: sp.gammainc(x[0], 2.0), "reversediff", "shape parameter"),
        (lambda x, _: np.linalg.eigvalsh(np.outer(x, x))[2], COMPILED, "eigenvalues"),
    ],
)
def test_what_a_library_cannot_differentiate_is_unsupported(function, backend, reason):
    with pytest.raises(UnsupportedError, match=f"test_emitter.py:[0-9]+ .*{reason}"):
        source_of(function, backend=backend)


def branch(x, data):
    if x[0] > 0 and x[1] > 0:
        return x[2]
    return -x[2]


def halving(x, data):
    t = x[0]
    while t > 0.01:
        t = t / 2
    return t


@pytest.mark.parametrize(
    ("function", "frozen"),
    [
        (branch, {"cond"}),
        (halving, {"while"}),
        (lambda x, _: np.sort(x)[0], {"sort"}),
        (lambda x, _: x[np.argmax(x)], {"argmax"}),
        (lambda x, _: np.prod(np.linalg.slogdet(np.outer(x, x) - np.eye(3))), {"slogdet"}),
        (lambda x, _: np.linalg.slogdet(np.outer(x, x) - np.eye(3))[1], set()),
        (lambda x, _: np.where(x > 0.5, x, 0).sum() + np.where(x[0] > x[1], x[2], 1.0), set()),
        (lambda x, _: np.max(x) + np.clip(x, 0.2, 0.4).sum() + np.floor(x[0]) + np.sum(x > 0), set()),
        (lambda x, _: stats.halfcauchy.logpdf(x[0], scale=x[1]) + sp.logsumexp(x), set()),
    ],
)
def test_recorded_choices(function, frozen):
    program = program_of(function)
    choices = RUNTIME.recorded_choices(program, COMPILED)
    assert {node.op for node in choices} == frozen
    assert set(choices) <= set(program.body.walk())
    assert RUNTIME.recorded_choices(program, "reversediff") is None


def test_variants_are_accepted_and_only_nan_safe_mode_needs_its_own_worker():
    variants = RUNTIME.variants(10)
    assert variants == (*(f"forwarddiff:chunk={size}" for size in (2, 4, 8)), "forwarddiff:nansafe")
    assert all(map(RUNTIME.accepts, variants))
    assert len({RUNTIME.worker_key(name) for name in (*RUNTIME.backends, *variants)}) == 2
    assert not any(
        map(RUNTIME.accepts, ["forwarddiff:chunk=0", "forwarddiff:chunk=999", "reversediff:chunk=2"])
    )
