PRAGMA application_id = 1094992462;
PRAGMA user_version = 2;
CREATE TABLE checks (
        run INTEGER NOT NULL REFERENCES runs,
        position INTEGER NOT NULL, "backend" TEXT, "operator" TEXT, "point" TEXT, "component" TEXT, "result", "reference", "error", "tolerance", "verdict" TEXT, "cause" TEXT,
        PRIMARY KEY (run, position)
    ) WITHOUT ROWID;
INSERT INTO "checks" VALUES(1,0,'jax','gradient','x0','x[0]',NULL,NULL,NULL,NULL,'correct','');
INSERT INTO "checks" VALUES(1,1,'jax','gradient','x0','x[1]',9e999,NULL,NULL,NULL,'correct','');
INSERT INTO "checks" VALUES(1,2,'jax','gradient','x0','x[2]',-9e999,NULL,NULL,NULL,'correct','');
INSERT INTO "checks" VALUES(1,3,'jax','gradient','x0','x[3]',0.0,NULL,NULL,NULL,'correct','');
INSERT INTO "checks" VALUES(1,4,'jax','gradient','x0','x[4]',4.94065645841247e-324,NULL,NULL,NULL,'correct','');
INSERT INTO "checks" VALUES(1,5,'jax','gradient','x0','x[5]',3.00000000000000044408e-01,NULL,NULL,NULL,'correct','');
INSERT INTO "checks" VALUES(1,6,'jax','gradient','x0','x[6]',1.79769313486231562234e+308,NULL,NULL,NULL,'correct','');
INSERT INTO "checks" VALUES(1,7,'jax','gradient','x0','x[7]',3.0,NULL,NULL,NULL,'correct','');
CREATE TABLE differences (
        run INTEGER NOT NULL REFERENCES runs,
        position INTEGER NOT NULL, "operator" TEXT, "point" TEXT, "backend" TEXT, "other_backend" TEXT, "max_error",
        PRIMARY KEY (run, position)
    ) WITHOUT ROWID;
CREATE TABLE documents (
        run INTEGER NOT NULL REFERENCES runs,
        name TEXT NOT NULL,
        json TEXT NOT NULL,
        PRIMARY KEY (run, name)
    );
INSERT INTO "documents" VALUES(1,'run','{"id": "stored", "created": "2026-01-05T09:30:00+00:00", "problem": "toy", "dim": 1, "command": "compare", "settings": {"backends": "all", "calls": null}, "named": [], "notes": ["\u03c3 was ''); DROP TABLE runs; --"], "answer": "jax is the only correct backend.", "source_hash": "ab", "data_hash": "cd", "elapsed_seconds": 1.5, "sizes": {"rows": 7}}');
INSERT INTO "documents" VALUES(1,'environment','{"versions": {"jax": "0.10.2"}, "machine": {"cpu": "any"}, "seed": 0, "threads": 1}');
INSERT INTO "documents" VALUES(1,'code','{"jax": "def toy(x, data):\n    return x[0]\n"}');
INSERT INTO "documents" VALUES(1,'excerpts','{"model.py:3": "return x[0]"}');
INSERT INTO "documents" VALUES(2,'request','{"problem_id": "toy", "sizes": {"rows": 9}, "timed": true}');
CREATE TABLE events (
        run INTEGER NOT NULL REFERENCES runs,
        number INTEGER NOT NULL,
        time TEXT NOT NULL,
        message TEXT NOT NULL,
        PRIMARY KEY (run, number)
    ) WITHOUT ROWID;
INSERT INTO "events" VALUES(2,1,'2026-12-30T05:11:16+00:00','Queued');
CREATE TABLE jobs (
        run INTEGER PRIMARY KEY REFERENCES runs,
        owner TEXT NOT NULL,
        interruptions INTEGER NOT NULL DEFAULT 0,
        idempotency_key TEXT UNIQUE,
        fingerprint TEXT NOT NULL
    , posted INTEGER NOT NULL DEFAULT 0);
INSERT INTO "jobs" VALUES(2,'da41cfdfe66682eb',0,'key','0f',1);
CREATE TABLE points (
        run INTEGER NOT NULL REFERENCES runs,
        position INTEGER NOT NULL, "point" TEXT, "kind" TEXT, "status" TEXT, "component" TEXT, "value",
        PRIMARY KEY (run, position)
    ) WITHOUT ROWID;
INSERT INTO "points" VALUES(1,0,'x0','x0','checked','x[0]',1.0);
CREATE TABLE runs (
        number INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        kind TEXT NOT NULL,
        status TEXT NOT NULL,
        problem TEXT NOT NULL,
        command TEXT NOT NULL,
        created TEXT NOT NULL,
        finished TEXT,
        dim INTEGER,
        answer TEXT,
        error TEXT
    , sizes TEXT);
INSERT INTO "runs" VALUES(1,'stored','run','done','toy','compare','2026-01-05T09:30:00+00:00','2026-12-30T05:11:16+00:00',1,'jax is the only correct backend.',NULL,'{"rows": 7}');
INSERT INTO "runs" VALUES(2,'waiting','run','queued','toy','compare','2026-12-30T05:11:16+00:00',NULL,NULL,NULL,NULL,'{"rows": 9}');
CREATE TABLE summary (
        run INTEGER NOT NULL REFERENCES runs,
        position INTEGER NOT NULL, "problem" TEXT, "backend" TEXT, "operator" TEXT, "verdict" TEXT, "seconds", "seconds_low", "seconds_high", "rank", "primal_seconds", "prepare_seconds", "startup_seconds", "peak_memory_bytes", "max_error", "cause" TEXT, "detail" TEXT, "file" TEXT, "line", "point" TEXT, "fix" TEXT, "isolated" INTEGER, "checked" TEXT, "note" TEXT, "relative", "relative_low", "relative_high", "allocated_bytes", "gc_fraction", "error_over_tolerance",
        PRIMARY KEY (run, position)
    ) WITHOUT ROWID;
INSERT INTO "summary" VALUES(1,0,'toy','jax','gradient','correct',2.0e-05,1.0e-05,3.0e-05,1.0,NULL,0.5,NULL,NULL,0.0,'','','',NULL,'','',0,'','',1.0,1.0,1.0,4096.0,0.25,0.0);
INSERT INTO "summary" VALUES(1,1,'toy','torch','gradient','wrong',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,9e999,'','','',NULL,'','',1,'','',NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "summary" VALUES(1,2,'toy','forwarddiff','gradient','unavailable',NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,'','007','',NULL,'','',0,'','',NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE timings (
        run INTEGER NOT NULL REFERENCES runs,
        position INTEGER NOT NULL, "backend" TEXT, "operator" TEXT, "round" INTEGER, "calls" INTEGER, "seconds",
        PRIMARY KEY (run, position)
    ) WITHOUT ROWID;
INSERT INTO "timings" VALUES(1,0,'jax','gradient',1,1099511627776,2.0e-05);
CREATE INDEX runs_by_kind ON runs (kind, number);
CREATE INDEX runs_by_status ON runs (kind, status, number);
CREATE INDEX runs_by_problem ON runs (kind, problem, number);
CREATE INDEX runs_by_problem_and_status ON runs (kind, problem, status, number);
