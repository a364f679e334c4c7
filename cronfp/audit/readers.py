"""Pass the text of any file to the parser for its system."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, tzinfo
from functools import cache, cached_property
from pathlib import Path

from cronfp.audit.comments.finding import with_comments_checked
from cronfp.audit.formats.ansible import cron_tasks, may_have_cron_tasks
from cronfp.audit.formats.cronie import validate_crontab
from cronfp.audit.formats.found import Found, Unread, with_location
from cronfp.audit.formats.github import read_github_workflow
from cronfp.audit.formats.keyed import keyed_schedules
from cronfp.audit.formats.kubernetes import cron_jobs_in, read_cron_job
from cronfp.audit.formats.recognise import has_crontab_lines, has_users, is_crontab
from cronfp.audit.formats.templates import has_tags, yaml_without_templates
from cronfp.audit.formats.timer import is_timer, read_timer
from cronfp.audit.timers import files_of, units_changed_by
from cronfp.core.dags.definition import DagDefinition, with_details
from cronfp.core.document import Table
from cronfp.core.errors import CronError
from cronfp.core.times.zones import Zone, zone_of
from cronfp.infra.clock import local_zone
from cronfp.workflows.formats.kinds import is_github, is_kubernetes, is_scheduled_dag
from cronfp.workflows.loaders.dagu import DagFolder, is_dag_file
from cronfp.workflows.loaders.files import LARGEST_FILE, read_text, too_large
from cronfp.workflows.loaders.yaml_files import read_yaml

_TELLING_WORDS = ("schedule", "cron", "[timer]", "steps", "oncalendar", "on_calendar")
_YAML_SUFFIXES = {".yaml", ".yml", ".json", ".tpl"}
_STARTS_AS_A_MANIFEST = re.compile(r"(?:(?:#.*|---)?\n)*+(?:apiVersion|kind):")
_CRON_JOB = re.compile(r"""kind["']?: *["']?CronJob|apiVersion["']?: *["']?batch/""")
_COUNTS_STEPS = re.compile(r"^steps: *\[? *\d", re.MULTILINE)
_TOP_KEY = re.compile(r"""^["']?([\w-]+)["']? *:""", re.MULTILINE)


class Reader:
    """Reads files of every kind. `tz` is the hosts' zone, if that was given."""

    def __init__(self, tz: Zone | None) -> None:
        self._given_zone = zone_of(tz)
        self._dag_folder = cache(lambda folder: DagFolder(folder, tz))
        self._timers_read: set[Path] = set()

    @cached_property
    def _machines_zone(self) -> tzinfo:
        return self._given_zone or local_zone()

    @property
    def _clusters_zone(self) -> tzinfo:
        return self._given_zone or UTC

    def read(self, path: Path, text: str) -> Iterator[Found]:
        """Yield everything that a file holds. Raise a `CronError` if the whole file is unusable."""
        if not _is_worth_reading(path, text):
            return
        lines_of = cache(
            lambda file: (text if file == path else read_text(file, "replace")).split("\n")
        )
        for found in self._by_its_system(path, text):
            if isinstance(found, DagDefinition):
                found = with_comments_checked(found, lines_of(found.path))
            yield found

    def _by_its_system(self, path: Path, text: str) -> Iterator[Found]:
        if units := units_changed_by(path):
            for unit in units:
                yield from self._timer(unit)
        elif is_timer(text):
            yield from read_timer(path.name.partition(".")[0], [(path, text)], self._machines_zone)
        elif is_crontab(path, text):
            yield from validate_crontab(text, path, self._machines_zone, has_users(path))
        elif _may_be_yaml(path, text):
            yield from self._yaml(path, text)
        else:
            yield from self._keyed(path, text)

    def _keyed(self, path: Path, text: str) -> Iterator[Found]:
        return keyed_schedules(text, path, self._clusters_zone)

    def _timer(self, unit: Path) -> Iterator[Found]:
        if unit not in self._timers_read:
            self._timers_read.add(unit)
            files = [(file, read_text(file, "replace")) for file in files_of(unit)]
            yield from read_timer(unit.stem, files, self._machines_zone)

    def _yaml(self, path: Path, text: str) -> Iterator[Found]:
        if _is_workflow(path, text):
            yield from self._workflow(path, text)
        elif is_dagu_dag(path, text):
            yield from self._dag(path, text)
        elif _CRON_JOB.search(text):
            for lines_above, document in _documents(text):
                for found in self._manifest(path, document):
                    yield _moved_down(found, lines_above)
        else:
            if may_have_cron_tasks(text):
                yield from self._playbook(path, text)
            yield from self._keyed(path, text)

    def _playbook(self, path: Path, text: str) -> Iterator[Found]:
        """Read Ansible's tasks. A playbook is a list, so it is put under a key on a line above."""
        try:
            documents = read_yaml(path, "plays:\n" + re.sub(r"(?m)^(---|%YAML).*", "", text))
        except CronError:
            return  # it is some other system's file
        for found in cron_tasks(documents[0]["plays"], path, self._machines_zone):
            yield _moved_down(found, -1)

    def _workflow(self, path: Path, text: str) -> Iterator[Found]:
        try:
            [workflow, *_] = read_yaml(path, yaml_without_templates(text))
        except CronError as error:
            yield from self._keyed(path, text) if has_tags(text) else [error]
        else:
            yield from read_github_workflow(workflow, path)

    def _dag(self, path: Path, text: str) -> Iterator[Found]:
        if len(text) > LARGEST_FILE:
            raise too_large(path)
        try:
            dag = self._dag_folder(path.parent).read_one(path, text)
        except CronError as error:
            yield from self._keyed(path, text) if _is_about_a_tag(error, text) else [error]
        else:
            if dag.schedule or dag.stop_schedule or dag.restart_schedule:
                yield dag

    def _manifest(self, path: Path, document: str) -> Iterator[Found]:
        jobs: list[Table] = []
        if _CRON_JOB.search(document) and "schedule" in document:
            try:
                for table in read_yaml(path, yaml_without_templates(document)):
                    jobs += cron_jobs_in(table)
            except CronError as error:
                if is_kubernetes(_TOP_KEY.findall(document)) and not has_tags(document):
                    yield with_location(error, path)
                    return
        if not jobs:
            yield from self._keyed(path, document)
        for job in jobs:
            try:
                yield from read_cron_job(job, path, self._clusters_zone)
            except CronError as error:
                yield with_location(error, path)


def _is_worth_reading(path: Path, text: str) -> bool:
    """Return whether a file may hold a schedule. This quick test skips most files."""
    words = f"{path.parent.name} {path.name} {text}".lower()
    return any(word in words for word in _TELLING_WORDS) or has_crontab_lines(text)


def _may_be_yaml(path: Path, text: str) -> bool:
    """Return whether a file may be YAML. Piped text has no suffix, and a template has two."""
    if not path.suffix:
        return not text.startswith("#!")
    suffixes = map(str.lower, path.suffixes)
    return not _YAML_SUFFIXES.isdisjoint(suffixes) or bool(_STARTS_AS_A_MANIFEST.match(text))


def _is_workflow(path: Path, text: str) -> bool:
    if "cron" not in text:
        return False
    keys = _TOP_KEY.findall(text)
    return is_github(keys) and ("jobs" in keys or path.parent.name == "workflows")


def is_dagu_dag(path: Path, text: str) -> bool:
    """Return whether a file is a DAG with a schedule, even a misspelt one."""
    has_its_name = is_dag_file(path.name) or not path.suffix
    has_its_words = "schedule" in text or ("steps" in text and "*" in text)
    if not (has_its_name and has_its_words):
        return False
    is_other_config = path.name.startswith("values") or _COUNTS_STEPS.search(text)
    if is_other_config:
        return False
    return is_scheduled_dag(_TOP_KEY.findall(text) or _parsed_keys(path, text))


def _parsed_keys(path: Path, text: str) -> Collection[str]:
    """Return the top-level keys of a file that is wholly indented, or in braces."""
    with suppress(CronError, IndexError):
        return read_yaml(path, text)[0] if len(text) <= LARGEST_FILE else ()
    return ()


def _is_about_a_tag(error: CronError, text: str) -> bool:
    """Return whether a template tag caused an error.

    Only nearby lines count, as commands have braces too.
    """
    line = error.line or 1
    return any(map(has_tags, text.split("\n")[max(0, line - 2) : line]))


def _documents(text: str) -> Iterator[tuple[int, str]]:
    """Yield each YAML document with the number of lines above it, so that each is parsed alone."""
    lines_above = 0
    for document in re.split(r"(?m)^(?=---(?:\s|$))", text):
        yield lines_above, document
        lines_above += document.count("\n")


def _moved_down(found: Found, lines: int) -> Found:
    line = (found.line or 1) + lines
    match found:
        case DagDefinition():
            # One that is known by its line is named after it.
            name = re.sub(rf"^{found.line}: ", f"{line}: ", found.name)
            return with_details(replace(found, name=name), line=line)
        case Unread():
            return found._replace(line=line)
        case CronError():
            found.line = line
            return found
