"""From the lines of a crontab to DAG definitions."""

import re
from datetime import tzinfo
from pathlib import Path

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.errors import CronError
from cronfp.core.schedules.parse import cron_parse
from cronfp.core.times.zones import zone_of

_SETTING = re.compile(r"([A-Za-z_]\w*)\s*=\s*(.*)")

_UNSUPPORTED = "it is a crontab line, which cronfp only explores and simulates"


def read_crontab(text: str, path: Path, tz: tzinfo, system: bool) -> tuple[list[DagDefinition], list[CronError]]:
    """The timed jobs, and the errors of the lines that can't be read."""
    zone, dags, errors = tz, [], []
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        try:
            if setting := _SETTING.fullmatch(line):
                if setting[1] == "CRON_TZ":
                    zone = zone_of(setting[2].strip("\"'") or tz)
            elif line and not line.lower().startswith(("#", "@reboot")):
                words, count = line.split(), 1 if line.startswith("@") else 5
                schedule = cron_parse(" ".join(words[:count]), tz=zone, dialect="vixie")
                name = f"{number}: {_command(words[count:], system)}"
                dags.append(DagDefinition(name, schedule, path, unsupported=_UNSUPPORTED))
        except CronError as error:
            error.path, error.line = path, number
            errors.append(error)
        if len(errors) >= 100:
            raise CronError("this does not look like a crontab", path=path, remedy=errors[0].summary)
    return dags, errors


def _command(words: list[str], system: bool) -> str:
    """The start of a line's command, short enough for a table."""
    command = words[system:]
    if not command:
        remedy = "write the time, a user and a command" if system else "write the time and then a command"
        raise CronError("the line has no command", remedy=remedy)
    if re.fullmatch(r"[*?\d][*\d,/-]*", words[0]):
        remedy = "a crontab has five time fields, with no space inside a list"
        raise CronError(f"the command starts with {words[0][:20]!r}, which looks like a sixth field", remedy=remedy)
    text = " ".join(command)
    return text if len(text) <= 40 else f"{text[:37]}..."
