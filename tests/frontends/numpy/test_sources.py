"""Functions that were defined under a notebook's magics, in a real IPython."""

import json
import subprocess
import sys

import pytest

BRANCH = "def f(x, data):\n    if x[0] > 0:\n        return {} * x[0]\n    return -x[0]\n"
CELLS = {
    "timed": "%%time\n" + BRANCH.format(2),
    "edited and run again": "%%time\n" + BRANCH.format(3),
    "with other statements": "%%time\nimport numpy as np\n%pwd\n" + BRANCH.format("np.sqrt(16)") + "f",
    "stacked magics": "%%capture\n%%time\n" + BRANCH.format(5),
    "one line": "%time f = lambda x, data: 6 * x[0] if x[0] > 0 else -x[0]",
    "the first, kept": "f = first",
    "refused": "%%time\ndef f(x, data):\n    return x[: int(x[0])].sum()  # here",
    "without source": f"exec({BRANCH.format(7)!r})",
}
SCRIPT = """
import json, sys
import numpy as np
from IPython.core.interactiveshell import InteractiveShell
import adbench
from adbench.frontends.registry import translate
from adbench.program.interpreter import evaluate

shell, found = InteractiveShell.instance(), {}
for name, cell in json.loads(sys.argv[1]).items():
    shell.run_cell(cell).raise_error()
    shell.user_ns.setdefault("first", shell.user_ns["f"])
    try:
        program = translate(adbench.LogDensity(shell.user_ns["f"], dim=1)).program
        found[name] = [float(evaluate(program, np.array([x]))) for x in (1.0, -1.0)]
    except adbench.errors.InputError as error:
        found[name] = str(error)
print(json.dumps(found))
"""


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("IPYTHONDIR", str(tmp_path_factory.mktemp("ipython")))
        output = subprocess.check_output([sys.executable, "-c", SCRIPT, json.dumps(CELLS)], text=True)
    return json.loads(output.splitlines()[-1])


@pytest.mark.parametrize(("name", "slope"), list(zip(CELLS, [2, 3, 4, 5, 6, 2])))
def test_a_branch_translates(found, name, slope):
    assert found[name] == [slope, 1]


def test_a_refusal_quotes_the_cells_line(found):
    assert found["refused"].endswith("# here")


def test_a_source_that_cannot_be_had_is_said_to_be_missing(found):
    assert "source" in found["without source"] and "a if test else b" not in found["without source"]
