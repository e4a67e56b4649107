"""format-N.sql is a database as a release wrote it. Never edit it: add a file for each new format."""

import json
import math
import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from adbench.errors import InputError
from adbench.store import Store, schema
from adbench.store.queue import Queue
from adbench.tables.columns import COLUMNS


def execute(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)


def layout(path):
    with closing(sqlite3.connect(path)) as connection:
        names = connection.execute("SELECT name, type FROM sqlite_master").fetchall()
        tables = {name: schema.stored_columns(connection, name) for name, _ in names}
        return schema.stored_format(connection), set(names), tables


@pytest.fixture
def old(tmp_path):
    execute(tmp_path / "adbench.sqlite", f"PRAGMA journal_mode = WAL; {dump(1)}")
    return tmp_path


def dump(number):
    return Path(__file__).with_name(f"format-{number}.sql").read_text("utf-8")


@pytest.mark.parametrize("create", [False, True])
def test_a_format_1_run_is_read(old, create):
    store = Store(old, create=create)
    result = store.load("latest")
    assert [(run["id"], run["status"]) for run in store.runs()] == [("waiting", "queued"), ("stored", "done")]
    assert result.answer == "jax is the only correct backend."
    assert list(result.summary["verdict"]) == ["correct", "wrong", "unavailable"]
    assert list(result.summary["isolated"]) == [False, True, False]
    assert result.summary["seconds"][0] == 2e-5 and math.isnan(result.summary["seconds"][2])
    assert [repr(number) for number in result.checks["result"][:4]] == ["nan", "inf", "-inf", "-0.0"]
    assert result.summary[["relative", "allocated_bytes", "error_over_tolerance"]].isna().all(axis=None)
    assert result.environment["versions"] == {"jax": "0.10.2"}
    assert result.excerpts == {"model.py:3": "return x[0]"}


def test_a_format_1_job_is_taken_up(old):
    queue = Queue(Store(old), 1)
    with queue.owned():
        job = queue.claim()
    assert (job.id, job.request["problem_id"], json.loads(job.posted)) == (
        "waiting",
        "toy",
        {"data": {"y": [1, 2]}},
    )


def test_reading_format_1_changes_nothing(old):
    before = (old / "adbench.sqlite").read_bytes()
    assert Store(old, create=False).runs()[0]["sizes"] == {}
    assert (old / "adbench.sqlite").read_bytes() == before


def test_the_upgrade_ends_the_log_keeps_sizes_and_leaves_no_posted_data_in_the_database(old):
    path = old / "adbench.sqlite"
    execute(
        path,
        """PRAGMA secure_delete = OFF;
        INSERT INTO documents VALUES (1, 'data', replace(hex(zeroblob(9999)), '00', 'private'));
        DELETE FROM documents WHERE run = 1 AND name = 'data';
        UPDATE documents SET json = json_set(json, '$.sizes', json('{"rows": 7}')) WHERE name = 'run';""",
    )
    assert b"private" in path.read_bytes()
    assert [run["sizes"] for run in Store(old).runs()] == [{}, {"rows": 7}]
    assert b"private" not in path.read_bytes() and b'"y": [1, 2]' not in path.read_bytes()
    assert (old / ".posted-waiting").stat().st_mode & 0o777 == 0o600
    with closing(sqlite3.connect(path)) as connection:
        assert connection.execute("PRAGMA journal_mode").fetchone() == ("delete",)


def test_several_may_upgrade_at_once(old):
    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(lambda _: len(Store(old).runs()), range(6))) == [2] * 6


def test_a_format_2_run_is_read_and_its_job_taken_up(tmp_path):
    execute(tmp_path / "adbench.sqlite", dump(2))
    (tmp_path / ".posted-waiting").write_bytes(b'{"x0": [1]}')
    store = Store(tmp_path)
    assert [run["sizes"] for run in store.runs()] == [{"rows": 9}, {"rows": 7}]
    assert store.load("stored").summary.loc[0, ["relative", "allocated_bytes"]].tolist() == [1.0, 4096.0]
    queue = Queue(store, 1)
    with queue.owned():
        assert queue.claim().posted == b'{"x0": [1]}'
    assert layout(store.database.path) == layout(Store(tmp_path / "new").database.path)


def test_an_upgraded_database_has_the_layout_of_a_new_one(old):
    assert layout(Store(old).database.path) == layout(Store(old / "new").database.path)


def test_a_later_format_upgrades_once_and_keeps_the_runs(old, monkeypatch):
    monkeypatch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, ("ALTER TABLE runs ADD COLUMN tag TEXT",)])
    Store(old)
    assert "tag" in layout(old / "adbench.sqlite")[2]["runs"]
    assert Store(old).load("stored").run["problem"] == "toy"


def test_a_failed_upgrade_changes_nothing(old, monkeypatch):
    before = layout(old / "adbench.sqlite")
    step = ("DROP TABLE checks", "DROP TABLE absent")
    monkeypatch.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, step])
    with pytest.raises(InputError):
        Store(old)
    assert layout(old / "adbench.sqlite") == before


def test_a_new_column_is_blank_in_earlier_runs(old, monkeypatch, make_result, plain_report):
    result = make_result("later")
    result.timings["warm"] = "yes"
    monkeypatch.setitem(COLUMNS, "timings", COLUMNS["timings"] | {"warm": str})
    assert list(Store(old, create=False).table("stored", "timings")["warm"]) == [""]
    Store(old).save(result)
    assert list(Store(old).table("later", "timings")["warm"]) == ["yes"]


@pytest.mark.parametrize("create", [False, True])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("PRAGMA user_version = 99", r"newer adbench \(format 99.*Upgrade adbench"),
        ("PRAGMA application_id = 0", "another program's database"),
        (None, "damaged or is not a database"),
    ],
)
def test_a_database_that_is_not_understood_is_refused_and_left_alone(old, create, change, message):
    path = old / "adbench.sqlite"
    if change:
        execute(path, change)
    else:
        path.write_text("my notes\n" * 100)
    before = path.read_bytes()
    with pytest.raises(InputError, match=message):
        Store(old, create=create)
    assert path.read_bytes() == before


def test_the_manual_has_every_column_and_its_query_runs(old):
    manual = (Path(__file__).parents[2] / "docs" / "tables.md").read_text("utf-8")
    for table, columns in COLUMNS.items():
        section = manual.partition(f"\n## {table}\n")[2].partition("\n## ")[0]
        first_cells = " ".join(re.findall(r"^\| (`.*?) \|", section, re.MULTILINE))
        assert set(re.findall(r"`(\w+)`", first_cells)) == set(columns)
    query = manual.partition("```sql")[2].partition("```")[0].replace("loglik", "toy")
    with closing(sqlite3.connect(old / "adbench.sqlite")) as connection:
        assert connection.execute(query).fetchall() == [("stored", "jax", 2e-5)]
