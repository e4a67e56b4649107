"""The service, on a real server of our own on loopback."""

import contextlib
import json
import re
import sqlite3
import statistics
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from typing import Any

import adbench
from adbench.store import Store
from adbench.tables.formatting import duration
from benchmarks.bench import ADBENCH, ROOT, Bench, builtin

_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@contextlib.contextmanager
def serving(out: str) -> Iterator[str]:
    command = [*ADBENCH, "serve", "--port", "0", "--out", out]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=ROOT) as server:
        try:
            assert server.stdout
            address = re.search(r"http://\S+", server.stdout.readline())
            assert address, "the server did not start"
            yield address[0]
        finally:
            server.terminate()


def request(url: str, body: Any = None) -> tuple[float, Any]:
    """The seconds that one request takes, and its answer."""
    data = None if body is None else json.dumps(body).encode()
    start = time.perf_counter()
    with _OPENER.open(urllib.request.Request(url, data, {"Content-Type": "application/json"})) as response:
        answer = response.read()
    return time.perf_counter() - start, json.loads(answer)


def listing(bench: Bench) -> None:
    """GET /runs with 10,000 listed runs over 1,000, in alternating requests"""
    problem = builtin("loglik", rows=10, dim=2)
    result = adbench.check(problem, bench.backends[-1], points=[problem.x0], pool=bench.pool)
    with contextlib.ExitStack() as stack:
        addresses = []
        for count in (10_000, 1_000):
            store = Store(stack.enter_context(tempfile.TemporaryDirectory()))
            store.save(result)
            _repeat_the_run(store, count)
            addresses.append(stack.enter_context(serving(str(store.root))))
        for path in ("/runs", "/runs?problem=loglik&status=done", "/runs?status=failed"):
            rounds = [
                [request(address + path)[0] for address in addresses]
                for _ in range(20 if bench.quick else 100)
            ]
            many, few = map(statistics.median, zip(*rounds))
            bench.figure(f"GET {path}", many / few, "×", most=2, of=f"{duration(many)} / {duration(few)}")


def _repeat_the_run(store: Store, count: int) -> None:
    """Copy its row in the table that /runs reads. Saving each run in full would draw 10,000 reports."""
    with contextlib.closing(sqlite3.connect(store.database.path)) as database, database:
        names = [
            row[1] for row in database.execute("PRAGMA table_info(runs)") if row[1] not in ("number", "id")
        ]
        columns = ", ".join(names)
        query = f"INSERT INTO runs (id, {columns}) SELECT ?, {columns} FROM runs ORDER BY number LIMIT 1"
        database.executemany(query, [(f"copy-{number}",) for number in range(1, count)])
    assert len(store.runs()) == count
