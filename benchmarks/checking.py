"""What checking costs: on real models against another checkout, and on a network against `gradcheck`."""

import json
import os
import subprocess
import sys
from pathlib import Path

from adbench.tables.formatting import duration
from benchmarks.bench import ROOT, Bench, SkippedError, run_timed, shared_file

# Uses documented names alone, so that it runs on any release. It prints each model's seconds.
_POSTERIORS = """
import json, runpy, sys, time
from pathlib import Path
import numpy as np
import adbench

folder, backends, seconds = Path(sys.argv[1]), sys.argv[2], {}
models = runpy.run_path(folder / "models.py")
with adbench.Pool() as pool:
    adbench.check(adbench.LogDensity(lambda x, data: -x @ x, dim=2), backends, pool=pool)
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        entries = json.loads((folder / "data" / f"{expected['data']}.json").read_text())
        data = {key: np.array(each) if isinstance(each, list) else each for key, each in entries.items()}
        wall, own = time.perf_counter(), time.process_time()
        result = adbench.check(adbench.LogDensity(models[name], data, x0=expected["x"]), backends, pool=pool)
        seconds[name] = time.perf_counter() - wall, time.process_time() - own, list(result.summary["verdict"])
print(json.dumps(seconds))
"""

_NETWORK = """
import sys
import torch

torch.manual_seed(0)
X, y = torch.rand(1797, 64).double(), torch.randint(10, (1797,))
module = torch.nn.Sequential(torch.nn.Linear(64, 32), torch.nn.Tanh(), torch.nn.Linear(32, 10)).double()
parameters = dict(module.named_parameters())

def loss(output, y):
    return -torch.nn.functional.cross_entropy(output, y, reduction="sum")

if sys.argv[1] == "gradcheck":
    def f(*values):
        return loss(torch.func.functional_call(module, dict(zip(parameters, values)), X), y)

    assert torch.autograd.gradcheck(f, tuple(parameters.values()), fast_mode=True)
else:
    import adbench
    from adbench.comparison import pipeline

    if sys.argv[1] == "untranslated":
        pipeline.translations_of = lambda *_, **__: ({}, "")
    data = {"X": X.numpy(), "y": y.numpy()}
    problem = adbench.LogDensity(data=data, x0=parameters, native={"torch": (module, loss)})
    [row] = adbench.check(problem, "torch").summary.itertuples()
    assert row.verdict == "correct", row.detail
"""


def on_posteriors(bench: Bench) -> None:
    """checking the posteriordb models in warm workers, over the checkout that ADBENCH_BASELINE names"""
    if not (baseline := os.environ.get("ADBENCH_BASELINE")):
        raise SkippedError("ADBENCH_BASELINE is not set")
    folder = shared_file("posteriordb/models.py").parent
    command = [sys.executable, "-c", _POSTERIORS, str(folder), ",".join(bench.backends)]
    now, before = (
        json.loads(subprocess.check_output(command, cwd=root, env={**os.environ, "PYTHONPATH": str(root)}))
        for root in (ROOT, Path(baseline))
    )
    for name, (seconds, own, verdicts) in now.items():
        of = f"{duration(seconds)} / {duration(before[name][0])}; own CPU {own / before[name][1]:.2f}×"
        bench.figure(name, seconds / before[name][0], "×", of=f"{of}; {', '.join(sorted(set(verdicts)))}")
    for column, what in enumerate(("time", "CPU of adbench's own process")):
        ours, theirs = (sum(row[column] for row in each.values()) for each in (now, before))
        bench.figure(
            f"{what}, all ten", ours / theirs, "×", most=1.5, of=f"{duration(ours)} / {duration(theirs)}"
        )


def on_a_network(bench: Bench) -> None:
    """a script that checks a 64-32-10 PyTorch module on 1,797 rows, over one with gradcheck's fast mode"""
    if "torch" not in bench.backends:
        raise SkippedError("it needs torch")
    theirs = run_timed([sys.executable, "-c", _NETWORK, "gradcheck"])[0]
    for way in ("translated", "untranslated"):
        ours = run_timed([sys.executable, "-c", _NETWORK, way])[0]
        bench.figure(
            f"network, {way}", ours / theirs, "×", most=5, of=f"{duration(ours)} / {duration(theirs)}"
        )
