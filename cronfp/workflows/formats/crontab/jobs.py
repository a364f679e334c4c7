"""Turn the lines of a crontab into DAG definitions that run as they would under cronie."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import tzinfo
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from cronfp.core.dags.definition import DagDefinition, with_details
from cronfp.core.dags.file_details import FileDetails
from cronfp.core.dags.findings import Finding
from cronfp.core.errors import CronError, printable, quote
from cronfp.core.fields import Field
from cronfp.core.schedules.parse import cron_parse
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.secrets import redact_command, secrets_in
from cronfp.workflows.formats.crontab.backwards import backward_findings
from cronfp.workflows.formats.crontab.comments import settings_above, with_policy
from cronfp.workflows.formats.crontab.lines import FIELDS, JobLine, is_blank, setting_in, split_job
from cronfp.workflows.formats.crontab.renames import fingerprint
from cronfp.workflows.formats.crontab.zones import crontab_zone
from cronfp.workflows.steps.workflow import Step, Workflow

_NAME = re.compile(r"\w[^/]{0,99}")
_WITHOUT_EFFECT = {
    "MAILTO": "MAILTO has no effect: use --notify to be notified of failures",
    "RANDOM_DELAY": "RANDOM_DELAY has no effect",
}
_MOST_ERRORS = 100
_LONGEST_LABEL = 40
_LONGEST_COMMAND = 100
_WEEKDAYS = re.compile(r"((mon|tue|wed|thu|fri|sat|sun)[-,]?)+", re.IGNORECASE)
_EXTRA_FIELD = re.compile(r"[*?\d][*\d,/-]*")


class Account(NamedTuple):
    """The user who would run the jobs, and their home folder."""

    user: str
    home: str


class CrontabJob(NamedTuple):
    """One job of a crontab.

    Unless a comment names it, its DAG is named after its line number, and `stable_name` after its
    text.
    """

    dag: DagDefinition
    stable_name: str


def read_crontab(
    text: str, path: Path, tz: tzinfo, system: bool, account: Account
) -> tuple[list[CrontabJob], list[CronError]]:
    """Parse a crontab. Return its jobs, and the errors of the lines that can't be read."""
    if "\0" in text:
        number = text.count("\n", 0, text.index("\0")) + 1
        return [], [
            CronError("this is not UTF-8 text", path=path, line=number, remedy="save it as UTF-8")
        ]
    zone = tz
    settings = {"SHELL": "/bin/sh"}
    jobs = []
    errors = []
    names = _Names()
    lines = [line.strip() for line in text.split("\n")]
    for number, line in enumerate(lines, 1):
        if is_blank(line):
            continue
        try:
            if setting := setting_in(line):
                name, value = setting
                if name == "CRON_TZ":
                    zone = crontab_zone(value) if value else tz
                settings = settings | {name: value}
                continue
            dag, name = _job(split_job(line), zone, settings, system, account)
            dag = with_details(replace(dag, name=f"{number}: {dag.name}", path=path), line=number)
            jobs.append(CrontabJob(dag, names.numbered(name)))
            # A bad comment is an error, but the job has already been kept without it.
            comments = settings_above(lines, number - 1)
            if "name" in comments:
                given = names.given(comments.pop("name"))
                jobs[-1] = CrontabJob(replace(dag, name=given), given)
            for key, value in comments.items():
                jobs[-1] = jobs[-1]._replace(dag=with_policy(jobs[-1].dag, key, value))
        except CronError as error:
            error.path = path
            error.line = number
            errors.append(error)
        if len(errors) >= _MOST_ERRORS:
            raise CronError(
                "this does not look like a crontab", path=path, remedy=errors[0].summary
            )
    return jobs, errors


class _Names:
    """Tracks the names that a crontab has used so far."""

    def __init__(self) -> None:
        self._uses: Counter[str] = Counter()

    def numbered(self, name: str) -> str:
        """Return a name, with a number after it from its second use on."""
        self._uses[name] += 1
        return name if self._uses[name] == 1 else f"{name}-{self._uses[name]}"

    def given(self, name: str) -> str:
        """Check the name in a comment such as `# name: backup`, and return it."""
        if not (_NAME.fullmatch(name) and name.isprintable()):
            remedy = "start it with a letter or a digit, and use no / and at most 100 characters"
            raise CronError(f"the name above it, {quote(name)}, can't be used", remedy=remedy)
        if self.numbered(name) != name:
            raise CronError(
                f"the name {quote(name)} is that of an earlier line", remedy="rename one of them"
            )
        return name


def _job(
    line: JobLine, tz: tzinfo, settings: Mapping[str, str], system: bool, account: Account
) -> CrontabJob:
    _refuse_extra_fields(line)
    schedule = None if line.is_at_boot else schedule_of(line, tz)
    user, command = _user_and_command(line.rest, system, account)
    shell_text, stdin = _split_input(command)
    findings = [*backward_findings(line.times), *_weekday_as_command(line), *_unexpanded(settings)]
    shown = " ".join(redact_command(command, secrets_in(settings)).split())
    if stdin is not None:
        findings.append(_PERCENT)
    dag = DagDefinition(
        _shortened(shown, _LONGEST_LABEL),
        schedule,
        overlap_policy="allow",
        details=FileDetails(
            at_boot=line.is_at_boot,
            notes=tuple(note for name, note in _WITHOUT_EFFECT.items() if settings.get(name)),
            findings=tuple(findings),
            fingerprint=fingerprint(command),
            command=_shortened(shown, _LONGEST_COMMAND),
        ),
    )
    if user == account.user:
        dag = with_details(dag, workflow=_workflow(shell_text, stdin, settings, account))
    else:
        reason = f"it is a job of the user {user}, and is never run as {account.user}"
        dag = with_details(dag, unsupported=printable(reason))
    words = " ".join([*line.times, *line.rest.split()])
    digest = sha256(words.encode(errors="surrogateescape")).hexdigest()
    return CrontabJob(dag, f"{_program(shell_text)}-{digest[:6]}")


def schedule_of(line: JobLine, tz: tzinfo) -> Schedule:
    """Return a line's schedule. Random values in it are derived from its command."""
    key = " ".join(line.rest.split())
    return cron_parse(_without_random(line.times), tz=tz, dialect="vixie", key=key)


def _user_and_command(rest: str, system: bool, account: Account) -> tuple[str, str]:
    first_word = "".join(rest.split()[:1])
    if system:
        user = first_word
        command = rest.removeprefix(user).lstrip()
        parts = "the time, a user and a command"
    else:
        user = account.user
        command = rest
        parts = "the time and then a command"
    command = re.sub(r"^-n\s+", "", command)  # cronie's option to mail only on failure
    if not command:
        raise CronError("the line has no command", remedy=f"write {parts}")
    return user, command


def _refuse_extra_fields(line: JobLine) -> None:
    """Refuse a line with seconds or a year, before its fields are read in the wrong places."""
    first_word = "".join(line.rest.split()[:1])
    if _EXTRA_FIELD.fullmatch(first_word) or (
        _WEEKDAYS.fullmatch(first_word) and _has_seconds(line)
    ):
        raise CronError(
            f"the command starts with {first_word[:20]!r}, which looks like a sixth field",
            remedy="a crontab has five time fields: no seconds, no year, and no space in a list",
        )


def _has_seconds(line: JobLine) -> bool:
    """Return whether a line has a `?`, or a second field that can only be a minute."""
    second_field = "".join(line.times[1:2])
    return "?" in line.times or (second_field.isdecimal() and int(second_field[:9]) > 23)


def _weekday_as_command(line: JobLine) -> Iterator[Finding]:
    first_word = line.rest.split()[0]
    if _WEEKDAYS.fullmatch(first_word):
        yield Finding(
            "sixth-field",
            f"{quote(first_word)} comes after the five time fields, so it is no weekday.",
            "Remove one of the fields before it.",
        )


def _unexpanded(settings: Mapping[str, str]) -> Iterator[Finding]:
    for name, value in settings.items():
        found = re.search(r"\$\{?([A-Z_][A-Z0-9_]*)", value)
        if found and found[1] in (*settings, "HOME", "PATH", "USER", "LOGNAME", "PWD"):
            yield Finding(
                "unexpanded-setting",
                f"Cron expands no variable in a setting, so {name} has the text ${found[1]} in it.",
                "Write the value out in full.",
            )


def _shortened(command: str, length: int) -> str:
    shown = printable(command)
    return shown if len(shown) <= length else f"{shown[: length - 3]}..."


def _workflow(
    shell_text: str, stdin: str | None, settings: Mapping[str, str], account: Account
) -> Workflow:
    step = Step(
        "job", argv=(settings["SHELL"], "-c", shell_text), stdin=stdin, is_crontab_line=True
    )
    who = {"LOGNAME": account.user, "USER": account.user}  # no setting can change these
    home = settings.get("HOME", account.home)
    return Workflow(
        (step,),
        host_env=tuple({**settings, **who}.items()),
        passthrough=None,
        working_dir=home.replace("$", r"\$"),
        makes_folders=False,
    )


_PERCENT = Finding(
    "percent",
    "Cron ends the command at its first %, and gives the rest to it as standard input.",
    r"Write \% for each % that belongs to the command, as in date +\%F.",
)


def _without_random(times: Sequence[str]) -> str:
    """Replace cronie's random ranges, such as `0~30`, by `H`, which is stable across restarts."""

    def hashed_item(field: Field, found: re.Match[str]) -> str:
        return f"H({found[1] or field.low}-{found[2] or field.high})"

    pairs = zip(FIELDS, times, strict=False)
    return " ".join(
        re.sub(r"(\w*)~(\w*)", partial(hashed_item, field), word) for field, word in pairs
    )


def _split_input(command: str) -> tuple[str, str | None]:
    r"""Split a command from its standard input, as cron does.

    The input starts after the first `%`, and each further `%` is a newline.

    >>> _split_input(r"date +\%F | mail ops%Hello,%Bye")
    ('date +%F | mail ops', 'Hello,\nBye\n')
    """
    lines = [""]
    for token in re.findall(r"\\.|%|[^\\%]+|\\", command):
        if token == "%":
            lines.append("")
        else:
            lines[-1] += "%" if token == r"\%" else token
    if not lines[1:]:
        return lines[0], None
    stdin = "\n".join(lines[1:])
    return lines[0], stdin if stdin.endswith("\n") or not stdin else stdin + "\n"


def _program(command: str) -> str:
    """Return the name of a command's program.

    Its arguments may be secret, so names leave them out.
    """
    last = re.split(r"&&", command)[-1]
    word = next((word for word in last.split() if "=" not in word and re.search(r"\w", word)), "")
    return re.sub(r"[^A-Za-z0-9_.-]", "", word.rpartition("/")[2])[:24].strip(".-") or "job"
