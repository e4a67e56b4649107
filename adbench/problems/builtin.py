"""The built-in problems. A problem's module is imported only when the problem is built."""

from functools import partial
from importlib import import_module

from adbench.problem.definition import Problem
from adbench.problems.entry import Entry, Size

MILLION = 1_000_000


def _build(module: str, function: str, /, **sizes: int) -> Problem:
    return getattr(import_module(f"adbench.problems.{module}"), function)(**sizes)


def _entry(id: str, description: str, joint: tuple[str, ...] = (), /, **sizes: Size) -> Entry:
    return Entry(id, description, sizes, partial(_build, id.replace("-", "_"), "build"), joint)


BUILTIN = (
    _entry(
        "loglik",
        "Logistic regression",
        ("rows", "dim"),
        rows=Size(1000, 1, 10 * MILLION),
        dim=Size(10, 1, 100_000),
    ),
    _entry(
        "varying-intercepts",
        "Linear regression with an intercept per group",
        rows=Size(1000, 1, 10 * MILLION),
        groups=Size(50, 1, 100_000),
    ),
    _entry("gaussian-process", "Gaussian-process regression, by a Cholesky factor", rows=Size(50, 2, 2000)),
    _entry("eight-schools", "The non-centred eight-schools model", schools=Size(8, 1, 100_000)),
    _entry("garch", "GARCH(1, 1): a long loop over scalars", steps=Size(500, 2, 100_000)),
    _entry(
        "mixture",
        "A mixture of normal distributions",
        ("rows", "components"),
        rows=Size(500, 1, MILLION),
        components=Size(3, 2, 1000),
    ),
    _entry(
        "hmm",
        "A hidden Markov model: a loop over small matrices",
        ("steps", "states", "states"),
        steps=Size(100, 2, 100_000),
        states=Size(3, 2, 100),
    ),
    _entry(
        "robust-regression",
        "Huber regression, with a branch on the parameters",
        ("rows", "dim"),
        rows=Size(200, 1, 100_000),
        dim=Size(4, 1, 10_000),
    ),
    _entry("dense-layer", "A layer from 5 inputs to 3 outputs: an array-valued function"),
    _entry(
        "batched-determinant",
        "Determinants of a batch of matrices, [B, N, N] to [B]",
        batch=Size(4, 1, 1000),
        size=Size(3, 1, 30),
    ),
    _entry(
        "per-sample",
        "A linear classifier with one term per sample",
        ("batch", "inputs", "outputs"),
        batch=Size(16, 1, 100_000),
        inputs=Size(10, 1, 10_000),
        outputs=Size(2, 2, 1000),
    ),
    Entry(
        "per-sample-logits",
        "The logits of per-sample, as a function of its input",
        {"batch": Size(16, 1, 256), "inputs": Size(10, 1, 64), "outputs": Size(2, 2, 10)},
        partial(_build, "per_sample", "build_logits"),
    ),
    _entry(
        "gradient-reversal",
        "Domain-adversarial training, with scale_gradient",
        batch=Size(32, 1, 100_000),
        inputs=Size(4, 1, 100),
        features=Size(3, 1, 100),
    ),
)
