from types import SimpleNamespace

import pytest

from adbench.cli.app import app
from adbench.comparison import pipeline


@pytest.fixture
def adbench(capfd, monkeypatch, tmp_path, pool):
    """Runs a command in this process, in an empty folder, on the session's warm workers."""
    run = pipeline.run
    monkeypatch.setattr(pipeline, "run", lambda *given, **named: run(*given, **named | {"pool": pool}))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")

    def command(line, *more):
        with pytest.raises(SystemExit) as ended:
            app([*line.split(), *more], prog_name="adbench")
        out, err = capfd.readouterr()
        return SimpleNamespace(status=ended.value.code, out=out, err=err)

    return command
