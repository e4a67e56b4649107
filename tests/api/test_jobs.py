import resource
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest


def test_waiting_runs_say_why_and_the_queue_is_bounded(server):
    with server.machine_busy():
        running = server.submit(key="first")
        server.held_up(running)
        queued = [server.submit() for _ in range(4)]
        refused = server.post()
        assert refused.status_code == 429 and int(refused.headers["Retry-After"]) >= 1
        assert server.post(key="first").json() == {"id": running, "status": "running"}
        assert "2 ahead" in server.get(queued[1])["progress"]
        assert server.http.get(f"/runs/{running}/summary.csv").status_code == 409
        assert (
            server.http.get("/health").json().items() >= {"status": "ok", "queued": 4, "running": 1}.items()
        )

        for run_id in [*queued, queued[0]]:
            assert server.http.delete(f"/runs/{run_id}").json()["status"] == "cancelled"
        assert server.post(wait=0.1).status_code == 202
    assert server.ended(running)["status"] == "done"
    assert server.http.delete(f"/runs/{running}").status_code == 409
    assert {server.get(run_id)["status"] for run_id in queued} == {"cancelled"}


def test_an_idempotency_key_gives_one_run(server):
    with ThreadPoolExecutor(6) as clients:
        (run_id,) = set(clients.map(lambda _: server.submit(key="once"), range(6)))
    assert server.run(key="once")["id"] == run_id
    reused = server.post(key="once", seed=1)
    assert reused.status_code == 409 and run_id in reused.json()["detail"]


def test_workers_stay_warm_through_a_cancellation_and_are_replaced_when_killed(server):
    server.run()
    family = {process.pid for process in server.family()}
    with server.machine_busy():
        server.held_up(run_id := server.submit())
        server.http.delete(f"/runs/{run_id}")
    assert server.run()["status"] == "done"
    assert {process.pid for process in server.family()} == family
    assert server.get(run_id)["status"] == "cancelled" and not (server.out / run_id).exists()

    workers = server.runner().children()
    assert workers
    for worker in workers:
        worker.kill()
    assert server.run()["summary"][0]["verdict"] == "correct"


def test_a_problem_that_raises_crashes_or_hangs_costs_only_its_own_run(server, until):
    raised = server.run(sizes={"trouble": 2})
    assert (raised["status"], raised["summary"]) == ("failed", None)
    assert "toy.py:" in raised["error"] and "no luck" in raised["error"]
    assert "SIGSEGV" in server.run(sizes={"trouble": 1})["error"]

    assert server.run(sizes={"trouble": 2})["status"] == "failed"  # so that the next runner is up
    runner = server.runner()
    idle = runner.cpu_times().user
    stuck = server.submit(sizes={"trouble": 3})
    until(lambda: runner.cpu_times().user > idle + 0.2)
    assert server.get(stuck)["status"] == "running"
    assert server.http.delete(f"/runs/{stuck}").json()["status"] == "cancelled"
    assert server.run()["status"] == "done"


@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="limiting a running process needs Linux")
def test_a_disk_that_fills_and_is_freed(server, until):
    kept = server.run()
    processes = [psutil.Process(server.process.pid), server.runner()]
    unlimited = processes[0].rlimit(resource.RLIMIT_FSIZE)
    try:
        with server.machine_busy():
            server.held_up(doomed := server.submit())
            waiting = server.submit()
            for process in processes:
                process.rlimit(resource.RLIMIT_FSIZE, (0, unlimited[1]))
        failed = server.ended(doomed)
        assert failed["status"] == "failed" and "full" in failed["error"]
        until(lambda: server.http.get("/health").json()["status"] == "degraded")
        assert "full" in server.get(waiting)["progress"]
        refused = server.post()
        assert refused.status_code in (503, 507) and "full" in refused.json()["detail"]
        assert server.get(kept["id"]) == kept
    finally:
        for process in processes:
            process.rlimit(resource.RLIMIT_FSIZE, unlimited)
    assert server.ended(waiting)["status"] == "done"
    assert server.get(doomed)["error"] == failed["error"] and not (server.out / doomed).exists()
    assert server.http.get("/health").json()["status"] == "ok"


@pytest.mark.long
def test_two_servers_share_runs_but_not_jobs_and_a_stop_loses_none(start_server):
    first = start_server()
    with first.machine_busy():
        ids = [first.submit() for _ in range(3)]
        first.held_up(ids[0])
        second = start_server()
        assert [second.get(run_id)["status"] for run_id in ids] == ["running", "queued", "queued"]
        second.http.delete(f"/runs/{ids[0]}")
        first.held_up(ids[1])
        assert second.runner() is None
        first.stop()
        assert [second.get(run_id)["status"] for run_id in ids] == ["cancelled", "queued", "queued"]
    assert "Traceback" not in first.log.read_text()
