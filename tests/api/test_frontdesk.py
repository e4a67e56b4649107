import asyncio
import shutil
from pathlib import Path

import pytest
from adbench.api import limits
from adbench.api.frontdesk import FrontDesk

from adbench.errors import InputError

STUCK = "def problem():\n    while True:\n        pass\n"


def test_code_that_crashes_or_runs_away_stops_nothing_else(tmp_path, monkeypatch):
    shutil.copy(Path(__file__).with_name("problems") / "toy.py", tmp_path)
    (tmp_path / "crash.py").write_text("import os\nos._exit(3)\n")
    (tmp_path / "stuck.py").write_text(STUCK)
    desk = FrontDesk(str(tmp_path), 1)
    try:
        listing = desk.open()
        assert listing["broken"] == {"crash.py": "The process that loaded it exited with status 3."}
        with monkeypatch.context() as patch, pytest.raises(InputError, match=r"took more than 0\.2 s"):
            patch.setattr(limits, "CHECK_SECONDS", 0.2)
            asyncio.run(desk.ask("describe_problem", "stuck"))
        assert asyncio.run(desk.ask("describe_problem", "toy"))["dim"] == 2
        monkeypatch.setattr(limits, "CHECK_BYTES", 1)
        with pytest.raises(InputError, match="GiB"):
            asyncio.run(desk.ask("describe_problem", "stuck"))
    finally:
        desk.close()
