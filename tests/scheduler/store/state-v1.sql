-- A state file of format version 1. Every later release must open it, so never regenerate it.
PRAGMA application_id = 1668441712;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE dags (
        folder TEXT NOT NULL, name TEXT NOT NULL, schedule TEXT NOT NULL, through INTEGER NOT NULL,
        retention_days INTEGER NOT NULL, PRIMARY KEY (folder, name));
INSERT INTO "dags" VALUES('','a','[{"cron": "0 * * * *", "tz": "UTC", "dialect": "dagu"}]',1798804800000000,30);
CREATE TABLE runs (
        id TEXT PRIMARY KEY, folder TEXT NOT NULL, dag TEXT NOT NULL, scheduled INTEGER NOT NULL,
        started INTEGER, finished INTEGER, status TEXT NOT NULL, reason TEXT, trigger TEXT NOT NULL,
        count INTEGER NOT NULL, last INTEGER NOT NULL, zone TEXT NOT NULL, clock_zone TEXT,
        missed_schedule TEXT);
INSERT INTO "runs" VALUES('1798794000-022a6979e6dab7aa','','a',1798794000000000,1798794000000000,1798794000000000,'success',NULL,'schedule',1,1798794000000000,'UTC','0',NULL);
INSERT INTO "runs" VALUES('1798797600-022a6979e6dab7aa','','a',1798797600000000,NULL,NULL,'missed','the scheduler was down or behind','schedule',2,1798801200000000,'UTC',NULL,'[{"cron": "0 * * * *", "tz": "UTC", "dialect": "dagu"}]');
INSERT INTO "runs" VALUES('1798804800-022a6979e6dab7aa','','a',1798804800000000,1798804800000000,1798804800000000,'success',NULL,'schedule',1,1798804800000000,'UTC','0',NULL);
CREATE TABLE spent (
        folder TEXT NOT NULL, dag TEXT NOT NULL, first INTEGER NOT NULL, last INTEGER NOT NULL,
        open INTEGER NOT NULL, PRIMARY KEY (folder, dag, first));
CREATE TABLE steps (
        run TEXT NOT NULL, position INTEGER NOT NULL, name TEXT NOT NULL, status TEXT NOT NULL,
        exit_code INTEGER, reason TEXT, attempts INTEGER NOT NULL, started INTEGER, finished INTEGER,
        PRIMARY KEY (run, position));
INSERT INTO "steps" VALUES('1798794000-022a6979e6dab7aa',0,'cmd_1','success',0,NULL,1,1798675399811652,1798675399813928);
INSERT INTO "steps" VALUES('1798804800-022a6979e6dab7aa',0,'cmd_1','success',0,NULL,1,1798675399817310,1798675399819341);
CREATE INDEX runs_by_dag ON runs (dag, folder, scheduled);
CREATE INDEX manual_runs ON runs (folder) WHERE trigger = 'manual';
COMMIT;
