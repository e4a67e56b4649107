import pytest

from adbench.errors import InputError, UserCodeError
from adbench.loading import load_problem
from adbench.problems import Size, catalog, origins

PRELUDE = "import adbench\ndef f(x, data):\n    return x @ x\n"
READY = PRELUDE + "problem = adbench.LogDensity(f, x0=[1, 2])\n"
FACTORY = f'''{PRELUDE}
LIMITS = {{"dim": (2, 9)}}
def problem(dim=3, rows=5, scale=0.5):
    """A bowl.

    More words."""
    return adbench.LogDensity(f, 1 / (dim - 7), dim=dim)
'''


def folder_with(folder, **files):
    for name, source in files.items():
        (folder / f"{name}.py").write_text(source)
    return catalog(folder)


def test_ids_come_from_file_and_variable_names(tmp_path):
    found = folder_with(
        tmp_path,
        one=PRELUDE + "bowl = adbench.LogDensity(f, dim=1)",
        two=READY + "wide = adbench.LogDensity(f, dim=5)",
        _helper="raise SystemExit",
    )
    assert {id: found[id].build().dim for id in list(found)[-3:]} == {"one": 1, "two": 2, "two.wide": 5}
    assert found.broken == {}


def test_a_factory_has_sizes_limits_and_a_description(tmp_path):
    entry = folder_with(tmp_path, bowl=FACTORY)["bowl"]
    assert (entry.description, entry.sizes) == ("A bowl.", {"dim": Size(3, 2, 9), "rows": Size(5, 1, 500)})
    assert entry.build(dim=4).dim == 4
    with pytest.raises(InputError, match="from 2 to 9"):
        entry.build(dim=10)
    with pytest.raises(UserCodeError, match=r"bowl.py:10: ZeroDivisionError"):
        entry.build(dim=7)


def test_broken_files_are_explained_and_do_not_stop_the_rest(tmp_path):
    (tmp_path / "binary.py").write_bytes(b"\0\xff\xfe")
    broken = {
        "exits": ("import sys\nsys.exit(3)", "exits.py:2: it calls sys.exit(3)"),
        "syntax": ("def f(:", "syntax.py:1: SyntaxError"),
        "imports": ("import no_such_package", "imports.py:1: ModuleNotFoundError"),
        "base": ("raise BaseException('odd')", "base.py:1: BaseException: odd"),
        "empty": ("", "defines no problem"),
        "needs": ("def problem(n): ...", "default for: n"),
        "limits": (FACTORY.replace("(2, 9)", "9"), "LIMITS['dim']"),
        "loglik": (READY, "'loglik' is taken"),
    }
    found = folder_with(tmp_path, sound=READY, **{name: source for name, (source, _) in broken.items()})
    assert found["sound"].build()([1, 2]) == 5
    assert found["loglik"].build().dim == 10
    assert "UTF-8" in found.broken["binary.py"]
    for name, (_, reason) in broken.items():
        assert reason in found.broken[f"{name}.py"]
    with pytest.raises(InputError, match="could not be loaded"):
        found.require("exits")


def test_entry_points_add_ids(tmp_path, monkeypatch):
    (tmp_path / "lab_models.py").write_text(FACTORY)
    record = tmp_path / "lab_models-1.0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Name: lab-models\nVersion: 1.0\n")
    (record / "entry_points.txt").write_text(
        "[adbench.problems]\nbowl = lab_models:problem\nwhole = lab_models\ngone = lab_models:absent\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    found = catalog()
    assert load_problem("bowl", dim=4).dim == 4
    assert found["whole"].sizes == found["bowl"].sizes
    assert list(found.broken) == ["gone"]


def test_a_missing_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="not a folder"):
        catalog(tmp_path / "absent")


def test_one_id_runs_only_its_own_file(tmp_path):
    (tmp_path / "so.py").write_text("raise KeyboardInterrupt")
    (tmp_path / "sound.py").write_text(READY)
    assert "sound" in catalog(tmp_path, only="sound")
    assert origins(tmp_path) == ["so.py", "sound.py"]


def test_a_problem_knows_the_sizes_that_it_was_built_with(tmp_path):
    path = tmp_path / "sized.py"
    path.write_text(
        "import adbench\ndef problem(rows=5, dim=2, link='logit'): return adbench.LogDensity(min, dim=dim)"
    )
    built = catalog(tmp_path)["sized"].build(rows=7)
    assert built.sizes == {"rows": 7, "dim": 2} and built.with_data([1]).sizes == {}
    assert load_problem(str(path), sizes={"link": "probit"}).sizes == {"rows": 5, "dim": 2, "link": "probit"}
    assert load_problem("loglik", sizes={"rows": 9}).sizes == {"rows": 9, "dim": 10}
