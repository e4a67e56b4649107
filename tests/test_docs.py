"""Run the manual. Its `sh` and `python` blocks run in order, page by page, in a folder of their own."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(sh|python|julia|csv|json)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def name_of(page):
    return str(page.relative_to(ROOT))


def case_of(page):
    slow = page.parent.name == "examples" or page.stem in ("data", "native", "problems", "solvers", "sweeps")
    return pytest.param(page, id=name_of(page), marks=[pytest.mark.long] * slow)


@pytest.mark.parametrize(
    "page", [case_of(page) for page in PAGES if re.search("^```(sh|python)$", page.read_text(), re.M)]
)
def test_the_documented_commands_run(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    commands, script = [], ""
    for language, text in BLOCK.findall(page.read_text()):
        if file := re.match(r"# file: (\S+)\n", text):
            (tmp_path / file[1]).write_text(text if language in ("python", "julia") else text[file.end() :])
        elif language == "sh":
            commands.append(["bash", "-e", "-c", text])
        elif language == "python":
            script += text
    if script:
        (tmp_path / "page.py").write_text(script)
        commands.append([sys.executable, "page.py"])
    for command in commands:
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, f"{command[-1]}\n{done.stdout}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_named_source_files_exist(page):
    named = re.findall(r"`((?:adbench|api|benchmarks|examples|tests)/[\w./-]*)`", page.read_text())
    assert [path for path in named if not (ROOT / path).exists()] == []
