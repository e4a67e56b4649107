import numpy as np
import pytest

import adbench
from adbench.errors import InputError
from adbench.handover.export import export

PROBLEM = adbench.LogDensity(lambda x, data: np.sum(np.tanh(x * data)), np.arange(3.0), dim=3)


@pytest.mark.parametrize("runtime", ["julia", "torch", "jax"])
def test_it_writes_the_translated_code_into_a_new_folder(tmp_path, runtime):
    files = export(PROBLEM, runtime, tmp_path / "a" / "b")
    assert sorted(files) == sorted(path for path in tmp_path.rglob("*") if path.is_file())
    assert any(b"tanh" in file.read_bytes() for file in files)


def test_what_cannot_be_exported_is_refused_and_writes_nothing(tmp_path):
    native = adbench.LogDensity(native={"jax": lambda x, data: x[0]}, dim=1)
    for problem, runtime, words in [
        (PROBLEM, "stan", "julia, torch, jax"),
        (native, "jax", "your own code"),
        (native, "torch", "no NumPy function"),
    ]:
        with pytest.raises(InputError, match=words):
            export(problem, runtime, tmp_path / "out")
    assert not list(tmp_path.iterdir())
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="Cannot write"):
        export(PROBLEM, "jax", tmp_path / "file")
