"""Turn the facts about a folder into problems. All is well only if there are none."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, timedelta
from typing import Literal, NamedTuple

from cronfp.core.english.words import counted
from cronfp.core.errors import CronError
from cronfp.core.records import FAILURES, SHUT_DOWN, Run, describe_fires
from cronfp.core.schedules.queries import cron_next
from cronfp.core.times.durations import ONE_HOUR, ONE_MINUTE, ONE_SECOND, roughly
from cronfp.core.times.instants import Instant, instant, time_at
from cronfp.scheduler.health.facts import DagFacts, EmptyFolder, FolderFacts, SchedulerFacts

Code = Literal[
    "no-scheduler",
    "stalled",
    "store",
    "rival",
    "stranded",
    "invalid",
    "cannot-run",
    "failed",
    "blocked",
    "empty",
    "undelivered",
]
OF_THE_SCHEDULER: tuple[Code, ...] = ("no-scheduler", "stalled", "store")
"""The problems that a restart may cure."""

STALLED_AFTER = ONE_MINUTE
BLOCKED_AFTER = ONE_MINUTE
_STORE_FAILING_AFTER = 2 * ONE_SECOND  # a store that is busy for a moment is no problem
_UNDELIVERED_AFTER = 5 * ONE_MINUTE
_MANY_FIRES = 5
_MANY_COPIES = 3


class Problem(NamedTuple):
    """Something that keeps a job from running. Its `subject` is a DAG, a file or a folder.

    `command` is what to type next, after `cronfp`. A deploy may cause a problem for a moment, so no
    alert is sent until it has lasted for `debounce`.
    """

    code: Code
    subject: str
    message: str
    command: str = "status"
    dag: str | None = None
    run: Run | None = None
    debounce: timedelta = timedelta(0)


def command_line(command: str, state_option: str) -> str:
    """Return a command in full. `state_option` names the state file, if that is needed."""
    if not state_option or command.startswith("check "):
        return f"cronfp {command}"
    return f"cronfp {command} {state_option}"


def problems_of(folder: FolderFacts, at: Instant) -> list[Problem]:
    """Return all the problems of a folder, the most serious first."""
    problems = [*_of_schedulers(folder), *_of_dagu(folder), *_of_files(folder, at)]
    for dag in folder.dags:
        if "absent" not in dag.notes:
            problems += _of_dag(dag, folder, at)
    if folder.undelivered and at - folder.undelivered.since >= _UNDELIVERED_AFTER:
        total, since, reason = folder.undelivered
        message = f"{counted(total, 'alert')} could not be sent for {roughly(at - since)}: {reason}"
        problems.append(Problem("undelivered", folder.name, message))
    return problems


def _of_schedulers(folder: FolderFacts) -> Iterator[Problem]:
    forget = f"forget {shlex.quote(folder.name)}"
    choice = "start it again or, if it is gone for good, forget it"
    if folder.is_disk_full:
        # A scheduler that starts on a full disk can't even show that it is there.
        message = "the state file's disk is full, so runs can't be recorded or launched; free some"
        yield Problem("store", folder.name, message)
    elif not folder.has_scheduler:
        yield Problem("no-scheduler", folder.name, f"no scheduler is running; {choice}", forget)
    elif folder.unattended:
        files = sorted(folder.unattended)
        more = f" and {len(files) - 1} more" if len(files) > 1 else ""
        message = f"no scheduler is running for {files[0]}{more}; {choice}"
        yield Problem("no-scheduler", folder.name, message, f"forget {shlex.quote(files[0])}")
    for scheduler in folder.schedulers:
        for problem in _of_scheduler(scheduler, folder.name):
            if not (problem.code == "store" and folder.is_disk_full):
                yield problem


def _of_scheduler(scheduler: SchedulerFacts, folder: str) -> Iterator[Problem]:
    if scheduler.silent_for >= STALLED_AFTER:
        message = (
            f"its scheduler, pid {scheduler.pid}, "
            f"has done nothing for {roughly(scheduler.silent_for)}"
        )
        yield Problem("stalled", folder, message)
    if scheduler.store_error and scheduler.store_failing_for >= _STORE_FAILING_AFTER:
        message = (
            f"the state file can't be written, so nothing is launched: {scheduler.store_error}"
        )
        yield Problem("store", folder, message)


def _of_dagu(folder: FolderFacts) -> Iterator[Problem]:
    """Yield the problems with Dagu. Their notes are only current while a scheduler is running."""
    if not folder.has_scheduler:
        return
    if competitor := folder.notes.get("rival"):
        yield Problem(
            "rival",
            folder.name,
            f"{competitor.text}, so every fire is skipped; stop one of the two",
        )
    if stranded := folder.notes.get("stranded"):
        yield Problem("stranded", folder.name, stranded.text)


def _of_files(folder: FolderFacts, at: Instant) -> Iterator[Problem]:
    check = _check_command(folder)
    for file, message in folder.mistakes.items():
        yield Problem("invalid", file, message, check, debounce=3 * ONE_SECOND)
    if folder.empty_folder:
        debounce = (
            10 * ONE_SECOND if _has_missed_a_fire(folder.empty_folder, at) else 5 * ONE_MINUTE
        )
        yield Problem(
            "empty",
            folder.name,
            "it had scheduled DAGs, and now has none",
            check,
            debounce=debounce,
        )


def _check_command(folder: FolderFacts) -> str:
    return f"check {shlex.join(folder.source)}" if folder.source else "status"


def _has_missed_a_fire(empty_folder: EmptyFolder, at: Instant) -> bool:
    """Return whether a fire has passed since the folder became empty."""
    for schedule in empty_folder.schedules:
        with suppress(CronError):
            fire = cron_next(schedule, time_at(empty_folder.since, UTC))
            if fire and instant(fire) <= at:
                return True
    return not empty_folder.schedules


def _of_dag(dag: DagFacts, folder: FolderFacts, at: Instant) -> Iterator[Problem]:
    name = shlex.quote(dag.name)
    reason = _why_it_cannot_run(dag)
    if reason:
        command = f"logs {name}" if reason == dag.missing_command else _check_command(folder)
        yield Problem("cannot-run", dag.name, reason, command, dag.name, debounce=3 * ONE_SECOND)
    if dag.result and has_gone_wrong(dag.result) and not dag.is_off:
        yield failure_of(dag.result)
    if elsewhere := dag.notes.get("elsewhere"):
        length = at - elsewhere.since
        if effect := _effect_of_a_hang(dag, length, folder):
            message = f"its run {elsewhere.text} in Dagu has been running for {roughly(length)}"
            yield Problem(
                "blocked",
                dag.name,
                f"{message}, and {effect}",
                dag=dag.name,
            )
            return
    for run in dag.open_runs:
        if run.status == "running" and run.started:
            length = at - instant(run.started)
            if effect := _effect_of_a_hang(dag, length, folder):
                message = f"its run has been running for {roughly(length)}, and {effect}"
                yield Problem(
                    "blocked", dag.name, message, f"logs {name} --run {run.id}", dag.name, run
                )
                return


def _why_it_cannot_run(dag: DagFacts) -> str | None:
    if not dag.is_scheduled or dag.is_off:
        return None
    note = dag.notes.get("retired") or dag.notes.get("unfit")
    return note.text if note else dag.missing_command


def has_gone_wrong(run: Run) -> bool:
    """Return whether a launched run ended badly, other than by a person's request."""
    if run.status == "cancelled":
        return run.reason == SHUT_DOWN
    return run.status in FAILURES


def failure_of(run: Run) -> Problem:
    """Return the problem that reports a failed run."""
    attempt = f", attempt {run.attempt}" if run.attempt > 1 else ""
    message = f"{describe_fires(run.scheduled, run.last, run.count)}{attempt}: {run.reason}"
    return Problem(
        "failed", run.dag, message, f"logs {shlex.quote(run.dag)} --run {run.id}", run.dag, run
    )


def _effect_of_a_hang(dag: DagFacts, length: timedelta, folder: FolderFacts) -> str | None:
    """Say what a long run is doing to later fires, or return None if that is no cause for alarm."""
    if length < BLOCKED_AFTER or dag.is_bounded or 2 * dag.longest_success >= length:
        return None
    is_very_long = length >= ONE_HOUR
    held_up = [dag, *_waiting_behind(dag, folder)]
    fires = sum(each.skipped_fires + len(_waiting_fires(each.open_runs)) for each in held_up)
    if fires >= _MANY_FIRES or (fires and is_very_long):
        return f"has blocked {counted(fires, 'fire')}"
    copies = sum(run.status == "running" and run.trigger == "schedule" for run in dag.open_runs)
    if copies >= _MANY_COPIES or (copies > 1 and is_very_long):
        return f"{copies} copies have piled up"
    return None


def _waiting_behind(dag: DagFacts, folder: FolderFacts) -> list[DagFacts]:
    """Return the idle DAGs that wait for a worker, or for a slot in this DAG's queue."""
    running = sum(run.status == "running" for each in folder.dags for run in each.open_runs)
    is_pool_full = folder.workers is not None and running >= folder.workers
    return [
        other
        for other in folder.dags
        if _waiting_fires(other.open_runs)
        and all(run.status == "pending" for run in other.open_runs)
        and (is_pool_full or (dag.queue is not None and other.queue == dag.queue))
    ]


def _waiting_fires(runs: Sequence[Run]) -> list[Run]:
    return [run for run in runs if run.status == "pending" and run.trigger == "schedule"]
