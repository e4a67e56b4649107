"""Seeded chains of operations and indexing, on random shapes."""

import random

import numpy as np
import pytest

from tests.frontends.numpy.library import harness

SMOOTH = (
    "np.sin({})",
    "np.tanh({})",
    "sp.expit({})",
    "np.logaddexp(0, {})",
    "np.arcsinh({}**2)",
    "sp.erf({})",
)
REDUCTIONS = ("np.sum", "np.mean", "np.max", "np.prod", "np.var", "sp.logsumexp")
ALONG = ("np.cumsum", "np.sort", "np.flip", "sp.softmax", "sp.log_softmax")


def index(rng, shape):
    entries, count = [], rng.randint(1, 3)
    for size in shape[: rng.randint(1, len(shape))]:
        start = rng.randrange(size)
        mask = [at == start or rng.random() < 0.5 for at in range(size)]
        listed = [rng.randrange(-size, size) for _ in range(count)]
        choices = [":", "::-1", f"{start}:", f":{start + 1}", "::2", f"{start - size}", str(listed)]
        entries.append(rng.choice(choices + [f"np.array({mask})"] * (sum(mask) == count)))
    if rng.random() < 0.3:
        entries.insert(rng.randint(0, len(entries)), "None")
    return ", ".join(entries + ["..."] * (rng.random() < 0.2))


def operand(rng, shape):
    """An array of parameters that broadcasts to this shape."""
    sizes = tuple(rng.choice([size, size, 1]) for size in shape[rng.randint(0, len(shape)) :])
    return f"np.resize({rng.choice(['T', 'M', 'v', 'X'])}, {sizes})" if sizes else "s"


def step(rng, shape):
    """A statement that changes `r`, which has this shape."""
    options = [rng.choice(SMOOTH).format("r"), f"r {rng.choice('+-*')} {operand(rng, shape)}"]
    options += [f"np.stack([r, np.cos(r)], {rng.randint(0, len(shape))})"] * (len(shape) < 4)
    if shape:
        axis, letters = rng.randrange(-len(shape), len(shape)), "abcdefgh"[: len(shape)]
        order = rng.sample(range(len(shape)), len(shape))
        kept = "".join(letters[at] for at in order if rng.random() < 0.7)
        options += [
            f"r[{index(rng, shape)}]",
            f"r[{index(rng, shape)}]",
            f"{rng.choice(REDUCTIONS)}(r, axis={axis}, keepdims={rng.random() < 0.5})",
            f"{rng.choice(ALONG)}(r, axis={axis})",
            f"r.transpose({order})",
            f"r.reshape(-1, {shape[axis]})",
            f"np.concatenate([r, np.roll(r, 1) * t], {axis})",
            f"np.tanh(r @ np.resize(M, {(shape[-1], rng.randint(1, 3))[: rng.randint(1, 2)]}))",
            f"np.einsum('{letters},{letters[axis]}->{kept}', r, np.resize(w, {shape[axis]}))",
            f"np.where(r > {operand(rng, shape)} + 0.01, r, s * r)",
        ]
        if rng.random() < 0.2:
            return f"r = r.copy(); r[{index(rng, shape)}] {rng.choice(['=', '+=', '*='])} s"
    return f"r = {rng.choice(options)}"


def chain(seed):
    rng = random.Random(seed)
    shape = tuple(rng.randint(1, 4) for _ in range(rng.randint(1, 3)))
    lines, names = [f"r = np.resize(T, {shape})"], harness.module("") | harness.inputs(0)
    for _ in range(7):
        exec(lines[-1], names)
        lines.append(step(rng, np.shape(names["r"])))
    return "; ".join([*lines, "r"])


@pytest.mark.parametrize("seed", range(150))
def test_in_the_interpreter(seed):
    harness.require_same_as_numpy(chain(seed), aliasing=False)


@pytest.mark.long_on("forwarddiff", "reversediff", "reversediff-compiled")
def test_on_every_backend(backend, pool):
    assert harness.faults(backend, [chain(seed) for seed in range(6)], pool) == {}
