from concurrent.futures import ThreadPoolExecutor

import pytest

from adbench.errors import CancelledError, InputError
from adbench.store import Store, posted
from adbench.store.queue import MAX_INTERRUPTIONS, Job, KeyReusedError, Queue, QueueFullError

PRIVATE = b'{"y": [271828182845]}'


def submit(queue, job_id, key=None, fingerprint="", kind="run"):
    return queue.submit(
        Job(job_id, kind, "toy", "compare", {"problem_id": "toy"}, {"rows": 3}, PRIVATE), key, fingerprint
    )


@pytest.fixture
def queue(store):
    queue = Queue(store, 3)
    with queue.owned():
        yield queue


def test_jobs_run_in_order_and_say_why_they_wait(queue):
    submit(queue, "b")
    submit(queue, "s", kind="sweep")
    submit(queue, "a")
    assert queue.claim() == Job("b", "run", "toy", "compare", {"problem_id": "toy"}, {"rows": 3}, PRIVATE)
    queue.report("b", "Timing")
    assert queue.describe("b", "run")["progress"] == "Timing"
    assert "2 ahead" in queue.describe("a", "run")["progress"]
    assert queue.describe("s", "run") is None
    assert [queue.claim().id, queue.claim().id, queue.claim()] == ["s", "a", None]


def test_the_bound_holds_under_a_rush(queue):
    def attempt(number):
        try:
            return submit(queue, f"job{number}")
        except QueueFullError:
            return None

    with ThreadPoolExecutor(10) as threads:
        accepted = list(filter(None, threads.map(attempt, range(10))))
    assert len(accepted) == queue.counts()["queued"] == 3
    queue.cancel(accepted[0])
    assert attempt(99) == "job99"


def test_one_key_is_one_job(queue):
    with ThreadPoolExecutor(6) as threads:
        assert len(set(threads.map(lambda n: submit(queue, f"job{n}", "key", "same"), range(6)))) == 1
    with pytest.raises(KeyReusedError):
        submit(queue, "other", "key", "different")


def test_saving_finishes_the_job_and_drops_its_data(store, queue, make_result, plain_report):
    submit(queue, "job")
    queue.claim()
    with pytest.raises(InputError, match="status is running"):
        store.load("job")
    store.save(make_result("job"))
    queue.cancel("job")
    queue.fail("job", "too late")
    job = queue.describe("job", "run")
    assert (job["status"], job["error"], job["dim"]) == ("done", None, 1)
    assert [event["message"] for event in queue.events("job", 1)] == ["Started", "Done"]
    assert not holders(store, PRIVATE)


def holders(store, content):
    return [path for path in store.root.rglob("*") if path.is_file() and content in path.read_bytes()]


@pytest.mark.parametrize("end", [Queue.cancel, lambda queue, job: queue.fail(job, "no")])
def test_posted_data_is_in_one_private_file_that_goes_with_the_job(store, queue, end):
    submit(queue, "job")
    queue.claim()
    queue.requeue("job")
    assert [path.stat().st_mode & 0o777 for path in holders(store, PRIVATE)] == [0o600]
    end(queue, "job")
    assert not holders(store, PRIVATE)


def test_posted_data_that_a_kill_left_goes_at_the_next_opening(store, queue, monkeypatch):
    submit(queue, "ended")
    submit(queue, "waiting")
    with monkeypatch.context() as patch:
        patch.setattr(posted, "discard", lambda folder, job_id: None)
        queue.cancel("ended")
    Store(store.root)
    assert [path.name for path in holders(store, PRIVATE)] == [".posted-waiting"]


def test_a_job_whose_data_is_gone_fails_and_never_runs_without_it(store, queue):
    submit(queue, "robbed")
    holders(store, PRIVATE)[0].unlink()
    submit(queue, "next")
    assert queue.claim().id == "next"
    assert "cannot be read" in queue.describe("robbed", "run")["error"]


def test_a_cancelled_job_cannot_finish(store, queue, make_result, plain_report):
    submit(queue, "job")
    queue.claim()
    queue.cancel("job")
    with pytest.raises(CancelledError):
        store.save(make_result("job"))
    queue.requeue("job")
    assert queue.status("job") == "cancelled"
    assert not (store.root / "job").exists()


def test_a_living_server_keeps_its_jobs(store, queue):
    submit(queue, "running")
    submit(queue, "waiting")
    queue.claim()
    other = Queue(store, 3)
    with other.owned():
        assert other.claim() is None
    assert (queue.status("running"), queue.claim().id) == ("running", "waiting")


def test_a_job_that_keeps_killing_the_server_is_given_up(store):
    first = Queue(store, 3)
    with first.owned():
        submit(first, "poison")
        submit(first, "innocent")
    claimed = []
    for _ in range(MAX_INTERRUPTIONS + 1):
        queue = Queue(store, 3)
        with queue.owned():
            claimed.append(queue.claim().id)
    assert claimed == ["poison"] * MAX_INTERRUPTIONS + ["innocent"]
    assert "server died 3 times" in store.runs(status="failed")[0]["error"]
    assert not list(store.root.glob(".server-*"))
