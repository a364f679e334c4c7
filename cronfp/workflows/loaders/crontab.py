"""Load a crontab, or a folder of them such as `cron.d`, once or repeatedly as it changes."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from datetime import tzinfo
from pathlib import Path

import psutil

from cronfp.core.cron.dialects import DialectName
from cronfp.core.dags.definition import DagDefinition
from cronfp.core.errors import CronError
from cronfp.core.times.zones import Zone, zone_of
from cronfp.infra.clock import local_zone
from cronfp.workflows.formats.crontab.jobs import Account, CrontabJob, read_crontab
from cronfp.workflows.loaders.files import (
    Signature,
    Snapshot,
    StrPath,
    absolute,
    read_text,
    reported,
    settled,
    signature_of,
)

# As in Debian's cron, this leaves out backups such as `job.dpkg-old` and `job~`.
_READ_IN_A_FOLDER = re.compile(r"(?!README|LICENSE)[\w-]+(\.cron|\.crontab)?").fullmatch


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
        tz: The zone of the lines above any `CRON_TZ`. By default, the host's.
        system: Whether a user's name stands before each command, as in `/etc/crontab`.
        on_error: Called with the error of each bad line. Without it, one error lists them all.

    Returns:
        A DAG for each job, in the file's order. A comment `# name: backup` just above it names it,
        or else its line number and the start of its command do.

    Raises:
        CronError: The file can't be read or, without `on_error`, has a bad line.

    >>> lines = "MAILTO=ops\\n@reboot warm-up\\n30 4 * * * backup --all"
    >>> _ = (folder / "crontab").write_text(lines)
    >>> [dag.name for dag in load_crontab(folder / "crontab")]
    ['3: backup --all']
    """
    jobs, errors = _read(absolute(path), zone_of(tz) or local_zone(), system)
    return reported([job.dag for job in jobs if job.dag.schedule], errors, on_error)


def _read(path: Path, tz: tzinfo, system: bool) -> tuple[list[CrontabJob], list[CronError]]:
    """Read and parse a crontab. Cron passes bytes through, so invalid UTF-8 is no error."""
    return read_crontab(read_text(path, errors="surrogateescape"), path, tz, system, _account())


def _account() -> Account:
    """Return the current user. In a container, it may have no name and no home."""
    user = psutil.Process().username()
    home = os.environ.get("HOME", "")
    return Account(user, home if home and Path(home).is_dir() else str(Path.cwd()))


class CrontabFile:
    """A crontab, or a folder of them, that can be read repeatedly.

    `DagFolder` documents the methods. Jobs are named after their text, so moving a line does not
    rename its job.
    """

    home = None
    dialect: DialectName = "vixie"

    def __init__(self, path: StrPath, tz: Zone | None = None, system: bool = False) -> None:
        self.path = absolute(path)
        self.is_folder = self.path.is_dir()
        self.system = system or (self.is_folder and self.path.name == "cron.d")
        self.folder = self.path if self.is_folder else self.path.parent
        self.named_zone = zone_of(tz)
        self.tz = self.named_zone or local_zone()
        self.emptiness = f"there are no jobs in {self.path}"
        self.jobs: list[CrontabJob] = []
        self.errors: list[CronError] = []
        self._signatures: dict[Path, Signature | None] | None = None
        if self.is_folder:
            self.refresh()
        else:
            self.jobs, self.errors = _read(self.path, self.tz, self.system)

    def quick_signature(self) -> object:
        return signature_of(self.path)

    def watched_folders(self) -> set[str]:
        return {os.path.realpath(self.folder)}

    def concerns(self, path: str) -> bool:
        name = Path(path).name
        return bool(_READ_IN_A_FOLDER(name)) if self.is_folder else name == self.path.name

    def is_stale(self, dag: DagDefinition) -> bool:
        file = dag.path or self.path
        return (self._signatures or {}).get(file) != signature_of(file)

    def refresh(self) -> bool:
        signatures = {file: signature_of(file) for file in self._files()}
        if signatures == self._signatures:
            return False
        before = (self.jobs, list(map(str, self.errors)))
        self._signatures = {file: settled(signature) for file, signature in signatures.items()}
        self.jobs = []
        self.errors = []
        for file in signatures:
            try:
                self._add(file)
            except CronError as error:
                self.errors.append(error)
        return before != (self.jobs, list(map(str, self.errors)))

    def _files(self) -> list[Path]:
        if not self.is_folder:
            return [self.path] if self.path.exists() else []
        files = (file for file in self.path.glob("*") if _READ_IN_A_FOLDER(file.name))
        return sorted(filter(Path.is_file, files))

    def _add(self, file: Path) -> None:
        jobs, errors = _read(file, self.tz, self.system)
        self.errors += errors
        if not self.is_folder:
            self.jobs += jobs
            return
        # Two files may have the same line, or the same name in a comment.
        for dag, name in jobs:
            self.jobs.append(
                CrontabJob(replace(dag, name=f"{file.name}:{dag.name}"), f"{file.name}:{name}")
            )

    def contents(self) -> Snapshot:
        refused = [
            CronError(dag.unsupported, path=dag.path, line=dag.line)
            for dag, _ in self.jobs
            if dag.unsupported
        ]
        dags = [replace(dag, name=name) for dag, name in self.jobs if not dag.unsupported]
        return Snapshot(dags, [*self.errors, *refused])
