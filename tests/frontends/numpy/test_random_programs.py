"""Seeded programs of nested loops, branches, exits and aliased writes, against plain Python."""

import linecache
import random

import numpy as np
import pytest

SCALARS = ["a", "b", "c", "v[t % 5]", "v[1]", "w[0]", "m[t % 2, 1]", "box['k']", "cells[g[t]]"]


def number(rng, depth=2):
    if depth == 0 or rng.random() < 0.3:
        return rng.choice([*SCALARS, "x[0]", "x[t % 3]", "y[t]", "0.5", "v.sum()", "log[-1]", "m.T[1].sum()"])
    form = rng.choice(["np.sin({} + {})", "np.tanh({} * {})", "0.5 * ({} - {})", "({} if a > c else {})"])
    return form.format(number(rng, depth - 1), number(rng, depth - 1))


def condition(rng):
    return rng.choice([f"{number(rng, 1)} > x[1]", "y[t] > 0", "g[t] == 1", "x[2] > 0 and b < 1"])


def block(rng, depth, in_loop):
    lines = []
    for _ in range(rng.randint(1, 3)):
        kind = rng.choice(["set"] * 4 + ["array"] + ["if", "if", "for", "for", "while", "exit"] * (depth > 0))
        if kind == "set":
            lines.append(f"{rng.choice(SCALARS)} {rng.choice(['=', '+=', '*='])} np.cos({number(rng)})")
        elif kind == "array":
            form = rng.choice(["w *= {}", "v[::2] = {}", "m[0] = v[:2] + {}", "v[[0, 3, 0]] = x * {}"])
            lines.append(form.format(f"np.sin({number(rng, 1)})"))
        elif kind == "exit":
            leave = rng.choice(["return a + v.sum()", *(["break", "continue"] * in_loop)])
            lines += [f"if {condition(rng)}:", f"    {leave}"]
        elif kind == "if":
            lines += [f"if {condition(rng)}:", *indented(block(rng, depth - 1, in_loop))]
            lines += ["else:", *indented(block(rng, depth - 1, in_loop))]
        elif kind == "for":
            lines += ["for t in range(9):", *indented(block(rng, depth - 1, True)), "t = 1"]
        else:
            left = f"left{depth}"
            body = [f"{left} -= 1", *block(rng, 0, False)]
            lines += [f"{left} = x[0] + 1", f"while {left} > 0:", *indented(body)]
    return lines


def indented(lines):
    return [f"    {line}" for line in lines]


def program(seed):
    rng = random.Random(seed)
    body = [
        "y, g, t = data['y'], data['g'], 0",
        "a, b, c, box, cells, log = x[0], 0.0, 1, {'k': 0.1}, [0.0, x[1], 0.3], [0.2]",
        "v, m = np.zeros(5), np.outer(x[:2], [1.0, 2.0])",
        "w = v[1:4]",
        *block(rng, 3, False),
        "for t in range(9):",
        *indented([*block(rng, 1, False), f"log.append({number(rng)})"]),
        "return a + 2 * b + 3 * c + v @ y[:5] + m.sum() + box['k'] + sum(cells) + np.array(log) @ y",
    ]
    return "\n".join(["def f(x, data):", *indented(body), ""])


@pytest.mark.parametrize("seed", range(40))
def test_agrees_with_python(seed, agrees):
    text, file, namespace = program(seed), f"<random program {seed}>", {"np": np}
    linecache.cache[file] = (len(text), None, text.splitlines(keepends=True), file)
    exec(compile(text, file, "exec"), namespace)
    rng = np.random.default_rng(seed)
    agrees(namespace["f"], {"y": rng.normal(size=10), "g": rng.integers(0, 3, 10)}, points=6)
