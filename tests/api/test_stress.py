import random
import sqlite3
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from adbench.store import Store, files


def assert_whole(server, ids):
    """Every run has ended, and those that are done have each file exactly as the database has it."""
    runs = [server.ended(run_id) for run_id in ids]
    store = Store(server.out, create=False)
    for run in runs:
        if run["status"] == "done":
            result = store.load(run["id"])
            assert list(result.summary["verdict"]) == ["correct"]
            for name in files.NAMES:
                written = (server.out / run["id"] / name).read_bytes()
                if name == "report.html":
                    assert written.rstrip().endswith(b"</html>")
                else:
                    assert written == files.content(result, name)
        else:
            assert run["status"] == "failed" and "server died" in run["error"]
    with closing(sqlite3.connect(store.database.path)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    return Counter(run["status"] for run in runs)


def test_many_clients_at_once(server, start_server, full):
    server, requests = (start_server(), 200) if full else (server, 40)

    def client(number):
        response = server.post(seed=number)
        reads = [server.http.get(path) for path in ("/runs", response.headers.get("Location", "/health"))]
        assert [read.status_code for read in reads] == [200, 200]
        return response

    with ThreadPoolExecutor(20) as clients:
        responses = list(clients.map(client, range(requests)))
    answers = Counter(response.status_code for response in responses)
    ids = {response.json()["id"] for response in responses if response.status_code == 202}
    assert answers.keys() <= {202, 429} and len(ids) == answers[202] >= 4
    assert assert_whole(server, ids) == {"done": len(ids)}
    print(f"{requests} requests from 20 clients: {dict(answers)}, and all {len(ids)} accepted runs are done")


@pytest.mark.long
def test_kills_lose_nothing(start_server, until, full):
    server, moments, ids = start_server(), random.Random(0), []
    kills = 10 if full else 1
    for _ in range(kills):
        batch = [server.submit(seed=seed, timed=full, data={"y": [seed]}) for seed in range(4 if full else 2)]
        ids += batch
        until(lambda: server.runner() and server.runner().children())
        time.sleep(moments.uniform(0, 4 if full else 0.1))
        server.stop(kill=True)
        server.start()
    outcomes = assert_whole(server, ids)
    listed = server.http.get("/runs?limit=1000").json()["runs"]
    assert [run["id"] for run in listed] == ids[::-1]
    done = {run["id"] for run in listed if run["status"] == "done"}
    assert {path.name for path in server.out.iterdir() if path.is_dir()} == done
    events = [
        event["message"]
        for run_id in ids
        for event in server.http.get(f"/runs/{run_id}/events").json()["events"]
    ]
    interrupted = sum("server died" in message for message in events)
    assert interrupted >= 1
    print(f"{kills} kills, {interrupted} of them during a run: {len(ids)} accepted, {dict(outcomes)}")
