-- A state file of format 2, as 0.2.0 wrote it.
PRAGMA application_id = 1668441712;
PRAGMA user_version = 2;
BEGIN TRANSACTION;
CREATE TABLE dags (
        folder TEXT NOT NULL, name TEXT NOT NULL, schedule TEXT, through INTEGER NOT NULL,
        retention_days INTEGER NOT NULL, file TEXT, settings TEXT NOT NULL DEFAULT '{}',
        removed INTEGER NOT NULL DEFAULT 0, marks TEXT NOT NULL DEFAULT '[]', paused INTEGER, resumed INTEGER,
        boot TEXT, PRIMARY KEY (folder, name));
INSERT INTO "dags" VALUES('billing','backup','{"version": 1, "schedule": {"cron": "0 * * * *", "tz": "UTC"}}',1798804800000000,30,'backup.yaml','{"catchup_window": null, "overlap_policy": "skip", "queue": null, "suspended": false}',0,'[]',NULL,NULL,NULL);
INSERT INTO "dags" VALUES('billing','bill','{"version": 1, "schedule": {"cron": "0 12 * * *", "tz": "UTC"}}',1798804800000000,30,'bill.yaml','{"catchup_window": null, "overlap_policy": "skip", "queue": null, "suspended": false}',0,'[]',NULL,NULL,NULL);
INSERT INTO "dags" VALUES('billing','paused','{"version": 1, "schedule": {"cron": "0 * * * *", "tz": "UTC"}}',1798804800000000,30,'paused.yaml','{"catchup_window": null, "overlap_policy": "skip", "queue": null, "suspended": false}',0,'[]',1798796400000000,NULL,NULL);
CREATE TABLE days (folder TEXT NOT NULL, day INTEGER NOT NULL, PRIMARY KEY (folder, day));
INSERT INTO "days" VALUES('billing',20819);
CREATE TABLE folders (id TEXT PRIMARY KEY, name TEXT UNIQUE, options TEXT NOT NULL DEFAULT '{}');
INSERT INTO "folders" VALUES('billing','billing','{"path": "/srv/dags", "tz": "UTC", "dialect": "dagu", "action": "steps", "fallback": null, "workers": 256, "queues": {}, "crontab": null, "clock_zone": "UTC"}');
CREATE TABLE leaders (owner TEXT PRIMARY KEY, folder TEXT NOT NULL, files TEXT, pid INTEGER NOT NULL, since INTEGER NOT NULL);
INSERT INTO "leaders" VALUES('24d22873649041bfbc4e77019570a598','billing',NULL,18652,1798804800000000);
CREATE TABLE paths (path TEXT PRIMARY KEY, folder TEXT NOT NULL);
INSERT INTO "paths" VALUES('/srv/dags','billing');
CREATE TABLE problems (folder TEXT NOT NULL, file TEXT NOT NULL, message TEXT NOT NULL, PRIMARY KEY (folder, file));
INSERT INTO "problems" VALUES('billing','typo.yaml','/srv/dags/typo.yaml:1: shedule: unknown key (did you mean ''schedule''?)');
CREATE TABLE records (
        id TEXT PRIMARY KEY, folder TEXT NOT NULL, dag TEXT NOT NULL, scheduled INTEGER NOT NULL,
        started INTEGER, finished INTEGER, status TEXT NOT NULL, reason TEXT, trigger TEXT NOT NULL,
        count INTEGER NOT NULL, last INTEGER NOT NULL, zone TEXT NOT NULL, clock_zone TEXT, missed_schedule TEXT,
        attempt INTEGER NOT NULL DEFAULT 1, owner TEXT, not_before INTEGER, params TEXT, stop TEXT);
INSERT INTO "records" VALUES('1798794000-6deefd6a9ab74a92','billing','backup',1798794000000000,1798794000000000,1798794000000000,'success',NULL,'schedule',1,1798794000000000,'UTC','UTC',NULL,1,'ae92eb79488549cda0fa83f185469bc6',NULL,NULL,NULL);
INSERT INTO "records" VALUES('1798794000-d61ff46f252eebba','billing','paused',1798794000000000,1798794000000000,1798794000000000,'success',NULL,'schedule',1,1798794000000000,'UTC','UTC',NULL,1,'ae92eb79488549cda0fa83f185469bc6',NULL,NULL,NULL);
INSERT INTO "records" VALUES('1798797600-6deefd6a9ab74a92','billing','backup',1798797600000000,NULL,NULL,'missed','the scheduler was down or behind','schedule',2,1798801200000000,'UTC',NULL,'{"version": 1, "schedule": {"cron": "0 * * * *", "tz": "UTC"}}',1,'24d22873649041bfbc4e77019570a598',NULL,NULL,NULL);
INSERT INTO "records" VALUES('1798797600-d61ff46f252eebba','billing','paused',1798797600000000,NULL,NULL,'skipped','the DAG is paused','schedule',2,1798801200000000,'UTC',NULL,NULL,1,'24d22873649041bfbc4e77019570a598',NULL,NULL,NULL);
INSERT INTO "records" VALUES('1798804800-6deefd6a9ab74a92','billing','backup',1798804800000000,1798804800000000,1798804800000000,'success',NULL,'schedule',1,1798804800000000,'UTC','UTC',NULL,1,'24d22873649041bfbc4e77019570a598',NULL,NULL,NULL);
INSERT INTO "records" VALUES('1798804800-4d4c0f834a914bcf','billing','bill',1798804800000000,1798804800000000,1798804800000000,'failed','step ''charge'' failed: exit code 3','schedule',1,1798804800000000,'UTC','UTC',NULL,1,'24d22873649041bfbc4e77019570a598',NULL,NULL,NULL);
INSERT INTO "records" VALUES('1798804800-d61ff46f252eebba','billing','paused',1798804800000000,NULL,NULL,'skipped','the DAG is paused','schedule',1,1798804800000000,'UTC',NULL,NULL,1,'24d22873649041bfbc4e77019570a598',NULL,NULL,NULL);
INSERT INTO "records" VALUES('1798804800r2-4d4c0f834a914bcf','billing','bill',1798804800000000,NULL,NULL,'pending',NULL,'retry',1,1798804800000000,'UTC',NULL,NULL,2,NULL,1798806600000000,NULL,NULL);
CREATE TABLE spent (
        folder TEXT NOT NULL, dag TEXT NOT NULL, first INTEGER NOT NULL, last INTEGER NOT NULL,
        open INTEGER NOT NULL, PRIMARY KEY (folder, dag, first));
CREATE TABLE steps (
        run TEXT NOT NULL, position INTEGER NOT NULL, name TEXT NOT NULL, status TEXT NOT NULL,
        exit_code INTEGER, reason TEXT, attempts INTEGER NOT NULL, started INTEGER, finished INTEGER,
        PRIMARY KEY (run, position));
INSERT INTO "steps" VALUES('1798794000-6deefd6a9ab74a92',0,'dump','success',0,NULL,1,1798703707482443,1798703707497636);
INSERT INTO "steps" VALUES('1798794000-d61ff46f252eebba',0,'cmd_1','success',0,NULL,1,1798703707514069,1798703707521721);
INSERT INTO "steps" VALUES('1798804800-6deefd6a9ab74a92',0,'dump','success',0,NULL,1,1798703707565575,1798703707577995);
INSERT INTO "steps" VALUES('1798804800-4d4c0f834a914bcf',0,'charge','failed',3,'exit code 3',1,1798703707595061,1798703707603506);
CREATE INDEX runs_by_dag ON records (dag, folder, scheduled);
CREATE INDEX runs_by_time ON records (scheduled);
CREATE INDEX unusual_runs ON records (status, scheduled) WHERE status != 'success';
CREATE INDEX extra_runs ON records (dag, folder, started) WHERE trigger != 'schedule';
COMMIT;
