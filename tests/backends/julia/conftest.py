import os
import subprocess

import pytest

from adbench.backends.julia.runtime import RUNTIME


@pytest.fixture(params=RUNTIME.backends)
def julia_backend(request, require):
    require(request.param)
    return request.param


@pytest.fixture(scope="session")
def run_julia(require):
    """Run a script in plain Julia, in the workers' project. `package=False` leaves ADBench out of reach."""
    require("forwarddiff")

    def run(script, *, package, backend="forwarddiff"):
        variables = RUNTIME.environment(backend, 1, lambda message: None)
        command = [variables["PYTHON_JULIACALL_EXE"], f"--project={variables['PYTHON_JULIACALL_PROJECT']}"]
        command += ["--startup-file=no", str(script)]
        environment = {**os.environ, **variables} if package else None
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run
