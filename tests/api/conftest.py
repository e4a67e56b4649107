"""Real servers on loopback. With ADBENCH_FULL=1 the stress tests run at full size, and print their counts."""

import fcntl
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import pytest

from adbench.workers.machine import LOCK_VARIABLE

PROBLEMS = Path(__file__).with_name("problems")
PATIENCE = 120


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return found


class Server:
    """`toy` on the row `gradient` needs no AD library, so it is the cheapest real run."""

    TOY = {"problem_id": "toy", "backends": "gradient", "timed": False}

    def __init__(self, folder, **options):
        self.out, self.lock, self.log = folder / "out", folder / "lock", folder / f"{id(self)}.log"
        self.problems = shutil.copytree(PROBLEMS, folder / "problems", dirs_exist_ok=True)
        self.options = {"port": 0, "out": str(self.out), "problems": str(self.problems), **options}
        self.start()

    def start(self):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-c", f"from adbench.api.server import serve; serve(**{self.options!r})"],
                env={**os.environ, LOCK_VARIABLE: str(self.lock)},
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        with self.process.stdout as output:
            address = re.search(r"http://127\.0\.0\.1:(\d+)", output.readline())
        assert address, self.log.read_text()
        self.url, self.options["port"] = address[0], int(address[1])
        token = self.options.get("token")
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=PATIENCE + 10, trust_env=False)
        self.http.get("/health")

    def stop(self, kill=False):
        """End the server, and see that nothing that it started outlives it."""
        self.http.close()
        if self.process.poll() is None:
            family = self.family()
            self.process.kill() if kill else self.process.terminate()
            assert self.process.wait(PATIENCE) == (-9 if kill else 0)
            until(lambda: not any(map(is_alive, family)))

    def family(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def runner(self):
        for child in psutil.Process(self.process.pid).children():
            if is_alive(child) and "adbench.api.runner" in child.cmdline():
                return child
        return None

    def post(self, wait=0, key=None, **fields):
        headers = {"Idempotency-Key": key} if key else {}
        return self.http.post("/benchmark", params={"wait": wait}, json=self.TOY | fields, headers=headers)

    def submit(self, **fields):
        response = self.post(**fields)
        assert response.status_code == 202, response.text
        return response.json()["id"]

    def run(self, **fields):
        response = self.post(PATIENCE, **fields)
        assert response.status_code == 200, response.text
        return response.json()

    def get(self, run_id):
        return self.http.get(f"/runs/{run_id}").json()

    def ended(self, run_id):
        return self.http.get(f"/runs/{run_id}", params={"wait": PATIENCE}).json()

    def held_up(self, run_id):
        until(lambda: "another adbench run" in (self.get(run_id)["progress"] or ""))

    @contextmanager
    def machine_busy(self):
        """Hold the lock that a CLI run holds while it is timed."""
        with self.lock.open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.fixture(name="until", scope="session")
def until_fixture():
    return until


@pytest.fixture(scope="session")
def full():
    return os.environ.get("ADBENCH_FULL") == "1"


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    server = Server(tmp_path_factory.mktemp("service"), queue_limit=4)
    yield server
    server.stop()


@pytest.fixture
def server(shared_server):
    yield shared_server
    for kind in ("runs", "sweeps"):
        for status in ("queued", "running"):
            for job in shared_server.http.get(f"/{kind}", params={"status": status}).json()[kind]:
                shared_server.http.delete(f"/{kind}/{job['id']}")


@pytest.fixture
def start_server(tmp_path):
    started = []

    def start(**options):
        started.append(Server(tmp_path, **options))
        return started[-1]

    yield start
    for server in started:
        server.stop()
