"""The arguments and options that several commands share."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cronfp.cli import completion
from cronfp.core.cron.dialects import DialectName, dialect_named
from cronfp.core.errors import CronError, quote

Folder = Annotated[
    Path | None,
    Argument(metavar="PATH", help="A folder of DAGs, a DAG or a crontab. Default: Dagu's folder."),
]
Tz = Annotated[
    str | None,
    Option(
        metavar="ZONE",
        help="The time zone for schedules and times that have none.",
        autocompletion=completion.zones,
    ),
]
DIALECT_HELP = (
    "dagu, vixie (or cron), seconds (six fields), quartz, spring, aws, systemd, "
    "kubernetes (or k8s) or github."
)
DialectOption = Annotated[
    str, Option(metavar="NAME", help=DIALECT_HELP, autocompletion=completion.dialects)
]
KeyOption = Annotated[
    str | None, Option(metavar="NAME", help="The name from which H picks its values.")
]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object per line.")]
State = Annotated[
    Path | None,
    Option(metavar="FILE", help="The file with the records. Default: in your state folder."),
]
WorkersOption = Annotated[int, Option(min=1, metavar="N", help="The limit on concurrent runs.")]
Crontab = Annotated[bool, Option("--crontab", help="Read PATH as a crontab, or a folder of them.")]
System = Annotated[
    bool, Option("--system", help="The crontab has a user column, like /etc/crontab.")
]

Dag = Annotated[
    str, Argument(metavar="DAG", help="The DAG's name.", autocompletion=completion.dag_names)
]
SomeDags = Annotated[
    list[str] | None,
    Argument(metavar="DAG...", help="The DAGs' names.", autocompletion=completion.dag_names),
]
AllDags = Annotated[bool, Option("--all", help="Apply to every DAG. With --name, to one folder's.")]
Name = Annotated[
    str | None, Option("--name", metavar="NAME", help="Choose the folder with this name or path.")
]
RunId = Annotated[
    str | None, Option("--run", metavar="ID", help="Choose a run by its ID, or a unique prefix.")
]
Start = Annotated[str, Option("--from", metavar="TIME", help="The start: a date or an ISO time.")]
End = Annotated[str, Option("--to", metavar="TIME", help="The end, which is excluded.")]
Queues = Annotated[
    list[str] | None,
    Option("--queue", metavar="NAME=N", help="Limit a queue to N concurrent runs. Repeatable."),
]
DaguHomeOption = Annotated[
    Path | None, Option(metavar="FOLDER", help="The folder with Dagu's settings: its DAGU_HOME.")
]
Fallback = Annotated[
    str | None,
    Option(
        metavar="TEMPLATE",
        help="The command for DAGs that cronfp can't run. Default: dagu start, if on PATH.",
    ),
]


_EVERYDAY_NAMES = {"cron": "vixie", "crontab": "vixie", "k8s": "kubernetes"}


def dialect_from_option(option: str) -> DialectName:
    """Parse the value of `--dialect`, `--from` or `--to`."""
    name = option.lower()
    return dialect_named(_EVERYDAY_NAMES.get(name, name))


def queue_limits(options: Sequence[str] | None) -> dict[str, int]:
    """Parse the values of `--queue`."""
    limits = {}
    for option in options or ():
        if not (found := re.fullmatch(r"(.+)=([0-9]{1,9})", option)):
            raise CronError(
                f"cannot read {quote(option)}", field="--queue", remedy="write it like db=1"
            )
        limits[found[1]] = int(found[2])
    return limits


def no_crontab() -> CronError:
    """Return the error for `--crontab` without a path."""
    return CronError("--crontab needs a file", remedy="save yours with: crontab -l > my.crontab")
