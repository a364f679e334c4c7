"""Find Dagu's folders, and read the settings that affect scheduling. Nothing is written."""

import json
import os
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import timedelta
from functools import reduce
from pathlib import Path
from typing import NamedTuple, TypeVar

from cronfp.core.document import Table
from cronfp.core.errors import CronError
from cronfp.core.times.durations import ONE_HOUR, parse_duration
from cronfp.workflows.formats.dagu.settings import DagSettings, SettingsRecord, read_dag_settings
from cronfp.workflows.loaders.files import StrPath, absolute, read_text
from cronfp.workflows.loaders.yaml_files import read_yaml

_RECORDS = (
    "dag-settings",
    "profiles",
    "notifications/dags",
    "notifications/routes",
    "notifications/routes/workspaces",
    "incidents/policies",
    "incidents/policies/workspaces",
    "incidents/policies/dags",
)
_DAGUS_DATA = {
    "auth",
    "contexts",
    "dag-runs",
    "dag-settings",
    "notifications",
    "proc",
    "profiles",
    "queue",
    "scheduler",
}
_USUAL_RETRY_WINDOW = 24 * ONE_HOUR
T = TypeVar("T")


class DaguHome(NamedTuple):
    """Dagu's folders and settings on this host, whether or not they exist.

    `root` is None if Dagu uses the XDG folders.
    """

    root: Path | None
    dags: Path
    base: Path
    suspend: Path
    data: Path
    runs: Path
    proc: Path
    queue: Path
    services: Path
    tz: str | None
    recursive: bool
    passthrough: tuple[str, ...]
    shell: str | None
    queues: Mapping[str, int] | None  # None if they are turned off
    is_distributed: bool
    retry_window: timedelta  # how long after its start a failed run may still be retried

    def owns(self, folder: Path) -> bool:
        """Return whether a folder is Dagu's DAG folder, or a subfolder that Dagu reads."""
        own = Path(os.path.realpath(self.dags))
        other = Path(os.path.realpath(folder))
        return other == own or (self.recursive and own in other.parents)

    def flag_name(self, dag_file: Path) -> str:
        """Return the name of the file whose presence suspends a DAG."""
        return re.sub(r'[\x00-\x20\x7f<>:"/\\?*|]', "-", dag_file.stem) + ".suspend"

    def settings_folders(self) -> list[Path]:
        """Return the folders that `dag_settings` reads.

        Dagu replaces files there atomically, so any change also changes the folder.
        """
        return [self.data / name for name in _RECORDS]

    def dag_settings(self) -> DagSettings:
        """Read the profiles, notifications and incident policies that DAGs have been given."""
        of_dags, profiles, notifications, routes, workspace_routes, *incidents = map(
            _records_in, self.settings_folders()
        )
        try:
            return read_dag_settings(
                of_dags,
                profiles,
                notifications.values(),
                [*routes.values(), *workspace_routes.values()],
                [record for records in incidents for record in records.values()],
            )
        except (AttributeError, TypeError, ValueError):
            raise CronError(
                "its profiles or notifications are not as Dagu 2.15 keeps them", path=self.data
            ) from None


def _records_in(folder: Path) -> dict[str, SettingsRecord]:
    try:
        files = [
            file
            for file in folder.iterdir()
            if file.suffix == ".json" and not file.name.startswith(".")
        ]
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise CronError(f"cannot list it: {error.strerror}", path=folder) from None
    return {file.stem: _record_in(file) for file in files}


def _record_in(file: Path) -> SettingsRecord:
    try:
        record: SettingsRecord = json.loads(read_text(file))
    except ValueError as error:
        raise CronError(f"cannot read this record of Dagu's: {error}", path=file) from None
    return record


def settings_in(path: Path) -> Table:
    """Read the settings in a YAML file. A missing file has none."""
    documents = read_yaml(path) if path.is_file() else []
    return documents[0].settings(precondition="preconditions") if documents else Table()


def home_of(folder: Path, named: StrPath | None = None) -> DaguHome | None:
    """Return the Dagu home that a DAG folder belongs to, or None.

    That is the named home. Otherwise it is the default home or the folder's parent, if either uses
    the folder as its DAG folder.
    """
    if named is not None:
        home = named_home(named)
        return home if home.owns(folder) else home._replace(dags=folder)
    usual = dagu_home()
    if usual.owns(folder):
        return usual
    for path in (folder, Path(os.path.realpath(folder))):
        if path.name == "dags" and _has_been_a_home(path.parent):
            home = dagu_home(path.parent)
            if home.owns(folder):
                return home
    return None


def _has_been_a_home(root: Path) -> bool:
    """Return whether Dagu has used a folder. Many projects have `dags` and `data` of their own."""
    with suppress(OSError):
        if (root / "suspend").is_dir():
            return True
        names = {entry.name for entry in (root / "data").iterdir()}
        return not names or not names.isdisjoint(_DAGUS_DATA)
    return False


def named_home(root: StrPath | None) -> DaguHome:
    """Return the home that a user has named, or else the default one."""
    if root is None:
        return dagu_home()
    if not absolute(root).is_dir():
        raise CronError(
            "there is no such folder",
            path=absolute(root),
            remedy="name the folder that DAGU_HOME names",
        )
    return dagu_home(absolute(root))


def dagu_home(root: Path | None = None, config: Path | None = None) -> DaguHome:
    """Read a home's settings. With no `root`, find it as Dagu does.

    `config` is read in place of its own configuration file.
    """
    root = root or _usual_root()
    config_dir = root or _xdg("XDG_CONFIG_HOME", ".config")
    data_dir = root or _xdg("XDG_DATA_HOME", ".local/share")
    settings = _Settings(config_dir, config)

    def place(default: Path, variables: str, *keys: str) -> Path:
        given = settings.get(variables, *keys, f"paths.{keys[0]}")
        return _path(given[0]) if given else default

    def names(variable: str, key: str) -> list[str]:
        return [
            name.strip()
            for text in settings.get(variable, key)
            for name in text.split(",")
            if name.strip()
        ]

    data = place(data_dir / "data", "DAGU__DATA DAGU_DATA_DIR", "data_dir")
    prefixes = names("DAGU_ENV_PASSTHROUGH_PREFIXES", "env_passthrough_prefixes")
    has_queues = settings.flag("DAGU_QUEUE_ENABLED", "queues.enabled", default=True)
    has_coordinator = settings.flag("DAGU_COORDINATOR_ENABLED", "coordinator.enabled", default=True)
    mode = settings.text("DAGU_DEFAULT_EXECUTION_MODE", "default_execution_mode")
    return DaguHome(
        root=root,
        dags=place(config_dir / "dags", "DAGU_DAGS_DIR DAGU_DAGS", "dags_dir", "dags"),
        base=place(config_dir / "base.yaml", "DAGU_BASE_CONFIG", "base_config"),
        suspend=place(
            data_dir / "suspend",
            "DAGU__SUSPEND_FLAGS_DIR DAGU_SUSPEND_FLAGS_DIR",
            "suspend_flags_dir",
        ),
        data=data,
        runs=place(data / "dag-runs", "DAGU_DAG_RUNS_DIR", "dag_runs_dir"),
        proc=place(data / "proc", "DAGU_PROC_DIR", "proc_dir"),
        queue=place(data / "queue", "DAGU_QUEUE_DIR", "queue_dir"),
        services=place(
            data / "service-registry", "DAGU_SERVICE_REGISTRY_DIR", "service_registry_dir"
        ),
        tz=settings.text("DAGU_TZ", "tz"),
        recursive=settings.flag(
            "DAGU_DAG_DISCOVERY_RECURSIVE", "dag_discovery.recursive", default=False
        ),
        passthrough=(
            *names("DAGU_ENV_PASSTHROUGH", "env_passthrough"),
            *(f"{prefix}*" for prefix in prefixes),
        ),
        shell=settings.text("DAGU_DEFAULT_SHELL", "default_shell"),
        queues=settings.queues() if has_queues else None,
        is_distributed=has_coordinator and mode == "distributed",
        retry_window=_window(
            settings.text("DAGU_SCHEDULER_RETRY_FAILURE_WINDOW", "scheduler.retry_failure_window")
        ),
    )


def _usual_root() -> Path | None:
    if os.environ.get("DAGU_HOME"):
        return _path(os.environ["DAGU_HOME"])
    legacy = Path.home() / ".dagu"
    return legacy if legacy.is_dir() else None


def _xdg(variable: str, default: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / default) / "dagu"


def _window(text: str | None) -> timedelta:
    """Parse the retry window. Zero turns retries off, and Dagu ignores an unreadable value."""
    if text and re.fullmatch("0[a-z]*", text):
        return timedelta(0)
    with suppress(CronError):
        return parse_duration(text or "")
    return _USUAL_RETRY_WINDOW


def _path(text: str) -> Path:
    return Path(os.path.expandvars(text.strip())).expanduser().absolute()


class _Settings:
    """Dagu's settings. Its variables override `admin.yaml`, which overrides `config.yaml`."""

    def __init__(self, folder: Path, config: Path | None) -> None:
        paths = [
            folder / f"{name}.{ending}"
            for name in ("admin", "config")
            for ending in ("yaml", "yml")
        ]
        if config:
            paths = [config]
        self._files = [(path, settings_in(path)) for path in paths]

    def _find(self, dotted: str, read: Callable[[Table, str], T]) -> T | None:
        *parents, key = dotted.split(".")
        for path, settings in self._files:
            try:
                if key in (table := reduce(Table.table, parents, settings)):
                    return read(table, key)
            except CronError as error:
                error.path = path
                raise
        return None

    def get(self, variables: str, *keys: str) -> tuple[str, ...]:
        """Return the first of some variables that is set, or else the first key's texts."""
        if value := next(filter(None, map(os.environ.get, variables.split())), None):
            return (value,)
        return next(filter(None, (self._find(key, Table.texts) for key in keys)), ())

    def text(self, variable: str, key: str) -> str | None:
        """Return one setting as text, if it is set."""
        return next(iter(self.get(variable, key)), None)

    def flag(self, variable: str, key: str, default: bool) -> bool:
        """Return one setting as a boolean, parsed as Go does."""
        given = self.get(variable, key)
        return given[0].lower() in ("1", "t", "true", "yes", "on") if given else default

    def queues(self) -> dict[str, int]:
        """Return the limit of each named queue."""

        def limits(table: Table, key: str) -> dict[str, int]:
            queues = [entry.settings() for entry in table.entries(key) if isinstance(entry, Table)]
            return {
                queue.text("name") or "": max(
                    1, int(queue.number("max_active_runs") or queue.number("max_concurrency"))
                )
                for queue in queues
            }

        return self._find("queues.config", limits) or {}
