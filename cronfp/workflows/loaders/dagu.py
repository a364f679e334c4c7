"""Load a folder of DAG files, once or repeatedly as it changes."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import tzinfo
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from toolz import groupby

from cronfp.core.cron.dialect import Dialect
from cronfp.core.cron.dialects import AnyDialect, dialect_named
from cronfp.core.dags.definition import DagDefinition, with_details
from cronfp.core.dags.file_details import Delegation
from cronfp.core.document import Table
from cronfp.core.errors import CronError, quote
from cronfp.core.times.zones import Zone, zone_name, zone_of
from cronfp.infra.clock import local_zone
from cronfp.infra.log import log_line
from cronfp.workflows.formats.dagu.dag import (
    calling_another,
    is_pinned_here,
    needing_dagu,
    possible_calls,
    with_workflow,
    workspaces,
)
from cronfp.workflows.formats.dagu.problems import Problems
from cronfp.workflows.formats.dagu.schedule import ScheduleContext, read_schedule_keys
from cronfp.workflows.formats.dagu.settings import DagSettings
from cronfp.workflows.formats.dagu.workflow import Layers, read_workflow
from cronfp.workflows.formats.kinds import check_is_dag_file
from cronfp.workflows.loaders.calendars import NamedCalendars
from cronfp.workflows.loaders.dagu_home import DaguHome, home_of, settings_in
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
from cronfp.workflows.loaders.yaml_files import read_yaml


def load_dags(
    path: StrPath,
    *,
    tz: Zone | None = None,
    dialect: AnyDialect = "dagu",
    on_error: Callable[[CronError], object] | None = None,
    dagu_home: StrPath | None = None,
) -> list[DagDefinition]:
    """Load a Dagu folder or one DAG file. Loading never runs, expands or fetches anything.

    Args:
        path: The folder or file.
        tz: The zone of schedules that name none. By default Dagu's, for its own folder, else the
            host's.
        dialect: How to read the cron expressions.
        on_error: Called with the error of each bad file. Without it, one error lists them all.
        dagu_home: The home of the Dagu whose folder this is, if that can't be found.

    Returns:
        The DAGs of the good files, in order of name. One with a mistake in its steps is among them,
        as `invalid`.

    Raises:
        CronError: The path does not exist or, without `on_error`, a file can't be loaded.

    >>> _ = (folder / "backup.yaml").write_text("schedule: 0 3 * * *")
    >>> load_dags(folder, tz="Europe/Madrid")
    [DagDefinition(name='backup', schedule=cron_parse('0 3 * * *', tz='Europe/Madrid'))]
    """
    folder = DagFolder(path, tz, dialect, dagu_home)
    folder.refresh()
    dags, errors, _ = folder.contents()
    if not (dags or errors):
        log_line(logging.WARNING, folder.emptiness)
    return reported(dags, list(errors), on_error)


class _File(NamedTuple):
    """The result of reading one file. `calls` are the `run` values that may name other DAGs."""

    signature: Signature | None
    digest: str | None
    dag: DagDefinition | None
    error: CronError | None = None
    calls: tuple[str, ...] = ()
    calendars: NamedCalendars | None = None

    @property
    def has_old_calendars(self) -> bool:
        """Return whether a calendar that the DAG names has changed since it was read."""
        return self.calendars is not None and self.calendars.have_changed()


class DagFolder:
    """A folder of DAG files, or one file, that can be read repeatedly.

    Only the files whose text has changed are parsed again.
    """

    def __init__(
        self,
        path: StrPath,
        tz: Zone | None = None,
        dialect: AnyDialect = "dagu",
        home: StrPath | None = None,
    ) -> None:
        self.path = absolute(path)
        if not self.path.exists():
            raise CronError(
                "there is no such folder or file", path=self.path, remedy="check the path"
            )
        self.is_folder = self.path.is_dir()
        self.folder = self.path if self.is_folder else self.path.parent
        self.home = home_of(self.folder, home)
        self.named_zone = named_zone = zone_of(tz or (self.home.tz if self.home else None))
        self.tz = named_zone or local_zone()
        self.dialect = dialect if isinstance(dialect, Dialect) else dialect_named(dialect)
        settings = {
            "TZ": _as_tz_variable(named_zone),
            "DAGU_DEFAULT_SHELL": self.home and self.home.shell,
        }
        self._host_env = tuple((name, value) for name, value in settings.items() if value)
        self._files: dict[str, _File] = {}
        self._folders = [str(self.folder)]
        self._other_files: set[str] = set()  # the targets of links, and calendars
        self._bases: dict[Path, Signature] | None = None
        self._flags: frozenset[str] = frozenset()
        self._settings = DagSettings()
        self._listing_errors: list[CronError] = []

    @property
    def emptiness(self) -> str:
        """Return the message for a folder with no DAG files."""
        return f"there are no DAG files (*.yaml, *.yml) in {self.path}"

    def quick_signature(self) -> object:
        """Return a cheap value that changes when a file is added, removed or replaced.

        It does not change when a file is edited in place.
        """
        if self.home:
            others = [*(self._bases or ()), self.home.suspend, *self.home.settings_folders()]
        else:
            others = []
        return [signature_of(path) for path in (self.path, *self._folders, *others)]

    def watched_folders(self) -> set[str]:
        """Return the real paths of the folders in which an edit may happen."""
        return {*map(os.path.realpath, self._folders), *map(os.path.dirname, self._other_files)}

    def concerns(self, path: str) -> bool:
        """Return whether a change to a file in a watched folder could matter."""
        return is_dag_file(path) or path in self._other_files

    def is_stale(self, dag: DagDefinition) -> bool:
        """Return whether a DAG's file or one of its calendars has changed since it was read."""
        file = self._files.get(path := str(dag.path))
        return file is None or file.signature != signature_of(path) or file.has_old_calendars

    def refresh(self) -> bool:
        """Check every file, and return whether anything has changed."""
        errors: list[CronError] = []
        found = list(self._discover(errors))
        bases = {path: signature_of(path) for path in self._base_paths()}
        flags = self._read_flags(errors)
        settings = self._read_settings(errors)
        inherits_the_same = bases == self._bases and settings == self._settings
        has_same_errors = list(map(str, errors)) == list(map(str, self._listing_errors))
        changed = not (inherits_the_same and has_same_errors and flags == self._flags)
        self._settings = settings
        known = self._files if inherits_the_same else {}
        # Keep the old contents of the folders that can't be listed.
        unlisted = tuple(f"{error.path}{os.sep}" for error in errors)
        files = {path: file for path, file in self._files.items() if path.startswith(unlisted)}
        for path in found:
            signature = signature_of(path)
            former = known.get(path)
            if former and former.has_old_calendars:
                former = None
            if former and former.signature == signature:
                files[path] = former
            else:
                files[path] = self._read_file(Path(path), settled(signature), former)
                changed = changed or former is None or files[path].digest != former.digest
        changed = changed or len(files) != len(self._files)
        self._files = files
        self._other_files.update(_calendar_paths(files.values()))
        self._bases = bases
        self._flags = flags
        self._listing_errors = errors
        return changed

    def contents(self) -> Snapshot:
        """Return what the last `refresh` found."""
        files = [file for _, file in sorted(self._files.items())]
        errors = [*self._listing_errors, *(file.error for file in files if file.error)]
        loaded = [(file.dag, file.calls) for file in files if file.dag]
        by_name = groupby(lambda pair: pair[0].name, loaded)
        labels = {*by_name, *map(_stem, self._files)}
        suspended = self._suspended()
        dags = []
        for name, namesakes in sorted(by_name.items()):
            for dag, calls in namesakes:
                if len(namesakes) > 1:
                    other = next(namesake.path for namesake, _ in namesakes if namesake is not dag)
                    problem = f"the name {quote(name)} is also that of {other}"
                    errors.append(CronError(problem, path=dag.path, remedy="rename one of them"))
                    continue
                dag = self._with_calls(dag, calls, labels)
                if suspended and dag.path in suspended:
                    dag = replace(dag, suspended=True)
                dags.append(dag)
        return Snapshot(dags, errors, suspended)

    def paths(self) -> list[str]:
        """Return the files that the last `refresh` found, whether or not they load."""
        return list(self._files)

    def read_one(self, path: Path, text: str) -> DagDefinition:
        """Parse one file of the folder from its text, ignoring the other files."""
        file = self._read_text(path, text, None, None)
        if file.dag is None:
            raise file.error or CronError("cannot read it", path=path)
        is_suspended = (
            self.home is not None and (self.home.suspend / self.home.flag_name(path)).exists()
        )
        return replace(file.dag, suspended=is_suspended)

    def _suspended(self) -> set[Path]:
        if not (self.home and self._flags):
            return set()
        return {path for path in map(Path, self._files) if self.home.flag_name(path) in self._flags}

    def _with_calls(
        self, dag: DagDefinition, calls: tuple[str, ...], labels: set[str]
    ) -> DagDefinition:
        """Mark a DAG as unsupported if one of its `run` values names another DAG in the folder."""
        for call in calls:
            stem = Path(call).stem if is_dag_file(call) else call
            nearby = not self.is_folder and any(
                signature_of(self.folder / f"{stem}.{e}") for e in ("yaml", "yml")
            )
            if (stem in labels or nearby) and dag.path and stem not in (dag.name, dag.path.stem):
                return calling_another(dag, call)
        return dag

    def _discover(self, errors: list[CronError]) -> Iterator[str]:
        """Yield the paths of the DAG files. A broken link is included, so that it gets an error."""
        self._other_files = set()
        if not self.is_folder:
            self._other_files.add(os.path.realpath(self.path))
            if os.path.lexists(self.path):
                yield str(self.path)
            return
        self._folders = [str(self.path)]
        for folder in self._folders:  # the list grows as it is read
            try:
                entries = [entry for entry in os.scandir(folder) if entry.name[0] not in ".#"]
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                errors.append(CronError(f"cannot list it: {error.strerror}", path=Path(folder)))
                continue
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    is_workspaces = entry.name == "workspaces" and folder == str(self.path)
                    if self.home and self.home.recursive and not is_workspaces:
                        self._folders.append(entry.path)
                elif is_dag_file(entry.name) and entry.is_file(follow_symlinks=False):
                    yield entry.path
                elif is_dag_file(entry.name) and _is_file_or_dangling(entry):
                    self._other_files.add(os.path.realpath(entry))
                    yield entry.path

    def _base_paths(self) -> list[Path]:
        return [self.home.base, *self.home.dags.glob("workspaces/*/base.yaml")] if self.home else []

    def _read_flags(self, errors: list[CronError]) -> frozenset[str]:
        try:
            return frozenset(os.listdir(self.home.suspend) if self.home else ())  # noqa: PTH208
        except (FileNotFoundError, NotADirectoryError):
            return frozenset()
        except OSError as error:
            errors.append(
                CronError(f"cannot list the suspend flags: {error.strerror}", path=error.filename)
            )
            return self._flags

    def _read_settings(self, errors: list[CronError]) -> DagSettings:
        try:
            return self.home.dag_settings() if self.home else DagSettings()
        except CronError as error:
            errors.append(error)
            return self._settings

    def _read_file(self, path: Path, signature: Signature | None, former: _File | None) -> _File:
        try:
            text = read_text(path)
        except CronError as error:
            return _File(signature, None, None, error)
        return self._read_text(path, text, signature, former)

    def _read_text(
        self, path: Path, text: str, signature: Signature | None, former: _File | None
    ) -> _File:
        digest = digest_of(text)
        if former and former.digest == digest:
            return former._replace(signature=signature)
        calendars = NamedCalendars(path)
        context = ScheduleContext(self.tz, self.dialect, calendars.load)
        try:
            documents = read_yaml(path, text)
            if not documents:
                raise CronError(
                    "the file is empty", line=1, remedy="give it a schedule and steps, or remove it"
                )
            check_is_dag_file(documents[0])
            table = documents[0].settings(precondition="preconditions")
            dag = self._read_dag(table, path, digest, context)
        except CronError as error:
            error.path = path
            return _File(signature, digest, None, error, calendars=calendars)
        calls = possible_calls(table)
        inner = [
            call for call in calls if any(call == other.get("name") for other in documents[1:])
        ]
        dag = calling_another(dag, inner[0]) if inner else dag
        return _File(
            signature, digest, dag, None, calls, calendars if calendars.signatures else None
        )

    def _read_dag(
        self, table: Table, path: Path, digest: str, context: ScheduleContext
    ) -> DagDefinition:
        if self.home:
            dag = self._read_own_dag(table, path, self.home, context)
        else:
            dag = read_schedule_keys(table, path, context)
            dag = _with_delegation(
                with_workflow(dag, Layers([table]), self._host_env, ()), open_order=None
            )
        return _with_delegation(dag, version=digest)

    def _read_own_dag(
        self, table: Table, path: Path, home: DaguHome, context: ScheduleContext
    ) -> DagDefinition:
        """Parse a DAG in Dagu's own folder, with everything that it inherits there."""
        workspace = next(iter(workspaces(table)), "")
        profile = self._settings.profile_of(path.stem, workspace)
        dag = read_schedule_keys(table, path, context, profile)
        paths = [
            home.base,
            *(
                home.dags / "workspaces" / Path(name).name / "base.yaml"
                for name in workspaces(table)
            ),
        ]
        try:
            layers = Layers([*(_base(each, signature_of(each)) for each in paths), table])
        except CronError as error:
            dag = with_details(replace(dag, hist_retention_days=0), invalid=error.summary)
        else:
            dag = with_workflow(dag, layers, self._host_env, home.passthrough)
            if home.is_distributed and not is_pinned_here(layers):
                dag = _with_delegation(
                    needing_dagu(dag, "Dagu sends every run to a worker"), is_for_a_worker=True
                )
        for reason in self._settings.reasons_for_dagu(path.stem, dag.name, workspace):
            dag = needing_dagu(dag, reason)
        if home.queues is None:
            dag = replace(dag, queue=None)
        return _with_delegation(dag, home=home.root, dags=home.dags, profile=profile)


def _calendar_paths(files: Iterable[_File]) -> set[str]:
    named = (path for file in files if file.calendars for path in file.calendars.signatures)
    return set(map(os.path.realpath, set(named)))


def _with_delegation(dag: DagDefinition, **facts: Any) -> DagDefinition:
    return with_details(dag, delegation=replace(dag.details.delegation or Delegation(), **facts))


def digest_of(text: str) -> str:
    """Return a hash that identifies one version of a file."""
    return sha256(text.encode()).hexdigest()


@lru_cache(maxsize=64)
def _base(path: Path, signature: Signature) -> Table:
    """Read a `base.yaml`, once for each version of it. Its errors name that file, not the DAG's."""
    try:
        table = settings_in(path)
        problems = Problems()
    except CronError as error:
        error.path = path
        raise
    read_workflow(Layers([table]), problems)
    if problems.invalid:
        raise CronError(problems.invalid, path=path)
    return table


def _as_tz_variable(zone: tzinfo | None) -> str | None:
    """Format a zone for the `TZ` variable, in which offsets have the opposite sign."""
    name = zone_name(zone) if zone else None
    return f"LOCAL{'-' if name[0] == '+' else '+'}{name[1:]}" if name and name[0] in "+-" else name


def is_dag_file(name: str) -> bool:
    """Return whether a file's name is that of a YAML file."""
    return name.lower().endswith((".yaml", ".yml"))


def _stem(path: str) -> str:
    """Return a file's stem. Building a `Path` for every file of a scan is too slow."""
    return path.rpartition(os.sep)[2].rpartition(".")[0]


def _is_file_or_dangling(link: os.DirEntry[str]) -> bool:
    return os.path.isfile(link) or not os.path.exists(link)  # noqa: PTH110, PTH113
