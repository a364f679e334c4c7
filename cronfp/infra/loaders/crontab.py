"""Crontab files, to explore and simulate."""

import re
from collections.abc import Callable
from pathlib import Path

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.errors import CronError
from cronfp.core.cron.grammar import cron_parse
from cronfp.core.times.zones import Zone, zone_of
from cronfp.infra.clock import local_zone
from cronfp.infra.loaders.dagu import StrPath, reported
from cronfp.infra.loaders.files import read_text

_SETTING = re.compile(r"([A-Za-z_]\w*)\s*=\s*(.*)")
_REFUSAL = "it is a crontab line, which cronfp only explores and simulates"


def load_crontab(
    path: StrPath,
    *,
    tz: Zone | None = None,
    system: bool = False,
    on_error: Callable[[CronError], object] | None = None,
) -> list[DagDefinition]:
    """Load the timed jobs of a crontab, under the `vixie` dialect. `@reboot` lines are not timed.

    Args:
        path: The file.
        tz: The zone of the lines above any `CRON_TZ`. By default, the machine's.
        system: Whether a user's name stands before each command, as in `/etc/crontab`.
        on_error: Called with the error of each bad line. Without it, one error lists them all.

    Returns:
        A DAG for each job, in the file's order, named by its line number and the start of its command.

    >>> _ = (folder / "crontab").write_text("MAILTO=ops\\n@reboot warm-up\\n30 4 * * * backup --all")
    >>> [dag.name for dag in load_crontab(folder / "crontab")]
    ['3: backup --all']
    """
    file = Path(path).expanduser().absolute()
    zone = default = local_zone() if tz is None else zone_of(tz)
    dags, errors = [], []
    for number, line in enumerate(map(str.strip, read_text(file).split("\n")), 1):
        try:
            if setting := _SETTING.fullmatch(line):
                if setting[1] == "CRON_TZ":
                    zone = zone_of(setting[2].strip("\"'") or default)
            elif line and not line.lower().startswith(("#", "@reboot")):
                words, count = line.split(), 1 if line.startswith("@") else 5
                schedule = cron_parse(" ".join(words[:count]), tz=zone, dialect="vixie")
                name = f"{number}: {_command(words[count:], system)}"
                dags.append(DagDefinition(name, schedule, file, refusal=_REFUSAL))
        except CronError as error:
            error.path, error.line = file, number
            errors.append(error)
        if len(errors) >= 100:
            raise CronError("this does not look like a crontab", path=file, remedy=errors[0].summary)
    return reported(dags, errors, on_error)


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
