"""Load the DAGs that a command is pointed at, and describe them."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Literal

from cronfp.audit.finding import overlooked_dags
from cronfp.audit.formats.recognise import has_users, is_crontab
from cronfp.cli.options import dialect_from_option, no_crontab
from cronfp.cli.output import show_error
from cronfp.core.dags.definition import DagDefinition, with_details
from cronfp.core.dags.findings import Finding
from cronfp.core.errors import CronError
from cronfp.core.schedules.queries import cron_next
from cronfp.core.times.instants import format_time
from cronfp.explore.checks.lint import lint
from cronfp.scheduler.options import DagFiles
from cronfp.workflows.formats.crontab.jobs import CrontabJob
from cronfp.workflows.loaders.crontab import CrontabFile
from cronfp.workflows.loaders.dagu import DagFolder, is_dag_file
from cronfp.workflows.loaders.dagu_home import named_home
from cronfp.workflows.loaders.files import absolute, read_text


def crontab_kind(
    path: Path | None, crontab: bool, system: bool
) -> Literal["user", "system"] | None:
    """Return what kind of crontab a path is, by the options or else by looking, or None."""
    if path is None:
        if crontab or system:
            raise no_crontab()
        return None
    if system:
        return "system"
    if crontab:
        return "user"
    path = absolute(path)
    if path.is_dir():
        return "system" if path.name == "cron.d" else None
    if (
        is_dag_file(path.name)
        or not path.is_file()
        or not is_crontab(path, read_text(path, "replace"))
    ):
        return None
    return "system" if has_users(path) else "user"


def load_files(
    path: Path | None,
    tz: str | None,
    dialect: str,
    crontab: bool,
    system: bool,
    dagu_home: Path | None,
) -> tuple[list[DagDefinition], list[CronError], DagFiles]:
    """Load a folder or a crontab, and print its errors.

    Return the DAGs, the errors and the loader.
    """
    files: DagFiles
    if (kind := crontab_kind(path, crontab, system)) and path:
        files = CrontabFile(path, tz, kind == "system")
        errors = files.errors
        dags = [_with_its_running_name(job) for job in files.jobs]
    else:
        files = DagFolder(
            path or named_home(dagu_home).dags, tz, dialect_from_option(dialect), dagu_home
        )
        files.refresh()
        snapshot = files.contents()
        dags = snapshot.dags
        errors = list(snapshot.errors)
        if not (dags or errors):
            below = overlooked_dags(files)
            raise CronError(
                files.emptiness,
                remedy=f"subfolders are not read: {below[0]} is in one" if below else None,
            )
    for error in errors:
        show_error(error)
    return dags, errors, files


def _with_its_running_name(job: CrontabJob) -> DagDefinition:
    dag, name = job
    if name == dag.name:
        return dag
    return with_details(dag, notes=(*dag.details.notes, f"`cronfp run --crontab` calls it {name}"))


def findings_by_dag(dags: list[DagDefinition], start: datetime) -> dict[str, list[Finding]]:
    """Return the findings of `lint` by DAG name. A DAG with no finding has no entry."""
    found: dict[str, list[Finding]] = {}
    for finding in lint(dags, now=start):
        found.setdefault(finding.dag, []).append(Finding(*finding[:-1]))
    return found


def next_line(dag: DagDefinition, fire: datetime | None) -> str:
    """Return the line that says when a DAG next starts, or why it won't."""
    if fire:
        return f"next: {format_time(fire)}"
    return "next: suspended" if dag.suspended else "next: never"


def next_start(dag: DagDefinition, after: datetime) -> datetime | None:
    """Return a DAG's next fire, or None if it has none or the search gave up."""
    with suppress(CronError):
        return cron_next(dag.schedule, after) if dag.schedule and not dag.suspended else None
    return None
