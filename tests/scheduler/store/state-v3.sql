-- A state file of format 3, as 0.3.0 wrote it. One failure has been notified, and three have not.
PRAGMA application_id = 1668441712;
PRAGMA user_version = 3;
BEGIN TRANSACTION;
CREATE TABLE alerts (
        id TEXT PRIMARY KEY, folder TEXT NOT NULL, owner TEXT, receiver TEXT NOT NULL,
        alert TEXT NOT NULL,
        since INTEGER NOT NULL, error TEXT);
CREATE TABLE dags (
        folder TEXT NOT NULL, name TEXT NOT NULL, schedule TEXT, through INTEGER NOT NULL,
        retention_days INTEGER NOT NULL, file TEXT, settings TEXT NOT NULL DEFAULT '{}',
        removed INTEGER NOT NULL DEFAULT 0, marks TEXT NOT NULL DEFAULT '[]', paused INTEGER,
        resumed INTEGER,
        boot TEXT, PRIMARY KEY (folder, name));
INSERT INTO "dags" VALUES('billing','bill','{"version": 1, "schedule": {"cron": "*/10 * * * *"}}',1798795800000000,30,NULL,'{"catchup_window": null, "overlap_policy": "skip", "queue": null, "suspended": false, "is_bounded": false, "has_preconditions": false}',0,'[]',NULL,NULL,NULL);
CREATE TABLE days (folder TEXT NOT NULL, day INTEGER NOT NULL, PRIMARY KEY (folder, day));
INSERT INTO "days" VALUES('billing',20819);
CREATE TABLE folders (id TEXT PRIMARY KEY, name TEXT UNIQUE, options TEXT NOT NULL DEFAULT '{}');
INSERT INTO "folders" VALUES('billing','billing','{"path": null, "tz": null, "dialect": "dagu", "action": "python", "fallback": null, "workers": 256, "queues": {}, "crontab": null, "clock_zone": "UTC", "max_log": 100000000, "dagu_home": null, "source": []}');
CREATE TABLE leaders (owner TEXT PRIMARY KEY, folder TEXT NOT NULL, files TEXT, pid INTEGER NOT NULL, since INTEGER NOT NULL);
CREATE TABLE notes (
        folder TEXT NOT NULL, dag TEXT NOT NULL, kind TEXT NOT NULL, text TEXT NOT NULL,
        since INTEGER NOT NULL,
        PRIMARY KEY (folder, dag, kind));
CREATE TABLE paths (path TEXT PRIMARY KEY, folder TEXT NOT NULL);
CREATE TABLE problems (folder TEXT NOT NULL, file TEXT NOT NULL, message TEXT NOT NULL, PRIMARY KEY (folder, file));
CREATE TABLE records (
        id TEXT PRIMARY KEY, folder TEXT NOT NULL, dag TEXT NOT NULL, scheduled INTEGER NOT NULL,
        started INTEGER, finished INTEGER, status TEXT NOT NULL, reason TEXT, trigger TEXT NOT NULL,
        count INTEGER NOT NULL, last INTEGER NOT NULL, zone TEXT NOT NULL, clock_zone TEXT,
        missed_schedule TEXT,
        attempt INTEGER NOT NULL DEFAULT 1, owner TEXT, not_before INTEGER, params TEXT,
        stop TEXT);
INSERT INTO "records" VALUES('1798794000-4d4c0f834a914bcf','billing','bill',1798794000000000,1798794030000000,1798794030000000,'failed','ValueError: card declined','schedule',1,1798794000000000,'UTC','UTC',NULL,1,'198cb2c46ef74c4b8fc521610f9a4ba6',NULL,NULL,NULL);
INSERT INTO "records" VALUES('1798794600-4d4c0f834a914bcf','billing','bill',1798794600000000,1798794600000000,1798794600000000,'failed','ValueError: card declined','schedule',1,1798794600000000,'UTC','UTC',NULL,1,'198cb2c46ef74c4b8fc521610f9a4ba6',NULL,NULL,NULL);
INSERT INTO "records" VALUES('1798795200-4d4c0f834a914bcf','billing','bill',1798795200000000,1798795200000000,1798795200000000,'failed','ValueError: card declined','schedule',1,1798795200000000,'UTC','UTC',NULL,1,'198cb2c46ef74c4b8fc521610f9a4ba6',NULL,NULL,NULL);
INSERT INTO "records" VALUES('1798795800-4d4c0f834a914bcf','billing','bill',1798795800000000,1798795800000000,1798795800000000,'failed','ValueError: card declined','schedule',1,1798795800000000,'UTC','UTC',NULL,1,'198cb2c46ef74c4b8fc521610f9a4ba6',NULL,NULL,NULL);
CREATE TABLE spent (
        folder TEXT NOT NULL, dag TEXT NOT NULL, first INTEGER NOT NULL, last INTEGER NOT NULL,
        open INTEGER NOT NULL, PRIMARY KEY (folder, dag, first));
CREATE TABLE steps (
        run TEXT NOT NULL, position INTEGER NOT NULL, name TEXT NOT NULL, status TEXT NOT NULL,
        exit_code INTEGER, reason TEXT, attempts INTEGER NOT NULL, started INTEGER,
        finished INTEGER,
        PRIMARY KEY (run, position));
CREATE TABLE troubles (
        folder TEXT NOT NULL, code TEXT NOT NULL, subject TEXT NOT NULL, state TEXT NOT NULL,
        PRIMARY KEY (folder, code, subject));
INSERT INTO "troubles" VALUES('billing','failed','bill','{"last_seen": 1798795830000000, "on_since": 1798794060000000, "has_begun": true, "spells": 1, "told_at": 1798794060000000, "pause": 3600000000, "owes_recovery": true, "untold": ["failed", "bill", "failed", "fire of 2027-01-01 09:30+00:00: ValueError: card declined", "logs bill --run 1798795800-4d4c0f834a914bcf", "bill", "1798795800-4d4c0f834a914bcf"], "untold_times": 3, "failed_run": "1798795800-4d4c0f834a914bcf", "noticed_run": null}');
CREATE INDEX results ON records (dag, folder, (status = 'success'), scheduled) WHERE started IS NOT NULL AND status NOT IN ('running', 'skipped');
CREATE INDEX runs_by_dag ON records (dag, folder, scheduled);
CREATE INDEX runs_by_time ON records (scheduled);
CREATE INDEX unusual_runs ON records (status, scheduled) WHERE status != 'success';
CREATE INDEX extra_runs ON records (dag, folder, started) WHERE trigger != 'schedule';
COMMIT;
