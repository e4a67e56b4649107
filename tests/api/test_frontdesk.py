import shutil
from pathlib import Path

import pytest
from adbench.api import limits
from adbench.api.frontdesk import FrontDesk

from adbench.errors import InputError

STUCK = "def problem():\n    while True:\n        pass\n"


def test_code_that_crashes_or_runs_away_stops_nothing_else(tmp_path, monkeypatch):
    shutil.copy(Path(__file__).with_name("problems") / "toy.py", tmp_path)
    (tmp_path / "crash.py").write_text("import os\nos.kill(os.getpid(), 9)\n")
    (tmp_path / "stuck.py").write_text(STUCK)
    desk = FrontDesk(str(tmp_path), 1)
    try:
        assert "SIGKILL" in desk.listing()["broken"]["crash.py"]
        with monkeypatch.context() as patch, pytest.raises(InputError, match=r"time budget of 0\.2 s"):
            patch.setattr(limits, "CHECK_SECONDS", 0.2)
            desk.ask("describe_problem", "stuck")
        assert desk.ask("describe_problem", "toy")["dim"] == 2
        shutil.copy(tmp_path / "toy.py", tmp_path / "crash.py")
        assert desk.listing()["broken"] == {}
    finally:
        desk.close()
