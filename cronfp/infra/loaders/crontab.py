"""Crontab files, to explore and simulate."""

from collections.abc import Callable
from pathlib import Path

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.errors import CronError
from cronfp.core.formats.crontab import read_crontab
from cronfp.core.times.zones import Zone, zone_of
from cronfp.infra.clock import local_zone
from cronfp.infra.loaders.files import StrPath, read_text, reported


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
    dags, errors = read_crontab(read_text(file), file, zone_of(tz) or local_zone(), system)
    return reported(dags, errors, on_error)
