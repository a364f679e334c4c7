"""Dagu's files as it writes them, for the tests that need no Dagu."""

import json
import time

QUIET = {"DAGU_CHECK_UPDATES": "false", "DAGU_SCHEDULER_PORT": "0", "DAGU_SKIP_EXAMPLES": "true"}


def write_records(home, records):
    for name, record in records.items():
        file = home / "data" / f"{name}.json"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(record))


def lock_folder(home):
    return home / "data" / "scheduler" / "locks" / ".dagu_lock"


def hold_lock(home, owner="elsewhere-7-ab"):
    lock_folder(home).mkdir(parents=True)
    (lock_folder(home) / "owner").write_text(owner)


def write_state(home, last_tick, dags):
    write_records(
        home,
        {
            "scheduler/state": {"version": 4, "dags": dags},
            "scheduler/checkpoint": {"lastTick": last_tick},
        },
    )


def write_heartbeat(home, name, run_id, started):
    """The file of a running run."""
    file = (
        home
        / "data"
        / "proc"
        / name
        / name
        / f"proc_20270101_000000Z_{run_id.encode().hex()}_00.proc"
    )
    file.parent.mkdir(parents=True, exist_ok=True)
    facts = {
        "version": 1,
        "dag_name": name,
        "dag_run_id": run_id,
        "started_at": int(started.timestamp()),
    }
    file.write_bytes(int(time.time()).to_bytes(8) + json.dumps(facts).encode())
    return file


def write_run(home, name, run_id, **status):
    folder = (
        home
        / "data"
        / "dag-runs"
        / name
        / "dag-runs"
        / "2027"
        / "01"
        / "01"
        / f"dag-run_20270101_000000Z_{run_id}"
    )
    (folder / "a_20270101_000000_000Z_00").mkdir(parents=True)
    (folder / "a_20270101_000000_000Z_00" / "status.jsonl").write_text(
        json.dumps({"dagRunId": run_id, **status})
    )
