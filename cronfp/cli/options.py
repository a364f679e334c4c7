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
    Argument(metavar="PATH", help="A folder of DAGs, or one file. Default: Dagu's folder."),
]
Tz = Annotated[
    str | None,
    Option(
        metavar="ZONE",
        help="The zone of schedules and times that name none.",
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
KeyOption = Annotated[str | None, Option(metavar="NAME", help="The name that H is hashed from.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object a line.")]
State = Annotated[
    Path | None, Option(metavar="FILE", help="The state file. Default: in your state folder.")
]
WorkersOption = Annotated[int, Option(min=1, metavar="N", help="How many runs may go at once.")]
Crontab = Annotated[bool, Option("--crontab", help="PATH is a crontab, or a folder of them.")]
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
AllDags = Annotated[bool, Option("--all", help="Every DAG, or with --name those of one folder.")]
Name = Annotated[
    str | None, Option("--name", metavar="NAME", help="Only the folder with this name or path.")
]
RunId = Annotated[
    str | None, Option("--run", metavar="ID", help="This run. Any unique start of its ID will do.")
]
Start = Annotated[str, Option("--from", metavar="TIME", help="The start: a date or an ISO time.")]
End = Annotated[str, Option("--to", metavar="TIME", help="The end, which is left out.")]
Queues = Annotated[
    list[str] | None, Option("--queue", metavar="NAME=N", help="A queue's limit. Repeatable.")
]
DaguHomeOption = Annotated[
    Path | None, Option(metavar="FOLDER", help="Dagu's home, as its DAGU_HOME names it.")
]
Fallback = Annotated[
    str | None,
    Option(
        metavar="TEMPLATE",
        help="Run this for a DAG that can't run here. Default: dagu start, if it is on PATH.",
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
