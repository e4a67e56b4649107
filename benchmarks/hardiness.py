"""The service under oversized requests, load and kills, and data files that are small only while packed."""

import contextlib
import io
import json
import os
import random
import re
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
import zipfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import httpx
import numpy as np
import openpyxl
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from adbench.store import Store, files
from adbench.workers.memory import CAP_VARIABLE
from benchmarks.bench import ADBENCH, ROOT, Bench, run_timed

_CAP_GB = 4
_PATIENCE = 900
_READ = f"""
import resource, sys, time
from adbench.errors import InputError
from adbench.problem.datafiles import binary, read, workbook
resource.setrlimit(resource.RLIMIT_DATA, ({_CAP_GB} * 10**9,) * 2)
start = time.perf_counter()
try:
    read(sys.argv[1])
except InputError as error:
    print(time.perf_counter() - start, str(error).partition(": ")[2])
else:
    sys.exit("It was not refused.")
"""


class _Server:
    """Our own, on loopback, with a store of its own and a cap on each child's memory."""

    def __init__(self, out: str) -> None:
        self.out = Path(out)
        self.start()

    def start(self) -> None:
        command = [*ADBENCH, "serve", "--port", "0", "--out", str(self.out)]
        variables = os.environ | {CAP_VARIABLE: str(_CAP_GB)}
        self.process = psutil.Popen(command, stdout=subprocess.PIPE, text=True, cwd=ROOT, env=variables)
        address = re.search(r"http://\S+", self.process.stdout.readline())
        assert address, "the server did not start"
        self.http = httpx.Client(base_url=address[0], timeout=_PATIENCE, trust_env=False)
        self.http.get("/health")

    def post(self, body: Any) -> httpx.Response:
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        return self.http.post("/benchmark", content=content, headers={"Content-Type": "application/json"})

    def resident_bytes(self) -> int:
        """Of the server and all that it started."""
        total = 0
        for process in [self.process, *self.process.children(recursive=True)]:
            with contextlib.suppress(psutil.Error):
                total += process.memory_info().rss
        return total


@contextlib.contextmanager
def _serving() -> Iterator[_Server]:
    with tempfile.TemporaryDirectory() as out:
        server = _Server(out)
        try:
            yield server
        finally:
            server.process.terminate()
            server.process.wait(60)


def refusals(bench: Bench) -> None:
    """Seconds to refuse what cannot fit, with each process capped at 4 GB"""
    rows = [0.5] * 100_000
    requests = {
        "a Jacobian of 7.2 GB": {"problem_id": "batched-determinant", "sizes": {"batch": 1000, "size": 30}},
        "a Hessian at dim=100000": {
            "problem_id": "loglik",
            "sizes": {"rows": 100, "dim": 100_000},
            "operators": "hessian",
        },
        "100,000 rows through data": {"problem_id": "gaussian-process", "data": {"t": rows, "y": rows}},
    }
    with _serving() as server:
        for name, body in requests.items():
            answer = server.post(body | {"backends": "jax", "timed": False})
            assert answer.status_code == 422, answer.text
            bench.figure(name, answer.elapsed.total_seconds(), " s", most=5, of=answer.json()["detail"][:90])
    with tempfile.TemporaryDirectory() as folder:
        for name, content in _packed_files().items():
            (path := Path(folder, "data")).write_bytes(content)
            seconds, _, said = run_timed([sys.executable, "-c", _READ, path], timeout=60)[1].partition(" ")
            assert "memory" not in said, said
            bench.figure(f"{name}, {len(content) / 1000:.1f} kB", float(seconds), " s", most=5, of=said[:90])


def _packed_files() -> dict[str, bytes]:
    parquet, far = io.BytesIO(), io.BytesIO()
    texts = pa.DictionaryArray.from_arrays(np.zeros(100_000, "int32"), pa.array(["a" * 100_000]))
    pq.write_table(pa.table({"note": texts}), parquet, store_schema=False, compression="zstd")
    with zipfile.ZipFile(_workbook([["y"], [1], [2]])) as source, zipfile.ZipFile(far, "w") as target:
        for name in source.namelist():
            content = source.read(name).replace(b'<row r="3"', b'<row r="2000000000"')
            target.writestr(name, content, zipfile.ZIP_DEFLATED)
    return {
        "Parquet with 10 GB of text": parquet.getvalue(),
        "xlsx with columns A and XFD": _workbook([{"A": 1, "XFD": 2}] * 10_000).getvalue(),
        "xlsx with a very far row": far.getvalue(),
    }


def _workbook(rows: list[Any]) -> io.BytesIO:
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(file)
    return file


def large_bodies(bench: Bench) -> None:
    """The slowest /health while large bodies arrive, and the memory that they take"""
    unknown = json.dumps({f"k{number}": 0 for number in range(1_000_000)}, separators=(",", ":")).encode()
    X = np.random.default_rng(0).normal(size=(66_000, 10))
    data = {"X": X.tolist(), "y": (X[:, 0] > 0).tolist()}
    valid = json.dumps({"problem_id": "loglik", "backends": "jax", "timed": False, "data": data}).encode()
    cases = {"unknown keys": ([unknown], 422), "valid": ([valid] * (3 if bench.quick else 20), 202)}
    with _serving() as server:
        for name, (bodies, status) in cases.items():
            before = server.resident_bytes()
            with _watching(server) as seen, ThreadPoolExecutor(len(bodies)) as clients:
                answers = list(clients.map(server.post, bodies))
            assert {answer.status_code for answer in answers} == {status}, answers[0].text
            took = max(answer.elapsed.total_seconds() for answer in answers)
            waits, sizes = zip(*seen)
            about = f"{len(waits)} asked in {took:.1f} s; memory rose by {(max(sizes) - before) / 1e6:.0f} MB"
            title = f"{len(bodies)} × {len(bodies[0]) / 1e6:.0f} MB, {name}"
            bench.figure(title, max(waits), " s", most=1, of=about)
        for run in server.http.get("/runs").json()["runs"]:
            server.http.delete(f"/runs/{run['id']}")
        bench.figure(
            "files that still hold posted data", _holders(server.out, valid[-99_999:][:60]), "", most=0
        )


@contextlib.contextmanager
def _watching(server: _Server) -> Iterator[list[tuple[float, int]]]:
    """Gathers the seconds that each /health takes, with the memory in use then."""
    seen, ended = [], threading.Event()

    def watch() -> None:
        while not ended.wait(0.05):
            seconds = server.http.get("/health").raise_for_status().elapsed.total_seconds()
            seen.append((seconds, server.resident_bytes()))

    with ThreadPoolExecutor(1) as thread:
        watcher = thread.submit(watch)
        try:
            yield seen
        finally:
            ended.set()
        watcher.result()


def _holders(folder: Path, text: bytes) -> int:
    return sum(text in path.read_bytes() for path in folder.rglob("*") if path.is_file())


def load(bench: Bench) -> None:
    """Many clients at once ask for checks of loglik"""
    count = 6 if bench.quick else 200
    with _serving() as server:
        with _watching(server) as seen, ThreadPoolExecutor(20) as clients:
            answers = list(clients.map(server.post, (_request(bench, seed, False) for seed in range(count))))
        statuses = Counter(answer.status_code for answer in answers)
        bench.figure(
            "answers but 202 and 429", count - statuses[202] - statuses[429], "", most=0, of=str(statuses)
        )
        bench.figure("slowest /health", max(seconds for seconds, _ in seen), " s", most=1)
        _require_whole(
            bench, server, [answer.json()["id"] for answer in answers if answer.status_code == 202]
        )


def kills(bench: Bench) -> None:
    """The server is killed at random moments of timed runs of loglik, and started again"""
    moments, ids, survivors = random.Random(0), [], 0
    with _serving() as server:
        for seed in range(1 if bench.quick else 8):
            ids.append(server.post(_request(bench, seed, True)).raise_for_status().json()["id"])
            # The moment is counted from the first step of the run, once its process has started.
            server.http.get(f"/runs/{ids[-1]}/events?after=2&wait={_PATIENCE - 10}")
            time.sleep(moments.uniform(0, 20))
            family = server.process.children(recursive=True)
            server.process.kill()
            server.process.wait()
            survivors += sum(map(_is_at_work, psutil.wait_procs(family, 5)[1]))
            server.start()
            server.http.get(f"/runs/{ids[-1]}?wait={_PATIENCE - 10}")
        hit = sum("server died" in message for run_id in ids for message in _messages(server, run_id))
        about = f"{len(ids)} kills, {hit} during a run"
        bench.figure("processes that outlived their server", survivors, "", most=0, of=about)
        _require_whole(bench, server, ids)


def _is_at_work(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def _messages(server: _Server, run_id: str) -> list[str]:
    return [event["message"] for event in server.http.get(f"/runs/{run_id}/events").json()["events"]]


def _request(bench: Bench, seed: int, timed: bool) -> dict[str, Any]:
    X = np.random.default_rng(seed).normal(size=(50, 3))
    data = {"X": X.tolist(), "y": (X[:, 0] > X[:, 1]).tolist()}
    return {
        "problem_id": "loglik",
        "sizes": {"dim": 3},
        "data": data,
        "backends": bench.backends,
        "timed": timed,
    }


def _require_whole(bench: Bench, server: _Server, ids: list[str]) -> None:
    def is_whole(run_id: str) -> bool:
        run = server.http.get(f"/runs/{run_id}?wait={_PATIENCE - 10}").json()
        if run["status"] != "done" or {row["verdict"] for row in run["summary"]} != {"correct"}:
            return False
        result, folder = Store(server.out, create=False).load(run_id), server.out / run_id
        tables = [name for name in files.NAMES if name.endswith(".csv")]
        return all((folder / name).read_bytes() == files.content(result, name) for name in tables)

    lost = sum(not is_whole(run_id) for run_id in ids)
    bench.figure("accepted runs not stored whole and correct", lost, "", most=0, of=f"of {len(ids)}")
    bench.figure("files of posted data left", len(list(server.out.glob(".posted-*"))), "", most=0)
    with contextlib.closing(sqlite3.connect(server.out / "adbench.sqlite")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
