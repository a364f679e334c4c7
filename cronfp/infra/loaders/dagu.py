"""Loading a folder of DAG files, once or again and again as it changes."""

import logging
import os
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from toolz import groupby, unique

from cronfp.core.cron.dialects import DialectName, dialect_named
from cronfp.core.dags.definition import DagDefinition
from cronfp.core.errors import CronError, printable, quote
from cronfp.core.formats.dagu.schedule import read_dag, retention_days
from cronfp.core.formats.dagu.step import VERSIONED
from cronfp.core.formats.dagu.workflow import read_workflow
from cronfp.core.formats.document import Table
from cronfp.core.times.zones import Zone, zone_of
from cronfp.infra.clock import local_zone
from cronfp.infra.loaders.dagu_home import dagu_home, settings_in
from cronfp.infra.loaders.files import Signature, StrPath, reported, signature_of
from cronfp.infra.loaders.yaml_files import read_yaml
from cronfp.infra.log import say


def load_dags(
    path: StrPath,
    *,
    tz: Zone | None = None,
    dialect: DialectName = "dagu",
    on_error: Callable[[CronError], object] | None = None,
) -> list[DagDefinition]:
    """Load a Dagu folder or one DAG file. Loading never runs, expands or fetches anything.

    Args:
        path: The folder or file.
        tz: The zone of schedules that name none. By default Dagu's, for its own folder, else the machine's.
        dialect: How to read the cron expressions.
        on_error: Called with the error of each bad file. Without it, one error lists them all.

    Returns:
        The DAGs of the good files, in order of name.

    >>> _ = (folder / "backup.yaml").write_text("schedule: 0 3 * * *")
    >>> load_dags(folder, tz="Europe/Madrid")
    [DagDefinition(name='backup', schedule=cron_parse('0 3 * * *', tz='Europe/Madrid'))]
    """
    folder = DagFolder(path, tz, dialect)
    folder.refresh()
    dags, errors = folder.contents()
    if not (dags or errors):
        say(logging.WARNING, folder.emptiness)
    return reported(dags, errors, on_error)


class _File(NamedTuple):
    """What one file held when it was last read. `dag` outlives a broken edit; `calls` may name sub-DAGs."""

    signature: Signature
    dag: DagDefinition | None
    error: CronError | None = None
    calls: tuple[str, ...] = ()


class DagFolder:
    """A folder, or one file, that can be read repeatedly. Only the files that changed are parsed again."""

    def __init__(self, path: StrPath, tz: Zone | None = None, dialect: DialectName = "dagu") -> None:
        self.path = Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100 (a link keeps its own name)
        if not self.path.exists():
            raise CronError("there is no such folder or file", path=self.path, remedy="check the path")
        self._is_folder = self.path.is_dir()
        self.folder = self.path if self._is_folder else self.path.parent
        home = dagu_home()
        self.home = home if home.owns(self.folder) else None
        self._named_zone = tz or (self.home and self.home.tz)
        self.tz = zone_of(self._named_zone) if self._named_zone else local_zone()
        self._dialect = dialect_named(dialect)
        self._files: dict[str, _File] = {}
        self._owners: dict[str, Path | None] = {}
        self._seen: tuple[dict[str, Signature], dict[str, Signature], frozenset[str]] | None = None
        self._settled = True

    @property
    def emptiness(self) -> str:
        """What to say when the folder holds no DAG files."""
        return f"there are no DAG files (*.yaml, *.yml) in {self.path}"

    def glance(self) -> object:
        """A cheap value that changes when a file is added, removed or replaced, but not when edited in place."""
        return signature_of(self.path), self.home and signature_of(self.home.suspend)

    def refresh(self) -> bool:
        """Look at the files, and say whether anything has changed."""
        found, bases = dict(self._discover()), {str(path): signature_of(path) for path in self._bases()}
        flags = frozenset(os.listdir(self.home.suspend) if self.home and self.home.suspend.is_dir() else ())  # noqa: PTH208
        seen, before = (found, bases, flags), self._seen or ({}, {}, frozenset())
        if seen == self._seen and self._settled:
            return False
        # Editors and git replace a file by removing it first, so one has to be missing twice to be gone.
        files = {path: file for path, file in self._files.items() if path in before[0]}
        for path, signature in found.items():
            if path not in files or files[path].signature != signature or bases != before[1]:
                files[path] = self._read_file(Path(path), signature, files.get(path))
        self._files, self._seen, self._settled = files, seen, len(files) == len(found)
        return True

    def contents(self) -> tuple[list[DagDefinition], list[CronError]]:
        """What the last `refresh` found."""
        files = [file for _, file in sorted(self._files.items())]
        errors = list(unique((file.error for file in files if file.error), key=str))
        by_name = groupby(lambda pair: pair[0].name, [(file.dag, file.calls) for file in files if file.dag])
        labels = {*by_name, *(Path(path).stem for path in self._files)}
        dags = []
        for name, rivals in sorted(by_name.items()):
            for dag, calls in rivals:
                if len(rivals) > 1:
                    other = next(rival.path for rival, _ in rivals if rival is not dag)
                    problem = f"the name {quote(name)} is also that of {other}"
                    errors.append(CronError(problem, path=dag.path, remedy="rename one of them"))
                if len(rivals) == 1 or self._owners.get(name) == dag.path:  # a newcomer stops no running DAG
                    dags.append(self._in_context(dag, calls, labels))
        self._owners = {dag.name: dag.path for dag in dags}
        return dags, errors

    def _in_context(self, dag: DagDefinition, calls: tuple[str, ...], labels: set[str]) -> DagDefinition:
        """A DAG with what only the rest of the folder can tell: whether it is suspended, or calls another."""
        path = dag.path
        assert path and self._seen
        if self.home and self.home.flag_name(path) in self._seen[2]:
            dag = replace(dag, suspended=True)
        for call in calls:
            stem = Path(call).stem if _is_dag_file(call) else call
            nearby = not self._is_folder and any((self.folder / f"{stem}.{e}").is_file() for e in ("yaml", "yml"))
            if (stem in labels or nearby) and stem not in (dag.name, path.stem):
                return _calls_another(dag, call)
        return dag

    def _discover(self) -> Iterator[tuple[str, Signature]]:
        if not self._is_folder:
            yield from [(str(self.path), signature_of(self.path))] if self.path.exists() else []
            return
        recursive, todo = self.home and self.home.recursive, [str(self.path)]
        while todo:
            folder = todo.pop()
            try:
                entries = [entry for entry in os.scandir(folder) if entry.name[0] not in ".#"]
            except OSError as error:
                raise CronError(f"cannot list it: {error.strerror}", path=folder) from None
            for entry in entries:
                if entry.is_dir():
                    is_workspaces = entry.name == "workspaces" and folder == str(self.path)
                    todo += [entry.path] if recursive and not (entry.is_symlink() or is_workspaces) else []
                elif _is_dag_file(entry.name) and (entry.is_file() or not Path(entry).exists()):
                    yield entry.path, signature_of(entry.path)

    def _bases(self) -> list[Path]:
        return [self.home.base, *self.home.dags.glob("workspaces/*/base.yaml")] if self.home else []

    def _read_file(self, path: Path, signature: Signature, former: _File | None) -> _File:
        try:
            documents = read_yaml(path)
            if not documents:
                raise CronError("the file is empty", line=1, remedy="give it a schedule and steps, or remove it")
            table = documents[0].settings(precondition="preconditions")
            dag = read_dag(table, path, self.tz, self._dialect)
        except CronError as error:
            error.path = path
            return (former or _File(signature, None))._replace(signature=signature, error=error)
        bases: list[Table] = []
        try:
            bases = self._inherited(table)
            workflow, notes, calls = read_workflow([*bases, table])
        except CronError as error:
            if error.path and former and former.dag:  # a broken edit of base.yaml
                return former._replace(signature=signature, error=error)
            days = retention_days([*bases, table])
            return _File(signature, replace(dag, unsupported=error.summary, hist_retention_days=days))
        zone = (("TZ", str(self.tz)),) if isinstance(self._named_zone, str) else ()
        workflow = workflow._replace(env=(*zone, *workflow.env), passthrough=self.home.passthrough if self.home else ())
        dag = replace(
            dag, workflow=workflow, notes=(*dag.notes, *notes), hist_retention_days=retention_days([*bases, table])
        )
        inner = [call for call in calls if any(call == other.get("name") for other in documents[1:])]
        return _File(signature, _calls_another(dag, inner[0]) if inner else dag, None, tuple(calls))

    def _inherited(self, table: Table) -> list[Table]:
        """The `base.yaml` files that a DAG inherits from, lowest first."""
        if not self.home:
            return []
        labels = [label for key in ("labels", "tags") for label in _labels(table, key)]
        names = [label.partition("=")[2] for label in labels if label.startswith("workspace=")]
        paths = [self.home.base, *(self.home.dags / "workspaces" / Path(name).name / "base.yaml" for name in names)]
        return [_base(path, signature_of(path)) for path in paths]


@lru_cache(maxsize=64)
def _base(path: Path, signature: Signature) -> Table:
    """A `base.yaml`, read once per version of it. A fault in it names that file, not the DAG's."""
    try:
        table = settings_in(path)
        read_workflow([table])
    except CronError as error:
        error.path = path
        raise
    return table


def _labels(table: Table, key: str) -> Iterator[str]:
    for entry in table.entries(key):
        if isinstance(entry, Table):
            yield from (f"{name}={value}" for name, value in entry.items())
        elif isinstance(entry, str):
            yield from entry.replace(",", " ").split()


def _calls_another(dag: DagDefinition, call: str) -> DagDefinition:
    unsupported = f"run: {quote(call)} names another DAG, and {VERSIONED}"
    return replace(dag, workflow=None, unsupported=printable(unsupported))


def _is_dag_file(name: str) -> bool:
    return name.lower().endswith((".yaml", ".yml"))
