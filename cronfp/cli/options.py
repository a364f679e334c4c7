"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Folder = Annotated[Path | None, Argument(metavar="PATH", help="A folder of DAGs, or one file. Default: Dagu's folder.")]
Tz = Annotated[str | None, Option(metavar="ZONE", help="The zone of schedules and times that name none.")]
Dialect = Annotated[str, Option(metavar="NAME", help="dagu, vixie, or seconds (six fields, seconds first).")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object a line.")]
State = Annotated[Path | None, Option(metavar="FILE", help="The state file. Default: in your state folder.")]
Workers = Annotated[int, Option(min=1, help="How many runs may go at once.")]
Crontab = Annotated[bool, Option("--crontab", help="PATH is a crontab file.")]
System = Annotated[bool, Option("--system", help="The crontab has a user column, like /etc/crontab.")]
