"""The state machine, driven directly.

Each row of a table is a time, the events given then, and the decisions made. An event may be
written in words, about the oldest open run of a DAG: `end a`, `fail a`, `stop a` and so on.
"""

from dataclasses import replace

import pytest

from cronfp import CronError, DagDefinition, Run, Schedule, cron_parse, simulate
from cronfp.core.dags.definition import with_details
from cronfp.core.dags.file_details import FileDetails
from cronfp.core.due.clock_steps import ClockStep
from cronfp.core.due.due_queue import DueQueue
from cronfp.core.due.fires import ScheduleFailed
from cronfp.core.due.history import History
from cronfp.core.records import next_attempt, requested_id
from cronfp.core.times.instants import Instant, instant
from cronfp.scheduler.state_machine.events import (
    Absent,
    Cancel,
    CancelForeignRun,
    Claimed,
    CompetingScheduler,
    FinalFailure,
    Finished,
    ForeignRuns,
    Launch,
    Loaded,
    ManualSuccess,
    Paused,
    Queued,
    Recalled,
    Released,
    Removed,
    Running,
    Stop,
)
from cronfp.scheduler.state_machine.machine import StateMachine
from cronfp.scheduler.state_machine.origin import Failure, RunOrigin
from tests.support.model import DAY, MINUTE
from tests.support.scenes import t

CLOSE = "close"
ENDINGS = {
    "end": {},
    "fail": {"status": "failed"},
    "fail-holding": {"status": "failed", "handler": "held"},
    "fail-handling": {"status": "failed", "handler": "ran"},
    "fail-superseded": {"status": "failed", "is_superseded": True},
    "end-partly": {"status": "partial"},
    "end-cancelled": {"status": "cancelled"},
    "end-skipped": {"status": "skipped"},
}


def at(time):
    return instant(t(time))


def dag(name="a", schedule="*/10 * * * *", invalid=None, **options):
    return DagDefinition(name, schedule, details=FileDetails(invalid=invalid), **options)


def daily(name="a", **options):
    return dag(name, "0 9 * * *", **options)


def load(*dags, **options):
    return Loaded(
        dags,
        **{"histories": {each.name: History(Instant.min, edited=True) for each in dags}} | options,
    )


def record(time, trigger, name="a"):
    key = requested_id(name, at(time), trigger, "0")
    return Run(name, t(time), None, None, "pending", None, trigger, 1, t(time), key)


def asked(time, trigger="manual", name="a"):
    return Queued(record(time, trigger, name), origin=RunOrigin(is_requested=True))


def backfills(*times, name="a"):
    return [asked(time, "backfill", name) for time in times]


def stored_retry(time, not_before, failed_attempt=1):
    failed = record(time, "schedule")._replace(status="failed", attempt=failed_attempt)
    return Queued(
        next_attempt(failed),
        at(not_before),
        RunOrigin(failure=Failure(failed, handler_pending=True)),
    )


def going(time, trigger="manual", external=True, **options):
    run = record(time, trigger)._replace(status="running", started=t(time), id="x")
    return Running(run, dag(**options), external=external)


def named(run):
    attempt = f" #{run.attempt}" if run.attempt > 1 else ""
    count = f" x{run.count}" if run.count > 1 else ""
    return f"{run.dag} {run.scheduled:%H:%M}{attempt}{count}"


def told(decision):
    match decision:
        case Launch(run, will_retry=True):
            return f"try {named(run)}"
        case Launch(run):
            return f"launch {named(run)}"
        case Run():
            return f"{decision.status} {named(decision)}"
        case Queued(run):
            return told(run)
        case FinalFailure(Failure(run, handler_pending)):
            return f"{'handle' if handler_pending else 'tell'} {named(run)}"
        case Removed(name):
            return f"remove {name}"
        case Cancel(name=name, status="failed"):
            return f"time out {name}"
        case Cancel(name=name):
            return f"cancel {name}"
        case CancelForeignRun(key):
            return f"have {key} cancelled"
        case ScheduleFailed(name):
            return f"retire {name}"
        case ClockStep():
            return "step"
        case FinalFailure() | None:
            raise AssertionError(decision)


class Play:
    """A state machine that has been through some rows.

    A launch is written `try` if its failure would be retried.
    """

    def __init__(self, rows, workers=9, queues=None):
        start = t(rows[0][0])
        self.machine = StateMachine(DueQueue(start, start), workers, queues=queues)
        self.open = {}
        self.records = []
        for time, events, want in rows:
            assert (time, self.iteration(t(time), events)) == (time, want)

    def iteration(self, now, events):
        take_turn = self.machine.wind_down if CLOSE in events else self.machine.advance
        self.note(events)
        decisions = take_turn(now, [self.event(given, now) for given in events if given != CLOSE])
        self.note(decisions)
        return ", ".join(filter(None, map(told, decisions)))

    def note(self, new_events):
        for each in new_events:
            if isinstance(each, Launch | Queued | Running):
                self.open[each.run.id] = each.run
            elif isinstance(each, Run):
                self.open.pop(each.id, None)
                self.records.append(each)

    def event(self, given, now):
        if not isinstance(given, str):
            return given
        verb, name = given.split()
        runs = [run for run in self.open.values() if run.dag == name]
        run = next((run for run in runs if run.status == "running"), runs[0])
        if verb == "stop":
            return Stop(run.id, "why")
        return Recalled(run.id) if verb == "recall" else Finished(run.id, now, **ENDINGS[verb])


OVERLAP = {
    "skip passes over a fire beside a run": [
        ("09:00", [load(dag())], "launch a 09:00"),
        ("09:10", [], "skipped a 09:10"),
        ("09:20", ["end a"], "success a 09:00, launch a 09:20"),
    ],
    "all queues every fire": [
        ("09:00", [load(dag(overlap_policy="all"))], "launch a 09:00"),
        ("09:10", [], "pending a 09:10"),
        ("09:20", [], "pending a 09:20"),
        ("09:21", ["end a"], "success a 09:00, launch a 09:10"),
    ],
    "latest keeps only the newest fire waiting": [
        ("09:00", [load(dag(overlap_policy="latest"))], "launch a 09:00"),
        ("09:10", [], "pending a 09:10"),
        ("09:20", [], "skipped a 09:10, pending a 09:20"),
        ("09:30", ["end a"], "success a 09:00, launch a 09:20, pending a 09:30"),
    ],
    "latest displaces no run that was asked for": [
        ("09:00", [load(dag(overlap_policy="latest"))], "launch a 09:00"),
        ("09:01", [asked("09:01"), *backfills("08:00")], ""),
        ("09:10", [], "pending a 09:10"),
    ],
    "allow launches beside a run": [
        ("09:00", [load(dag(overlap_policy="allow"))], "launch a 09:00"),
        ("09:10", [], "launch a 09:10"),
    ],
    "a run that is being cancelled costs no fire": [
        ("09:00", [load(dag())], "launch a 09:00"),
        ("09:10", ["stop a"], "cancel a, pending a 09:10"),
        ("09:11", ["end-cancelled a"], "cancelled a 09:00, launch a 09:10"),
    ],
    "another process's run holds the queue back": [
        ("09:00", [load(dag(overlap_policy="all")), going("08:00")], "pending a 09:00"),
        ("09:01", [Released("x")], "launch a 09:00"),
    ],
    "a named queue lets its runs go in order of fire": [
        (
            "09:00",
            [load(dag("c", queue="db"), dag("a", "2 9 * * *", queue="db"))],
            "launch c 09:00",
        ),
        ("09:01", [load(dag("b", "1 9 * * *", queue="db"))], "pending b 09:01"),
        ("09:02", [], "pending a 09:02"),
        ("09:03", ["end c"], "success c 09:00, launch b 09:01"),
    ],
    "another process's run holds a place in its named queue": [
        ("09:00", [load(daily("b", queue="db")), going("08:00", queue="db")], "pending b 09:00"),
        ("09:01", [Released("x")], "launch b 09:00"),
    ],
    "a run that is stopped in line gives up its place": [
        (
            "09:00",
            [load(*(daily(name, queue="db") for name in "abc"))],
            "launch a 09:00, pending b 09:00, pending c 09:00",
        ),
        ("09:01", ["stop b"], "cancelled b 09:00"),
        ("09:02", ["end a"], "success a 09:00, launch c 09:00"),
    ],
    "skip_if_successful passes over the one fire after a manual success": [
        ("09:01", [load(dag(skip_if_successful=True)), asked("09:01")], "launch a 09:01"),
        ("09:02", ["end a"], "success a 09:01"),
        ("09:10", [], "skipped a 09:10"),
        ("09:20", [], "launch a 09:20"),
    ],
    "skip_if_successful heeds no manual failure": [
        ("09:01", [load(dag(skip_if_successful=True)), asked("09:01")], "launch a 09:01"),
        ("09:10", ["fail a"], "failed a 09:01, launch a 09:10, tell a 09:01"),
    ],
    "without skip_if_successful a manual success changes nothing": [
        ("09:01", [load(dag()), ManualSuccess("a", at("09:01"))], ""),
        ("09:10", [], "launch a 09:10"),
    ],
}

WAITING_SINCE_0_3_0 = record("09:00", "schedule")._replace(
    reason="it waits for its DAG to be mended"
)


class RaisesAfterNine(Schedule):
    def fires(self, start, *, reverse=False):
        yield t("09:00")
        raise ValueError


DOWNTIME = {
    "a stall runs the latest fire": [
        ("09:01", [load(dag())], ""),
        ("09:45", [], "missed a 09:10 x3, launch a 09:40"),
    ],
    "a stall also replays the window": [
        ("09:01", [load(dag(catchup_window="20m"))], ""),
        ("09:45", [], "missed a 09:10 x2, launch a 09:30, pending a 09:40"),
    ],
    "a stall that ends just as a fire comes runs only that one": [
        ("09:01", [load(dag())], ""),
        ("09:20", [], "missed a 09:10, launch a 09:20"),
    ],
    "a lone fire after a stall obeys the overlap policy": [
        ("09:00", [load(dag())], "launch a 09:00"),
        ("09:45", [], "missed a 09:10 x3, skipped a 09:40"),
    ],
    "a new machine after a stall runs the latest fire, however late": [
        (
            "09:45",
            [load(dag(), histories={"a": History(at("09:00"))}, after_stall=True)],
            "missed a 09:10 x3, launch a 09:40",
        ),
    ],
    "a combined schedule fires as a plain one does": [
        ("09:01", [load(dag(schedule=cron_parse("*/10 * * * *").shift("2m")))], ""),
        ("09:02", [], "launch a 09:02"),
    ],
    "an edit takes the old schedule off the agenda": [
        ("09:01", [load(dag())], ""),
        ("09:02", [Loaded([daily()])], ""),
        ("09:10", [], ""),
    ],
    "a DAG that is back in time is not removed": [
        ("09:01", [load(daily()), Absent(daily())], ""),
        ("09:02", [Loaded([daily()])], ""),
        ("09:10", [], ""),
    ],
    "a stored fire goes on waiting for its DAG to be mended, for no longer than before": [
        (
            "09:10",
            [load(daily(invalid="typo", catchup_window="15m")), Queued(WAITING_SINCE_0_3_0)],
            "",
        ),
        ("09:15", [], "missed a 09:00"),
    ],
    "a schedule that raises keeps the fire that it gave, and stops no other": [
        ("08:59", [Loaded([dag(schedule=RaisesAfterNine()), daily("b")])], ""),
        ("09:00", [], "launch a 09:00, launch b 09:00, retire a"),
    ],
    "a start replays the window": [
        (
            "09:45",
            [load(dag(catchup_window=20 * MINUTE), histories={"a": History(at("09:00"))})],
            "missed a 09:10 x2, launch a 09:30, pending a 09:40",
        ),
    ],
    "a start leaves out a fire that has been backfilled": [
        (
            "09:25",
            [
                load(
                    dag(catchup_window=DAY),
                    histories={"a": History(at("09:00"), backfilled={at("09:10")})},
                )
            ],
            "skipped a 09:10, launch a 09:20",
        ),
    ],
    "a start takes this minute's restart": [
        ("09:00:30", [load(dag(schedule=None, restart_schedule="0 * * * *"))], "launch a 09:00"),
    ],
    "a stall is no reason to record a stop schedule as missed": [
        ("09:01", [load(dag(schedule=None, stop_schedule="*/10 * * * *"))], ""),
        ("09:45", [], ""),
    ],
    "an edit loses no fire": [
        ("09:01", [load(dag())], ""),
        ("09:10", [Loaded([dag(schedule="15 * * * *")])], "launch a 09:10"),
        ("09:15", ["end a"], "success a 09:10, launch a 09:15"),
    ],
    "an absent DAG launches nothing, and is removed after five minutes": [
        ("09:08", [load(dag())], ""),
        ("09:09", [Absent(dag())], ""),
        ("09:13:59", [], ""),
        ("09:14", [], "remove a"),
    ],
    "a DAG that comes back edited has missed the old schedule's fires": [
        ("09:08", [load(dag())], ""),
        ("09:09", [Absent(dag())], ""),
        ("09:12", [Loaded([dag(schedule="11 * * * *", catchup_window=DAY)])], "missed a 09:10"),
    ],
    "a launch that is recalled can still be stopped": [
        ("09:00", [load(dag())], "launch a 09:00"),
        ("09:01", [Absent(dag()), "recall a"], "pending a 09:00"),
        ("09:02", ["stop a"], "cancelled a 09:00"),
    ],
    "a launch that is recalled goes first once its DAG is read again": [
        ("09:00", [load(dag(overlap_policy="all"))], "launch a 09:00"),
        ("09:10", [], "pending a 09:10"),
        ("09:11", [Absent(dag()), "recall a"], "pending a 09:00"),
        ("09:12", [Loaded([dag(overlap_policy="all")])], "launch a 09:00"),
    ],
    "an invalid DAG's fire is missed": [
        ("09:00", [load(dag(invalid="typo"))], "missed a 09:00"),
    ],
    "an invalid DAG's fire waits for as long as catch-up covers it": [
        ("09:00", [load(dag(invalid="typo", catchup_window="15m"))], "pending a 09:00"),
        ("09:14:59", [], "pending a 09:10"),
        ("09:15", [], "missed a 09:00"),
        ("09:16", [Loaded([dag(catchup_window="15m")])], "launch a 09:10"),
    ],
    "winding down records ends and launches nothing": [
        ("09:00", [load(dag(overlap_policy="all"))], "launch a 09:00"),
        ("09:10", [], "pending a 09:10"),
        ("09:20", [CLOSE, "end a"], "success a 09:00"),
    ],
}

RETRIED = daily(retries=2, retry_wait="5m")
RETRIES = {
    "a failure is retried after a growing wait, and the last is final": [
        ("09:00", [load(replace(RETRIED, retry_backoff=2))], "try a 09:00"),
        ("09:01", ["fail a"], "failed a 09:00, pending a 09:00 #2"),
        ("09:05:59", [], ""),
        ("09:06", [], "try a 09:00 #2"),
        ("09:07", ["fail a"], "failed a 09:00 #2, pending a 09:00 #3"),
        ("09:16:59", [], ""),
        ("09:17", [], "launch a 09:00 #3"),
        ("09:18", ["fail a"], "failed a 09:00 #3, tell a 09:00 #3"),
    ],
    "a retry that succeeds tells of no failure": [
        ("09:00", [load(daily(retries=1))], "try a 09:00"),
        ("09:01", ["fail-holding a"], "failed a 09:00, launch a 09:00 #2"),
        ("09:02", ["end a"], "success a 09:00 #2"),
    ],
    "a last attempt that runs the failure handler settles what was owed": [
        ("09:00", [load(daily(retries=1))], "try a 09:00"),
        ("09:01", ["fail-holding a"], "failed a 09:00, launch a 09:00 #2"),
        ("09:02", ["fail-handling a"], "failed a 09:00 #2, tell a 09:00 #2"),
    ],
    "a last attempt that fails before its handler leaves it owed": [
        ("09:00", [load(daily(retries=1))], "try a 09:00"),
        ("09:01", ["fail-holding a"], "failed a 09:00, launch a 09:00 #2"),
        ("09:02", ["fail a"], "failed a 09:00 #2, handle a 09:00 #2"),
    ],
    "a retry that its precondition skips leaves the failure final": [
        ("09:00", [load(daily(retries=1))], "try a 09:00"),
        ("09:01", ["fail-holding a"], "failed a 09:00, launch a 09:00 #2"),
        ("09:02", ["end-skipped a"], "skipped a 09:00 #2, handle a 09:00"),
    ],
    "a retry that partly succeeds is the end of it": [
        ("09:00", [load(daily(retries=2))], "try a 09:00"),
        ("09:01", ["fail-holding a"], "failed a 09:00, try a 09:00 #2"),
        ("09:02", ["end-partly a"], "partial a 09:00 #2"),
    ],
    "a retry goes before newer fires": [
        ("09:00", [load(dag(overlap_policy="all", retries=1))], "try a 09:00"),
        ("09:10", [], "pending a 09:10"),
        ("09:11", ["fail a"], "failed a 09:00, launch a 09:00 #2"),
    ],
    "a retry that waits does not count for overlap": [
        ("09:00", [load(dag(retries=1, retry_wait="1h"))], "try a 09:00"),
        ("09:10", ["fail a"], "failed a 09:00, pending a 09:00 #2, try a 09:10"),
    ],
    "under allow a retry that waits holds up no fire": [
        ("09:00", [load(dag(overlap_policy="allow", retries=1, retry_wait="1h"))], "try a 09:00"),
        ("09:10", ["fail a"], "failed a 09:00, pending a 09:00 #2, try a 09:10"),
    ],
    "a failure whose fire has another attempt is neither retried nor told": [
        ("09:00", [load(RETRIED)], "try a 09:00"),
        ("09:01", ["fail-superseded a"], "failed a 09:00"),
    ],
    "retries that are added after the failure handler has run bring none": [
        ("09:00", [load(daily())], "launch a 09:00"),
        ("09:01", [Loaded([RETRIED]), "fail-handling a"], "failed a 09:00, tell a 09:00"),
    ],
    "retries that are taken away in mid-run leave the handler owed": [
        ("09:00", [load(RETRIED)], "try a 09:00"),
        ("09:01", [Loaded([daily()]), "fail-holding a"], "failed a 09:00, handle a 09:00"),
    ],
    "a removal in mid-run makes the failure final": [
        ("09:00", [load(RETRIED)], "try a 09:00"),
        ("09:01", [Removed("a"), "fail-holding a"], "remove a, failed a 09:00, handle a 09:00"),
    ],
    "a DAG that was removed and is back has its retries again": [
        ("08:00", [load(RETRIED), Removed("a")], "remove a"),
        ("09:00", [load(RETRIED)], "try a 09:00"),
    ],
    "a removal in the wait makes the failure final": [
        ("09:01", [load(RETRIED), stored_retry("09:00", "09:05")], ""),
        ("09:02", [Removed("a")], "remove a, skipped a 09:00 #2, handle a 09:00"),
    ],
    "a stored retry waits no longer than its policy says": [
        ("09:01", [load(RETRIED), stored_retry("09:00", "23:00")], ""),
        ("09:05:59", [], ""),
        ("09:06", [], "try a 09:00 #2"),
    ],
    "a stored retry has the wait of its own attempt": [
        (
            "09:01",
            [
                load(daily(retries=3, retry_wait="5m", retry_backoff=2)),
                stored_retry("09:00", "23:00", 2),
            ],
            "",
        ),
        ("09:10:59", [], ""),
        ("09:11", [], "try a 09:00 #3"),
    ],
    "a retry of an invalid DAG waits until it is mended": [
        (
            "09:01",
            [load(with_details(RETRIED, invalid="typo")), stored_retry("09:00", "09:02")],
            "",
        ),
        ("09:02", [], ""),
        ("09:03", [Loaded([RETRIED])], "try a 09:00 #2"),
    ],
    "a retry that is queued while winding down is left for the next scheduler": [
        ("09:00", [load(daily(retries=1))], "try a 09:00"),
        ("09:01", [CLOSE, "fail a"], "failed a 09:00, pending a 09:00 #2"),
    ],
}

PAUSE = Paused("a", at("09:01"))
PAUSES = {
    "a pause skips fires until it ends": [
        ("09:01", [load(dag()), PAUSE], ""),
        ("09:10", [], "skipped a 09:10"),
        ("09:20", [replace(PAUSE, until=at("09:20"))], "launch a 09:20"),
    ],
    "a fire is skipped even if the pause was over before anybody looked": [
        ("09:00:30", [load(dag(schedule="1 * * * *"))], ""),
        ("09:02", [replace(PAUSE, until=at("09:02"))], "skipped a 09:01"),
    ],
    "downtime within a pause is skipped, not missed": [
        ("09:01", [load(dag()), PAUSE], ""),
        ("09:45", [], "skipped a 09:10 x3, skipped a 09:40"),
    ],
    "downtime that goes on past a pause is missed": [
        ("09:01", [load(dag())], ""),
        ("09:45", [replace(PAUSE, until=at("09:15"))], "missed a 09:10 x3, launch a 09:40"),
    ],
    "a pause drops the queue and leaves the run that is going": [
        ("09:00", [load(dag(overlap_policy="all"))], "launch a 09:00"),
        ("09:10", [], "pending a 09:10"),
        ("09:11", [PAUSE], "skipped a 09:10"),
    ],
    "suspension drops the queue": [
        ("09:00", [load(dag(overlap_policy="all"))], "launch a 09:00"),
        ("09:10", [], "pending a 09:10"),
        ("09:20", [Loaded([dag(suspended=True)])], "skipped a 09:10, skipped a 09:20"),
    ],
    "a pause in mid-run makes the failure final": [
        ("09:00", [load(RETRIED)], "try a 09:00"),
        ("09:01", [PAUSE, "fail-holding a"], "failed a 09:00, handle a 09:00"),
    ],
    "a pause in the wait makes the failure final": [
        ("09:00", [load(RETRIED)], "try a 09:00"),
        ("09:01", ["fail-holding a"], "failed a 09:00, pending a 09:00 #2"),
        ("09:02", [PAUSE], "skipped a 09:00 #2, handle a 09:00"),
    ],
    "a stored retry of a paused DAG is dropped": [
        (
            "09:01",
            [load(RETRIED), PAUSE, stored_retry("09:00", "09:00")],
            "skipped a 09:00 #2, handle a 09:00",
        ),
    ],
    "a run that was asked for goes, and keeps its retries, in a pause": [
        ("09:01", [load(RETRIED), PAUSE, asked("09:01")], "try a 09:01"),
        ("09:02", ["fail a"], "failed a 09:01, pending a 09:01 #2"),
        ("09:03", [replace(PAUSE, since=at("09:03"))], ""),
        ("09:07", [], "try a 09:01 #2"),
    ],
    "a pause holds off stop and restart schedules": [
        (
            "09:00",
            [load(daily(stop_schedule="5 9 * * *", restart_schedule="5 9 * * *"))],
            "launch a 09:00",
        ),
        ("09:05", [PAUSE], ""),
    ],
}

STOPS = {
    "a stopped run is cancelled once, and is not retried even if it fails": [
        ("09:00", [load(RETRIED)], "try a 09:00"),
        ("09:01", ["stop a"], "cancel a"),
        ("09:02", ["stop a"], ""),
        ("09:03", ["fail-holding a"], "failed a 09:00, handle a 09:00"),
    ],
    "a stop in the wait makes the failure final": [
        ("09:01", [load(RETRIED), stored_retry("09:00", "09:05")], ""),
        ("09:02", ["stop a"], "cancelled a 09:00 #2, handle a 09:00"),
    ],
    "a stop schedule in the wait makes the failure final": [
        ("09:00", [load(replace(RETRIED, stop_schedule="2 9 * * *"))], "try a 09:00"),
        ("09:01", ["fail-holding a"], "failed a 09:00, pending a 09:00 #2"),
        ("09:02", [], "cancelled a 09:00 #2, handle a 09:00"),
    ],
    "a stop schedule comes before a start at the same instant": [
        ("09:00", [load(dag(stop_schedule="10 9 * * *"))], "launch a 09:00"),
        ("09:10", [], "cancel a, pending a 09:10"),
    ],
    "a restart cancels, and waits from when the run has ended": [
        (
            "09:00",
            [load(daily(restart_schedule="5 9 * * *", restart_wait=MINUTE))],
            "launch a 09:00",
        ),
        ("09:05", [], "cancel a, pending a 09:05"),
        ("09:06", ["end a"], "success a 09:00"),
        ("09:06:59", [], ""),
        ("09:07", [], "launch a 09:05"),
    ],
    "even under allow a restart waits for the run to end": [
        (
            "09:00",
            [load(daily(restart_schedule="5 9 * * *", overlap_policy="allow"))],
            "launch a 09:00",
        ),
        ("09:05", [], "cancel a, pending a 09:05"),
    ],
    "a first attempt that is cancelled is no failure": [
        ("09:00", [load(RETRIED)], "try a 09:00"),
        ("09:01", ["end-cancelled a"], "cancelled a 09:00"),
    ],
    "a stop for a run that has ended is harmless": [
        ("09:01", [load(dag()), Stop("gone", "why")], ""),
    ],
}

TIMEOUTS = {
    "a run times out once, and may be retried": [
        ("09:00", [load(daily(timeout="5m", retries=1))], "try a 09:00"),
        ("09:04:59", [], ""),
        ("09:05", [], "time out a"),
        ("09:06", [], ""),
        ("09:07", ["fail a"], "failed a 09:00, launch a 09:00 #2"),
    ],
    "a timeout counts from the launch, not from the fire": [
        (
            "09:00",
            [load(daily("b", queue="db"), daily("c", queue="db", timeout="5m"))],
            "launch b 09:00, pending c 09:00",
        ),
        ("09:10", ["end b"], "success b 09:00, launch c 09:00"),
        ("09:14:59", [], ""),
        ("09:15", [], "time out c"),
    ],
    "a run that has ended does not time out": [
        ("09:00", [load(daily(timeout="5m"))], "launch a 09:00"),
        ("09:05", ["end a"], "success a 09:00"),
    ],
    "a new machine keeps the timeout of this process's run, even while winding down": [
        ("09:01", [CLOSE, going("09:00", external=False, timeout="5m")], ""),
        ("09:05", [CLOSE], "time out a"),
    ],
    "another process's run is its own to time out": [
        ("09:01", [going("09:00", timeout="5m")], ""),
        ("09:05", [], ""),
    ],
    "a person waits five seconds for an invalid DAG": [
        ("09:01", [load(dag(invalid="typo")), asked("09:01")], ""),
        ("09:01:04", [], ""),
        ("09:01:05", [], "skipped a 09:01"),
    ],
    "a person waits five seconds for a file that has gone": [
        ("09:01", [load(dag()), *backfills("08:00", "08:10")], "launch a 08:00"),
        ("09:02", [Absent(dag()), "end a"], "success a 08:00"),
        ("09:02:05", [], "skipped a 08:10"),
    ],
    "a file that is gone for a moment costs a person nothing": [
        ("09:01", [load(dag()), *backfills("08:00", "08:10")], "launch a 08:00"),
        ("09:02", [Absent(dag())], ""),
        ("09:02:04", [Loaded([dag()])], ""),
        ("09:03", [Absent(dag())], ""),
        ("09:03:04", [Loaded([dag()]), "end a"], "success a 08:00, launch a 08:10"),
    ],
}

CLOCK_STEPS = {
    "a fire that was launched does not come again": [
        ("09:00", [load(dag())], "launch a 09:00"),
        ("09:10", ["end a"], "success a 09:00, launch a 09:10"),
        ("09:05", ["end a"], "step, success a 09:10"),
        ("09:10", [], "step"),
        ("09:20", [], "launch a 09:20"),
    ],
    "a fire that was only passed over comes again": [
        ("09:01", [load(dag())], ""),
        ("09:35", [], "missed a 09:10 x2, launch a 09:30"),
        ("09:15", ["end a"], "step, success a 09:30"),
        ("09:20", [], "launch a 09:20"),
        ("09:30", ["end a"], "success a 09:20"),
    ],
    "a DAG that came late has its earlier fires": [
        ("09:01", [], ""),
        ("09:25", [Loaded([dag()])], ""),
        ("09:15", [], "step"),
        ("09:20", [], "launch a 09:20"),
    ],
    "a DAG that was only edited does not": [
        ("09:10", [load(dag())], "launch a 09:10"),
        ("09:20", ["end a"], "success a 09:10, launch a 09:20"),
        ("09:25", ["end a", Loaded([dag(retries=1)])], "success a 09:20"),
        ("09:15", [], "step"),
        ("09:20", [], ""),
    ],
    "the store's backfills hold a fire back": [
        ("09:15", [load(dag())], ""),
        ("09:05", [Claimed({}, {"a": frozenset([at("09:10")])})], "step"),
        ("09:10", [], "skipped a 09:10"),
    ],
    "the store's claims hold a fire back": [
        ("09:15", [load(dag())], ""),
        ("09:05", [Claimed({"a": [(at("09:10"), at("09:10"))]})], "step"),
        ("09:10", [], ""),
    ],
    "a timeout keeps its length": [
        ("09:00", [load(daily(timeout="5m"))], "launch a 09:00"),
        ("08:00", [], "step"),
        ("08:04:59", [], ""),
        ("08:05", [], "time out a"),
    ],
    "a retry's wait keeps its length": [
        ("09:00", [load(RETRIED)], "try a 09:00"),
        ("09:01", ["fail a"], "failed a 09:00, pending a 09:00 #2"),
        ("08:01", [], "step"),
        ("08:05:59", [Loaded([RETRIED])], ""),
        ("08:06", [], "try a 09:00 #2"),
    ],
    "an absent DAG has missed nothing in time that the clock has leapt over": [
        ("09:09", [load(dag())], ""),
        ("08:09", [Absent(dag())], "step"),
        ("09:11", [Loaded([dag()])], "step, missed a 09:10"),
    ],
    "a person's wait keeps its length": [
        ("09:01", [load(daily(invalid="typo")), asked("09:01")], ""),
        ("08:01", [], "step"),
        ("08:01:04", [Loaded([daily(invalid="typo")])], ""),
        ("08:01:04.5", [], ""),
        ("08:01:05", [], "skipped a 09:01"),
    ],
    "an absence keeps its length": [
        ("09:01", [load(daily())], ""),
        ("09:02", [Absent(daily())], ""),
        ("08:02", [], "step"),
        ("08:06:59", [], ""),
        ("08:07", [], "remove a"),
    ],
    "an absent DAG goes on from where the clock has gone back to": [
        ("09:09", [load(dag()), Absent(dag())], ""),
        ("08:09", [], "step"),
        ("08:12", [Loaded([dag()])], "missed a 08:10"),
    ],
    "a manual success under the wrong clock skips one fire only": [
        ("09:01", [load(dag(skip_if_successful=True)), ManualSuccess("a", at("09:01"))], ""),
        ("08:01", [], "step"),
        ("08:10", [], "skipped a 08:10"),
        ("08:20", [], "launch a 08:20"),
    ],
    "a fire that was backfilled under the wrong clock is not run again": [
        ("09:01", [load(dag()), *backfills("09:10")], "launch a 09:10"),
        ("09:10", ["end a"], "success a 09:10, skipped a 09:10"),
    ],
}

OTHER_PROGRAMS = {
    "a rival has every fire skipped until it has gone": [
        ("09:00", [load(dag()), CompetingScheduler("why")], "skipped a 09:00"),
        ("09:10", [CompetingScheduler(None)], "launch a 09:10"),
    ],
    "a rival costs neither a retry nor a run that was asked for": [
        (
            "09:00",
            [load(daily(retries=1, retry_wait="5m"), daily("b"))],
            "try a 09:00, launch b 09:00",
        ),
        ("09:01", ["fail a", "end b"], "failed a 09:00, pending a 09:00 #2, success b 09:00"),
        (
            "09:06",
            [CompetingScheduler("why"), asked("09:06", name="b")],
            "launch b 09:06, launch a 09:00 #2",
        ),
    ],
    "beside a rival, a restart schedule only ends our own run": [
        (
            "09:00",
            [load(daily(restart_schedule="5 9 * * *", overlap_policy="allow"))],
            "launch a 09:00",
        ),
        ("09:05", [CompetingScheduler("why"), ForeignRuns("a", ("x",))], "cancel a"),
    ],
    "a restart schedule ends a run elsewhere, and waits for it": [
        (
            "09:00",
            [load(dag(schedule=None, restart_schedule="5 9 * * *")), ForeignRuns("a", ("x",))],
            "",
        ),
        ("09:05", [], "have x cancelled, pending a 09:05"),
        ("09:06", [ForeignRuns("a", ())], "launch a 09:05"),
    ],
    "a run elsewhere that is being cancelled costs no fire": [
        ("09:01", [load(dag(stop_schedule="10 9 * * *")), ForeignRuns("a", ("x",))], ""),
        ("09:10", [], "have x cancelled, pending a 09:10"),
    ],
    "allow launches beside a run elsewhere": [
        ("09:00", [load(dag(overlap_policy="allow")), ForeignRuns("a", ("x",))], "launch a 09:00"),
    ],
}

BACKFILLS = {
    "a fire waits for the one run of a backfill, and goes next": [
        ("09:09", [load(dag()), *backfills("08:00", "08:10")], "launch a 08:00"),
        ("09:10", [], "pending a 09:10"),
        ("09:11", ["end a"], "success a 08:00, launch a 09:10"),
        ("09:12", ["end a"], "success a 09:10, launch a 08:10"),
    ],
    "a fire that a backfill has made late costs no later one": [
        ("09:09", [load(dag()), *backfills("08:00")], "launch a 08:00"),
        ("09:10", [], "pending a 09:10"),
        ("09:17", ["end a"], "success a 08:00, launch a 09:10"),
        ("09:20", [], "pending a 09:20"),
        ("09:27", ["end a"], "success a 09:10, launch a 09:20"),
    ],
    "a fire that would have overlapped without the backfill is still skipped": [
        ("09:09", [load(dag()), *backfills("08:00")], "launch a 08:00"),
        ("09:10", [], "pending a 09:10"),
        ("09:20", [], "pending a 09:20"),
        ("09:25", ["end a"], "success a 08:00, launch a 09:10"),
        ("09:30", [], "pending a 09:30"),
        ("09:39", ["end a"], "success a 09:10, skipped a 09:20, launch a 09:30"),
    ],
    "latest keeps each fire that a backfill holds up": [
        ("09:09", [load(dag(overlap_policy="latest")), *backfills("08:00")], "launch a 08:00"),
        ("09:10", [], "pending a 09:10"),
        ("09:20", [], "pending a 09:20"),
        ("09:21", ["end a"], "success a 08:00, launch a 09:10"),
        ("09:30", [], "pending a 09:30"),
        ("09:40", [], "skipped a 09:30, pending a 09:40"),
        ("09:41", ["end a"], "success a 09:10, launch a 09:20"),
    ],
    "a backfill's retry holds up no fire while it waits": [
        ("09:08", [load(dag(retries=1, retry_wait="1h")), *backfills("08:00")], "try a 08:00"),
        ("09:09", ["fail a"], "failed a 08:00, pending a 08:00 #2"),
        ("09:10", [], "try a 09:10"),
    ],
    "in a named queue another DAG's fires go before a backfill": [
        (
            "09:09",
            [load(daily(queue="db"), dag("b", queue="db")), *backfills("07:00", "08:00")],
            "launch a 07:00",
        ),
        ("09:10", [], "pending b 09:10"),
        ("09:20", [], "pending b 09:20"),
        ("09:21", ["end a"], "success a 07:00, launch b 09:10"),
    ],
    "a backfill elsewhere changes nothing for a DAG": [
        ("09:09", [load(daily(), dag("b")), *backfills("08:00")], "launch a 08:00"),
        ("09:10", [], "launch b 09:10"),
        ("09:20", [], "skipped b 09:20"),
    ],
    "once a backfill is over, overlap is as it was": [
        ("09:08", [load(dag()), *backfills("08:00")], "launch a 08:00"),
        ("09:10", ["end a"], "success a 08:00, launch a 09:10"),
        ("09:20", [], "skipped a 09:20"),
    ],
}

TABLES = (
    OVERLAP
    | DOWNTIME
    | RETRIES
    | PAUSES
    | STOPS
    | TIMEOUTS
    | CLOCK_STEPS
    | OTHER_PROGRAMS
    | BACKFILLS
)


@pytest.mark.parametrize("name", TABLES)
def test_the_state_machine_decides_as_the_table_says(name):
    Play(TABLES[name])


def test_a_full_pool_delays_runs_in_order():
    rows = [
        (
            "09:00",
            [load(dag("a"), dag("b"), dag("c"))],
            "launch a 09:00, pending b 09:00, pending c 09:00",
        ),
        ("09:01", ["end a"], "success a 09:00, launch b 09:00"),
    ]
    Play(rows, workers=1)


@pytest.mark.parametrize(
    ("external", "decided"), [(True, "launch b 09:00"), (False, "pending b 09:00")]
)
def test_only_this_processs_runs_take_up_its_workers(external, decided):
    Play([("09:00", [load(daily("b")), going("08:00", external=external)], decided)], workers=1)


def test_runs_that_end_together_each_free_a_worker():
    rows = [
        (
            "09:00",
            [load(*map(daily, "abcd"))],
            "launch a 09:00, launch b 09:00, pending c 09:00, pending d 09:00",
        ),
        (
            "09:01",
            ["end a", "end b"],
            "success a 09:00, success b 09:00, launch c 09:00, launch d 09:00",
        ),
    ]
    Play(rows, workers=2)


def test_a_fire_that_waits_for_its_dag_to_be_fixed_is_stored_as_such():
    *_, queued = Play([("09:00", [], "")]).machine.advance(
        t("09:00"), [load(dag(invalid="typo", catchup_window="1h"))]
    )
    assert queued.run.reason == "it waits for its DAG to be fixed"


def test_another_processs_run_frees_no_worker_when_it_ends():
    rows = [
        (
            "09:00",
            [load(daily("b"), daily("c")), going("08:00")],
            "launch b 09:00, pending c 09:00",
        ),
        ("09:01", [Released("x")], ""),
    ]
    Play(rows, workers=1)


def test_a_named_queue_lets_as_many_go_as_its_limit():
    dags = [daily(name, queue="db") for name in "abc"]
    Play(
        [("09:00", [load(*dags)], "launch a 09:00, launch b 09:00, pending c 09:00")],
        queues={"db": 2},
    )


@pytest.mark.parametrize(
    ("queue", "limits", "workers"),
    [("other", {"other": 1}, 9), ("db", {"db": 2}, 9), (None, {}, 2)],
)
def test_a_backfill_that_is_in_nobodys_way_spares_no_fire_from_overlap(queue, limits, workers):
    rows = [
        (
            "09:09",
            [load(daily(queue="db"), dag("b", queue=queue)), *backfills("08:00")],
            "launch a 08:00",
        ),
        ("09:10:01", [], "launch b 09:10"),
        ("09:20", [], "skipped b 09:20"),
    ]
    Play(rows, workers, limits)


def test_a_backfill_that_fills_the_pool_lets_fires_go_first():
    dags = daily(overlap_policy="allow"), dag("b")
    rows = [
        ("09:09", [load(*dags), *backfills("07:00", "08:00")], "launch a 07:00"),
        ("09:10", [], "pending b 09:10"),
        ("09:20", [], "pending b 09:20"),
        ("09:21", ["end a"], "success a 07:00, launch b 09:10"),
    ]
    Play(rows, workers=1)


@pytest.mark.parametrize(
    ("policy", "first"), [("all", []), ("latest", backfills("2026-12-01T08:00"))]
)
def test_a_dag_queues_at_most_a_thousand_fires(policy, first):
    play = Play([("00:00:30", [load(dag(schedule=None, overlap_policy=policy))], "")])
    play.iteration(
        t("00:00:30"),
        [Loaded([dag(schedule="* * * * *", overlap_policy=policy)]), *(first or [going("00:00")])],
    )
    for minute in range(1, 1003):
        play.iteration(t("00:00") + minute * MINUTE, [])
    assert [named(run) for run in play.records] == ["a 00:01", "a 00:02"]


@pytest.mark.parametrize(
    ("events", "wake_at"),
    [
        ([load(dag())], "09:10"),
        ([load(dag(timeout="3m"))], "09:03"),
        ([load(dag(), daily("b")), Absent(daily("b"))], "09:05"),
        ([load(dag(retries=1, retry_wait="5m")), stored_retry("08:00", "09:02")], "09:02"),
        ([CLOSE, going("08:59", external=False, timeout="5m")], "09:04"),
    ],
)
def test_it_asks_to_be_woken_for_the_first_fire_timeout_removal_or_retry(events, wake_at):
    play = Play([("09:00", [], "")])
    play.iteration(t("09:00"), events)
    assert play.machine.wake_at == at(wake_at)


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        ("skip passes over a fire beside a run", "overlap: an earlier run has not finished"),
        ("latest keeps only the newest fire waiting", "overlap: a newer fire took its place"),
        ("a pause skips fires until it ends", "the DAG is paused"),
        ("downtime within a pause is skipped, not missed", "the DAG is paused"),
        ("suspension drops the queue", "the DAG is suspended"),
        ("a stall runs the latest fire", "the scheduler was down or behind"),
        ("an invalid DAG's fire is missed", "the DAG is invalid: typo"),
        (
            "an invalid DAG's fire waits for as long as catch-up covers it",
            "the DAG is invalid: typo",
        ),
        ("a person waits five seconds for an invalid DAG", "the DAG is invalid: typo"),
        ("a person waits five seconds for a file that has gone", "the DAG's file is not there"),
        ("a removal in the wait makes the failure final", "the DAG was removed"),
        ("a stop schedule in the wait makes the failure final", "its stop schedule fired"),
        ("a stop in the wait makes the failure final", "why"),
        ("a start leaves out a fire that has been backfilled", "it has been backfilled"),
    ],
)
def test_a_fire_that_does_not_run_says_why(table, reason):
    assert {run.reason for run in Play(TABLES[table]).records if run.started is None} == {reason}


def test_at_most_a_thousand_fires_are_caught_up():
    machine = StateMachine(DueQueue(t("2027-01-02"), t("2027-01-02")), workers=1)
    every_minute = dag(schedule="* * * * *", catchup_window=DAY)
    _, missed, *kept = machine.advance(
        t("2027-01-02"), [load(every_minute, histories={"a": History(at("00:00"))})]
    )
    assert (missed.count, missed.last, len(kept)) == (440, t("07:20"), 1000)


@pytest.mark.parametrize(
    "limits",
    [
        {"workers": 0},
        {"workers": "2"},
        {"queues": ["db"]},
        {"queues": {"db": 0}},
        {"queues": {"db": "1"}},
    ],
)
def test_a_pool_or_a_queue_that_could_run_nothing_is_refused(limits):
    with pytest.raises(CronError, match=f"^{next(iter(limits))}: "):
        simulate([dag()], t("09:00"), t("10:00"), **limits)


def test_a_retry_that_waits_is_stored_with_its_time_and_its_origin():
    play = Play([("09:01", [load(RETRIED), asked("09:01")], "try a 09:01")])
    failed, queued = play.machine.advance(t("09:02"), [play.event("fail-holding a", t("09:02"))])
    assert (queued.not_before, queued.origin) == (
        at("09:07"),
        RunOrigin((), True, Failure(failed, handler_pending=True)),
    )


def test_a_retry_keeps_its_params_and_so_does_a_late_failure_handler():
    params = (("A", "1"),)
    play = Play(
        [
            (
                "09:01",
                [
                    load(daily(retries=2)),
                    Queued(record("09:01", "manual"), origin=RunOrigin(params)),
                ],
                "try a 09:01",
            )
        ]
    )
    _, retry = play.machine.advance(t("09:02"), [play.event("fail a", t("09:02"))])
    _, final_failure = play.machine.advance(
        t("09:03"), [Finished(retry.run.id, t("09:03"), "cancelled")]
    )
    assert (retry.origin.params, final_failure.params, final_failure.dag.name) == (
        params,
        params,
        "a",
    )
