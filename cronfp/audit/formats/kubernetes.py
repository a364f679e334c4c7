"""Read Kubernetes CronJobs, and validate them as the API server does."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import pairwise
from pathlib import Path

from cronfp.audit.formats.found import Unread
from cronfp.audit.formats.templates import FILLED_IN, is_filled_in
from cronfp.core.dags.definition import DagDefinition, OverlapPolicy
from cronfp.core.dags.file_details import FileDetails
from cronfp.core.dags.findings import Finding
from cronfp.core.document import Table
from cronfp.core.errors import did_you_mean, printable, quote
from cronfp.core.schedules.parse import parse_schedule
from cronfp.core.schedules.queries import next_fire
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.times.clock_changes import STANDING_YEARS
from cronfp.core.times.instants import instant
from cronfp.core.times.zones import zone_name, zone_of

_ABOUT_TIME = ("timeZone", "suspend", "concurrencyPolicy", "startingDeadlineSeconds")
_KEYS = (
    "schedule",
    *_ABOUT_TIME,
    "jobTemplate",
    "successfulJobsHistoryLimit",
    "failedJobsHistoryLimit",
)
_LONGEST_NAME = 52
_DNS_LABEL = "[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_DNS_SUBDOMAIN = re.compile(rf"{_DNS_LABEL}(?:\.{_DNS_LABEL})*").fullmatch
_CONTROLLERS_PACE = timedelta(seconds=10)
_SHORT_DEADLINE = Finding(
    "short-deadline",
    "The controller looks every 10 seconds, "
    "so with a shorter startingDeadlineSeconds the job may never start.",
    "Give it 60 or more.",
)


def cron_jobs_in(document: Table) -> Iterator[Table]:
    """Yield the CronJobs with a schedule in a document, which may be a `List`.

    A patch often has none.
    """
    spec = document.get("spec")
    if document.get("kind") in ("List", "CronJobList"):
        for item in document.entries("items"):
            if isinstance(item, Table):
                yield from cron_jobs_in(item)
    elif _is_cron_job(document) and isinstance(spec, Table) and "schedule" in spec:
        yield document


def _is_cron_job(document: Table) -> bool:
    version = str(document.get("apiVersion", FILLED_IN))
    if is_filled_in(version):
        return document.get("kind") == "CronJob"
    return version.startswith("batch/")  # its kind may be misspelt


def read_cron_job(job: Table, path: Path, tz: tzinfo) -> Iterator[DagDefinition | Unread]:
    """Yield a CronJob as a DAG. `tz` is the controller's zone.

    A setting that a template fills in is reported as unread, and gets its default.
    """
    if job.get("kind") != "CronJob" and not is_filled_in(str(job.get("kind"))):
        raise job.error("kind", "only a CronJob has a schedule", "write kind: CronJob")
    version = str(job.get("apiVersion"))
    if version.startswith("batch/") and version != "batch/v1" and not is_filled_in(version):
        problem = f"Kubernetes has served no {quote(version)} CronJob since version 1.25"
        raise job.error("apiVersion", problem, "write batch/v1")
    spec = job.table_as_written("spec")
    _check_keys(spec)
    name = _name(job) or path.stem
    if is_filled_in(spec.text("schedule") or ""):
        yield Unread(path, spec.lines["schedule"])
        return
    for key in _ABOUT_TIME:
        if is_filled_in(spec.text(key) or ""):
            yield Unread(path, spec.lines[key], f"a template fills in its {key}")
            del spec[key]
    zone = _zone(spec) or tz
    with spec.blamed("schedule"):
        schedule = parse_schedule(spec.text("schedule") or "", tz=zone, dialect="kubernetes")
    deadline = _deadline(spec)
    is_short = deadline is not None and deadline < _CONTROLLERS_PACE
    yield DagDefinition(
        printable(name),
        schedule,
        path,
        overlap_policy=_overlap_policy(spec, schedule),
        stop_schedule=schedule if spec.text("concurrencyPolicy") == "Replace" else None,
        suspended=spec.flag("suspend"),
        details=FileDetails(
            findings=(_SHORT_DEADLINE,) if is_short else (), line=spec.lines["schedule"]
        ),
    )


def _check_keys(spec: Table) -> None:
    for key in spec:
        is_a_directive = key.startswith("$") or is_filled_in(key)  # such as a patch's `$patch`
        if key not in _KEYS and not is_a_directive:
            remedy = did_you_mean(key, _KEYS) or "move it under jobTemplate, or remove it"
            raise spec.error(key, "a CronJob's spec has no such key", remedy)


def _name(job: Table) -> str | None:
    if not isinstance(job.get("metadata"), Table):
        return None
    metadata = job.table_as_written("metadata")
    name = metadata.text("name")
    if not name or is_filled_in(name):
        return None
    if len(name) > _LONGEST_NAME:
        problem = f"a CronJob's name may have at most {_LONGEST_NAME} characters"
        raise metadata.error("name", problem, "shorten it")
    if not _DNS_SUBDOMAIN(name):
        remedy = "use lower-case letters and digits, with - or . between them"
        raise metadata.error("name", f"the API server refuses the name {quote(name)}", remedy)
    return name


def _zone(spec: Table) -> tzinfo | None:
    """Read `timeZone`, which must be spelt exactly as in the zone database."""
    if spec.get("timeZone") is None:
        return None
    name = spec.text("timeZone")
    if not name or name.startswith(("+", "-")):
        remedy = "write one such as Europe/Madrid, or leave the key out"
        raise spec.error("timeZone", f"{quote(name or '')} is not the name of a zone", remedy)
    with spec.blamed("timeZone"):
        zone = zone_of(name)
    if name != zone_name(zone):
        raise spec.error("timeZone", f"unknown time zone {quote(name)}", f"write {zone_name(zone)}")
    return zone


def _deadline(spec: Table) -> timedelta | None:
    seconds = spec.text("startingDeadlineSeconds")
    if seconds is None:
        return None
    if not re.fullmatch("[0-9]{1,12}", seconds):
        problem = f"{quote(seconds)} is not a number of seconds"
        raise spec.error("startingDeadlineSeconds", problem, "write it like 300")
    return timedelta(seconds=int(seconds))


def _overlap_policy(spec: Table, schedule: Schedule) -> OverlapPolicy:
    policy = spec.text("concurrencyPolicy") or "Allow"
    match policy:
        case "Allow":
            return "allow"
        case "Forbid":
            return "latest" if _usually_starts_late(schedule, _deadline(spec)) else "skip"
        case "Replace":
            return "skip"  # the old run is stopped first
    remedy = "write Allow, Forbid or Replace"
    raise spec.error("concurrencyPolicy", f"unknown policy {quote(policy)}", remedy)


def _usually_starts_late(schedule: Schedule, deadline: timedelta | None) -> bool:
    """Return whether a blocked fire usually still starts, rather than passing its deadline.

    A DAG has no deadline, so it gets whichever is true for most of the time between two fires.
    """
    if deadline is None:
        return True
    fires = next_fire(schedule, datetime(STANDING_YEARS[0], 1, 1, tzinfo=UTC))[:10]
    gaps = [instant(later) - instant(earlier) for earlier, later in pairwise(fires)]
    return any(deadline >= gap / 2 for gap in gaps)
