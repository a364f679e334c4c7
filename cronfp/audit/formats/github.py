"""Read the schedules of GitHub Actions workflows."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from cronfp.audit.formats.found import Found, Unread, with_location
from cronfp.audit.formats.templates import FILLED_IN
from cronfp.core.dags.definition import DagDefinition, OverlapPolicy
from cronfp.core.dags.file_details import FileDetails
from cronfp.core.document import Node, Table
from cronfp.core.errors import CronError, did_you_mean, printable
from cronfp.core.schedules.parse import cron_parse
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.times.zones import zone_of

_EXPRESSION = re.compile(r"\$\{\{(.*?)\}\}", re.DOTALL)
_EMPTY_ON_A_SCHEDULE = re.compile(r"head_ref|base_ref|pull_request|inputs\.|event\.(?!schedule)")
_NEW_EACH_RUN = re.compile(r"github\.run_(?:id|number)")


def read_github_workflow(workflow: Table, path: Path) -> Iterator[Found]:
    """Yield a workflow as a DAG if it has a valid schedule, and each entry that can't be read."""
    # A tool that took `on` for a boolean writes it back so.
    triggers = workflow.get("on", workflow.get("true"))
    if not isinstance(triggers, Table):
        return
    yield from _misspelt_trigger(triggers, path)
    schedules = []
    lines = []
    for line, entry in triggers.numbered("schedule"):
        if _is_a_template(entry):
            yield Unread(path, line)
            continue
        try:
            schedules.append(_schedule(entry))
            lines.append(entry.lines["cron"] if isinstance(entry, Table) else line)
        except CronError as error:
            yield with_location(error, path, line)
    if not schedules:
        return
    for holder in (workflow, *_jobs(workflow)):
        try:
            _check_concurrency(holder.get("concurrency"))
        except CronError as error:
            yield with_location(error, path)
            return
    name = workflow.get("name")
    policy = _overlap_policy(workflow.get("concurrency"))
    yield DagDefinition(
        printable(name if name and isinstance(name, str) else path.stem),
        schedules,
        path,
        overlap_policy=policy,
        stop_schedule=schedules if policy == "skip" else None,
        details=FileDetails(line=lines[0], entries=tuple(zip(lines, schedules, strict=True))),
    )


def _misspelt_trigger(triggers: Table, path: Path) -> Iterator[CronError]:
    for key in triggers:
        if key != "schedule" and (remedy := did_you_mean(key, ["schedule"], cutoff=0.8)):
            yield with_location(triggers.error(key, "GitHub has no such event", remedy), path)


def _jobs(workflow: Table) -> list[Table]:
    jobs = workflow.get("jobs")
    return (
        [job for job in jobs.values() if isinstance(job, Table)] if isinstance(jobs, Table) else []
    )


def _check_keys(table: Table, known: Sequence[str]) -> None:
    for key in table:
        if key not in known and FILLED_IN not in key:
            remedy = did_you_mean(key, known) or f"the keys are {', '.join(known)}"
            raise table.error(key, "GitHub refuses this unknown key", remedy)


def _check_concurrency(settings: Node) -> None:
    if not isinstance(settings, Table):
        return
    _check_keys(settings, ("group", "cancel-in-progress", "queue"))
    if settings.get("queue") == "max" and _cancels(settings):
        problem = "GitHub refuses queue: max together with cancel-in-progress"
        raise settings.error("queue", problem, "keep one of them")


def _cancels(settings: Table) -> bool:
    return str(settings.get("cancel-in-progress")).lower() == "true"


def _is_a_template(entry: Node) -> bool:
    """Return whether an entry has a template tag. GitHub's own `${{ }}` is not allowed here."""
    if not isinstance(entry, Table):
        return False
    texts = [text for text in entry.values() if isinstance(text, str)]
    return any(FILLED_IN in text or text.startswith("$cron-") for text in texts)


def _overlap_policy(concurrency: Node) -> OverlapPolicy:
    """Map `concurrency` to an overlap policy. `skip` stands for cancelling the old run first."""
    settings = concurrency if isinstance(concurrency, Table) else Table.of({"group": concurrency})
    if not concurrency or _is_new_each_run(str(settings.get("group"))):
        return "allow"
    if _cancels(settings):
        return "skip"
    return "all" if settings.get("queue") == "max" else "latest"


def _is_new_each_run(group: str) -> bool:
    """Return whether a concurrency group is unique to each run.

    In `a || b`, the first value counts.
    """
    for expression in _EXPRESSION.findall(group):
        choices = expression.split("||")
        chosen = next((each for each in choices if not _EMPTY_ON_A_SCHEDULE.search(each)), "")
        if _NEW_EACH_RUN.search(chosen):
            return True
    return False


def _schedule(entry: Node) -> Schedule:
    if not isinstance(entry, Table) or "cron" not in entry:
        raise CronError(
            "cannot read this entry", field="schedule", remedy="write it like - cron: '0 9 * * *'"
        )
    _check_keys(entry, ("cron", "timezone"))
    with entry.blamed("timezone"):
        zone = zone_of(entry.text("timezone") or "UTC")
    with entry.blamed("cron"):
        return cron_parse(entry.text("cron") or "", tz=zone, dialect="github")
