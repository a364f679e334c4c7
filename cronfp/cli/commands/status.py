"""The `status` command, which says whether all is well, and the `forget` command."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Annotated

from typer import Argument, Exit, Option

from cronfp.cli.options import AsJson, Name, State, Tz
from cronfp.cli.output import TableRow, show, show_json, show_table, show_wrapped, wall_time
from cronfp.cli.stores import existing_store
from cronfp.core.dags.definition import with_command
from cronfp.core.english.words import counted
from cronfp.core.errors import CronError
from cronfp.core.records import BAD
from cronfp.core.times.durations import roughly
from cronfp.core.times.instants import Instant, instant, to_datetime
from cronfp.core.times.zones import zone_of
from cronfp.infra.clock import local_zone, now
from cronfp.scheduler.health.problems import OF_THE_SCHEDULER, Problem, command_line
from cronfp.scheduler.store.overview import DagStatus, FolderStatus, overview

_MOST_OF_A_KIND = 5


def status(
    live: Annotated[
        bool,
        Option("--live", help="For a health check: exit 1 only if a scheduler is not working."),
    ] = False,
    state: State = None,
    name: Name = None,
    tz: Tz = None,
    as_json: AsJson = False,
) -> None:
    """Show any problems, and then the state of each DAG. Exit 1 if there is a problem.

    Example: cronfp status
    """
    present = now(zone_of(tz) or _usual_zone())
    store = existing_store(state)
    folders = overview(store, present, name)
    if as_json:
        _show_json(folders)
    else:
        _show_problems(folders, store.option)
        for folder in folders:
            _show_folder(folder, present)
    codes = {problem.code for folder in folders for problem in folder.problems}
    if live:
        codes &= set(OF_THE_SCHEDULER)
    raise Exit(1 if codes else 0)


def forget(
    path: Annotated[
        str, Argument(metavar="PATH", help="The folder, its --name, or one file in it.")
    ],
    state: State = None,
) -> None:
    """Stop reporting problems for a folder that you no longer use. Its history is kept.

    Example: cronfp forget /srv/old-dags
    """
    with existing_store(state).requests() as requests:
        requests.forget(path, instant(now(UTC)))
    show(f"{path}: forgotten, until it is scheduled again")


def _usual_zone() -> tzinfo:
    try:
        return local_zone()
    except CronError:
        return UTC


def _show_json(folders: Sequence[FolderStatus]) -> None:
    for folder in folders:
        place = {"folder": folder.folder_key}
        pids = [leadership.pid for leadership in folder.schedulers]
        bad_files = [problem.message for problem in folder.problems if problem.code == "invalid"]
        show_json(
            {
                "kind": "scheduler",
                **place,
                "alive": bool(pids),
                "starting": folder.is_starting,
                "pids": pids,
                "problems": bad_files,
            }
        )
        for dag in folder.dags:
            runs = {
                "running": [run._asdict() for run in dag.running],
                "last": dag.last and dag.last._asdict(),
                "to_retry": dag.to_retry and dag.to_retry._asdict(),
            }
            show_json({"kind": "dag", **place, **dag._asdict(), **runs})
        for problem in folder.problems:
            show_json(
                {
                    "kind": "problem",
                    **place,
                    "code": problem.code,
                    "dag": problem.dag,
                    "message": problem.message,
                }
            )


def _show_problems(folders: Sequence[FolderStatus], state_option: str) -> None:
    by_code: dict[str, list[Problem]] = {}
    for folder in folders:
        for problem in folder.problems:
            by_code.setdefault(problem.code, []).append(problem)
    commands = {dag.name: dag.command for folder in folders for dag in folder.dags}
    for code, problems in by_code.items():
        for problem in problems[:_MOST_OF_A_KIND]:
            text = f"{problem.subject}: {code}: {problem.message}"
            show_wrapped(with_command(text, commands.get(problem.subject)), word="problem")
            if problem.command != "status":
                show(f"  {command_line(problem.command, state_option)}")
        if len(problems) > _MOST_OF_A_KIND:
            show_wrapped(
                f"and {len(problems) - _MOST_OF_A_KIND:,} more {code}; --json lists them all",
                word="problem",
            )
    if not by_code:
        show_wrapped(_summary_without_problems(folders), word="ok")


def _summary_without_problems(folders: Sequence[FolderStatus]) -> str:
    if not folders:
        return "nothing is scheduled with this state file"
    if any(folder.is_starting for folder in folders):
        return "the scheduler is starting"
    if retrying := sum(bool(dag.next_retry) for folder in folders for dag in folder.dags):
        return f"no problem yet, but {counted(retrying, 'DAG')} failed and will be retried"
    return "all is well"


def _show_folder(folder: FolderStatus, present: datetime) -> None:
    at = instant(present)
    alive = (
        f"scheduler running for {roughly(at - instant(each.since))}, pid {each.pid}"
        for each in folder.schedulers
    )
    print()
    otherwise = "scheduler starting" if folder.is_starting else "no scheduler"
    show_wrapped(f"{folder.folder_key or '(no name)'}: {'; '.join(alive) or otherwise}")
    with_problems = {problem.dag for problem in folder.problems}

    def urgency(dag: DagStatus) -> tuple[bool, bool, bool, Instant]:
        is_missed = dag.last is not None and dag.last.status == "missed"
        next_at = instant(dag.next) if dag.next else Instant.max
        return (
            dag.name not in with_problems,
            not (is_missed or dag.next_retry),
            not dag.running,
            next_at,
        )

    if folder.dags:
        headings = "DAG", "STATE", "LAST", "AGO", f"NEXT ({present:%Z})", "IN"
        show_table(headings, [_row(dag, present) for dag in sorted(folder.dags, key=urgency)])
    for each in folder.unscheduled:
        show_wrapped(
            f"{each.dag}: {each.reason}, since {roughly(at - each.since)} ago", word="note"
        )


def _row(dag: DagStatus, present: datetime) -> TableRow:
    at = instant(present)
    last = ["-", ""]
    if dag.last:
        ended = dag.last.finished or dag.last.started or dag.last.last
        last = [dag.last.status, roughly(at - instant(ended))]
    coming = ["-", ""]
    if dag.next:
        coming = [wall_time(to_datetime(dag.next, present.tzinfo)), roughly(instant(dag.next) - at)]
    note = with_command("; ".join(_remarks(dag, present)), dag.command).strip()
    return TableRow((dag.name, dag.state, *last, *coming), note)


def _remarks(dag: DagStatus, present: datetime) -> list[str]:
    at = instant(present)
    remarks = [
        f"running for {roughly(at - instant(run.started))}"
        for run in dag.running[:1]
        if run.started
    ]
    if len(dag.running) > 1:
        remarks.append(f"{len(dag.running)} at once")
    if dag.queued:
        remarks.append(f"{dag.queued} queued")
    if dag.last and dag.last.reason and dag.last.status in BAD and dag.last != dag.to_retry:
        remarks.append(f"last {dag.last.status}: {dag.last.reason}")
    if dag.next_retry and dag.to_retry:
        due = to_datetime(dag.next_retry, present.tzinfo).replace(microsecond=0)
        wait = roughly(max(instant(due) - at, timedelta(0)))
        remarks.append(
            f"failed: {dag.to_retry.reason}; its retry is due at {wall_time(due)}, in {wait}"
        )
    if dag.skips:
        success = f"{roughly(at - instant(dag.last_success))} ago" if dag.last_success else "none"
        remarks.append(f"its precondition skipped the last {counted(dag.skips, 'run')}")
        remarks.append(f"last success: {success}")
    return remarks
