"""Validate a crontab as cron itself would. The reference is cronie 1.7."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import tzinfo
from pathlib import Path

from cronfp.audit.formats.found import Found, Unread, with_location
from cronfp.audit.formats.templates import is_filled_in, without_templates
from cronfp.core.cron import diagnose
from cronfp.core.cron.classic import MACROS
from cronfp.core.cron.dialect import Dialect, Refusal
from cronfp.core.cron.grammar import read_expression
from cronfp.core.cron.systems import NO_EMPTY_ITEM, NO_RULES, NO_SIGN, SHORT_NAMES, LowerCaseMacros
from cronfp.core.dags.definition import DagDefinition, with_details
from cronfp.core.errors import CronError, quote
from cronfp.core.fields import (
    DAY_OF_MONTH,
    DAY_OF_WEEK,
    HOUR,
    MINUTE,
    MONTH,
    Field,
    one_of,
    plain,
    rising,
)
from cronfp.workflows.formats.crontab.backwards import as_cron_fires, remedy_for_range_to_sunday
from cronfp.workflows.formats.crontab.jobs import Account, read_crontab, schedule_of
from cronfp.workflows.formats.crontab.lines import FIELDS, is_blank, setting_in, split_job
from cronfp.workflows.formats.crontab.zones import has_posix_dst

_ALL = [field.name for field in FIELDS]
_NOBODY = Account(user="", home="")  # nothing is run


def _random(field: Field, text: str) -> Sequence[int] | None:
    """Parse `0~30`, in which either end may be left out.

    Which value cron picks doesn't matter here.
    """
    first, tilde, last = text.partition("~")
    if not tilde:
        return None
    return rising(field, f"{first or field.low}-{last or field.high}")


_CRONIE = Dialect(
    "cron",
    dict.fromkeys(
        (MINUTE, HOUR, replace(DAY_OF_MONTH, overflow=None), MONTH, DAY_OF_WEEK),
        one_of(_random, plain),
    ),
    days="vixie",
    macros=MACROS,
    layout=LowerCaseMacros(),
    refusals=[
        SHORT_NAMES,
        NO_EMPTY_ITEM,
        NO_SIGN,
        *NO_RULES,
        Refusal(_ALL, r"\?", "cron has no ?", "write *"),
        Refusal(_ALL, r"(?i)\bH\b", "cron has no H", "pick a value, or write ~ for a random one"),
        Refusal(_ALL, r"(?<![^,])\w*/", "a step needs a range", "write it like 5-59/15 or */15"),
        Refusal(_ALL, r"~\w*/", "a random value takes no step", "write it like 5-59/15"),
    ],
)


def validate_crontab(text: str, path: Path, tz: tzinfo, system: bool) -> Iterator[Found]:
    """Yield the timed jobs as cron fires them, the lines that it refuses, and templated lines."""
    lines = [line.strip() for line in without_templates(text).split("\n")]
    for index, line in enumerate(lines):
        if objection := _objection(line, path, index + 1, system):
            lines[index] = ""
            yield objection
    jobs, errors = read_crontab("\n".join(lines), path, tz, system, _NOBODY)
    dags = {job.dag.line: job.dag for job in jobs}
    # An error beside a job is about its `# name:`, which to cron is a comment.
    refused = {error.line: error for error in errors if error.line not in dags}
    yield from refused.values()
    for number, line in enumerate(lines, 1):
        if number in dags and not dags[number].details.at_boot:
            yield _as_cron_fires(dags[number], line, tz)
    # After a final newline, the last line is empty. A refused line is not reported twice.
    if not is_blank(lines[-1]) and len(lines) not in refused:
        problem = "the last line has no newline, so cron refuses it"
        yield CronError(problem, path=path, line=len(lines), remedy="end the file with one")


def _objection(line: str, path: Path, number: int, system: bool) -> CronError | Unread | None:
    """Return why cron refuses a line or a template hides it, or None if it can be read."""
    if is_blank(line):
        return None
    if setting := setting_in(line):
        name, value = setting
        if name == "CRON_TZ" and has_posix_dst(value):
            return Unread(path, number, "its zone has daylight saving rules of its own")
        return Unread(path, number) if name == "CRON_TZ" and is_filled_in(value) else None
    job = split_job(line)
    times = " ".join(job.times)
    if is_filled_in(times):
        return Unread(path, number)
    try:
        if times != "@reboot":
            read_expression(times, _CRONIE)
    except CronError as error:
        return with_location(diagnose.located(error, times, _CRONIE.fields), path, number)
    if remedy := remedy_for_range_to_sunday(job.times):
        problem = "cronie 1.7 reads Sunday as 0, so a range that ends there matches no day"
        return CronError(problem, path=path, line=number, remedy=remedy)
    words = job.rest.split()[1:] if system else job.rest.split()
    if words and words[0].startswith("-") and (words[0] != "-n" or len(words) == 1):
        problem = f"cron takes {quote(words[0])} for an option"
        return CronError(problem, path=path, line=number, remedy="it has only -n, before a command")
    return None


def _as_cron_fires(dag: DagDefinition, line: str, tz: tzinfo) -> DagDefinition:
    dag = with_details(dag, workflow=None, unsupported=None, notes=())
    if not any(finding.code == "backward-range" for finding in dag.details.findings):
        return dag
    job = split_job(line)
    times = as_cron_fires(job.times)
    if times is None:
        return replace(dag, schedule=None)
    own_zone = dag.schedule and dag.schedule.tz
    return replace(dag, schedule=schedule_of(job._replace(times=times), own_zone or tz))
