-- A state file of format version 1, as cronfp 0.1.0 left it when it was killed. Never regenerate it.
PRAGMA application_id = 1668441712;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE dags (
        folder TEXT NOT NULL, name TEXT NOT NULL, schedule TEXT NOT NULL, through INTEGER NOT NULL,
        retention_days INTEGER NOT NULL, PRIMARY KEY (folder, name));
INSERT INTO "dags" VALUES('','combined','[{"other": "194639583f75f63f3a7f17f84f6f1bae8e4a83b6fbd59f4445d173a7a09a8e82"}]',1799155800000000,30);
INSERT INTO "dags" VALUES('','once','[{"at": "2027-01-05T09:30:00+00:00"}]',1799155800000000,30);
INSERT INTO "dags" VALUES('/srv/dags','daily','[{"cron": "0 9 * * *", "tz": "UTC", "dialect": "dagu"}]',1799226000000000,2);
INSERT INTO "dags" VALUES('/srv/dags','fails','[{"cron": "0 9 5 * *", "tz": "UTC", "dialect": "dagu"}]',1799226000000000,30);
INSERT INTO "dags" VALUES('/srv/dags','waits','[{"cron": "0 9 6 * *", "tz": "UTC", "dialect": "dagu"}]',1799226000000000,30);
CREATE TABLE runs (
        id TEXT PRIMARY KEY, folder TEXT NOT NULL, dag TEXT NOT NULL, scheduled INTEGER NOT NULL,
        started INTEGER, finished INTEGER, status TEXT NOT NULL, reason TEXT, trigger TEXT NOT NULL,
        count INTEGER NOT NULL, last INTEGER NOT NULL, zone TEXT NOT NULL, clock_zone TEXT,
        missed_schedule TEXT);
INSERT INTO "runs" VALUES('1799053200-42866392d880f886','/srv/dags','daily',1799053200000000,1799053200000000,1799053200000000,'success',NULL,'schedule',1,1799053200000000,'UTC','UTC',NULL);
INSERT INTO "runs" VALUES('1799139600-42866392d880f886','/srv/dags','daily',1799139600000000,1799139600000000,1799139600000000,'success',NULL,'schedule',1,1799139600000000,'UTC','UTC',NULL);
INSERT INTO "runs" VALUES('1799139600-500cbd5aae41935e','/srv/dags','fails',1799139600000000,1799139600000000,1799139600000000,'failed','step ''cmd_1'' failed: exit code 3','schedule',1,1799139600000000,'UTC','UTC',NULL);
INSERT INTO "runs" VALUES('1799146800-022293c06e3a44a1-0-manual','/srv/dags','fails',1799146800000000,1799146800000000,1799146800000000,'failed','step ''cmd_1'' failed: exit code 3','manual',1,1799146800000000,'0','0',NULL);
INSERT INTO "runs" VALUES('1799139600-ddf488750087fd09','','combined',1799139600000000,1799139600000000,1799139600000000,'success',NULL,'schedule',1,1799139600000000,'Europe/Madrid','0',NULL);
INSERT INTO "runs" VALUES('1799141400-a4b70d31eb7abacb','','once',1799141400000000,1799141400000000,1799141400000000,'success',NULL,'schedule',1,1799141400000000,'0','0',NULL);
INSERT INTO "runs" VALUES('1799143200-ddf488750087fd09','','combined',1799143200000000,NULL,NULL,'missed','the scheduler was down or behind','schedule',3,1799154000000000,'Europe/Madrid',NULL,'[{"other": "194639583f75f63f3a7f17f84f6f1bae8e4a83b6fbd59f4445d173a7a09a8e82"}]');
INSERT INTO "runs" VALUES('1799226000-42866392d880f886','/srv/dags','daily',1799226000000000,1799226000000000,NULL,'running',NULL,'schedule',1,1799226000000000,'UTC','UTC',NULL);
INSERT INTO "runs" VALUES('1799226000-a871e37745c0b570','/srv/dags','waits',1799226000000000,NULL,NULL,'pending',NULL,'schedule',1,1799226000000000,'UTC',NULL,NULL);
CREATE TABLE spent (
        folder TEXT NOT NULL, dag TEXT NOT NULL, first INTEGER NOT NULL, last INTEGER NOT NULL,
        open INTEGER NOT NULL, PRIMARY KEY (folder, dag, first));
INSERT INTO "spent" VALUES('/srv/dags','daily',1798794000000000,1798966800000000,1);
CREATE TABLE steps (
        run TEXT NOT NULL, position INTEGER NOT NULL, name TEXT NOT NULL, status TEXT NOT NULL,
        exit_code INTEGER, reason TEXT, attempts INTEGER NOT NULL, started INTEGER, finished INTEGER,
        PRIMARY KEY (run, position));
INSERT INTO "steps" VALUES('1799053200-42866392d880f886',0,'cmd_1','success',0,NULL,1,1798685579587223,1798685579589620);
INSERT INTO "steps" VALUES('1799139600-42866392d880f886',0,'cmd_1','success',0,NULL,1,1798685579709713,1798685579712160);
INSERT INTO "steps" VALUES('1799139600-500cbd5aae41935e',0,'cmd_1','failed',3,'exit code 3',1,1798685579713139,1798685579715522);
INSERT INTO "steps" VALUES('1799146800-022293c06e3a44a1-0-manual',0,'cmd_1','failed',3,'exit code 3',1,1798685579740414,1798685579742785);
CREATE INDEX runs_by_dag ON runs (dag, folder, scheduled);
CREATE INDEX manual_runs ON runs (folder) WHERE trigger = 'manual';
COMMIT;
