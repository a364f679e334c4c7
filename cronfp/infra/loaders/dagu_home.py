"""Where Dagu keeps its things, and the settings of it that bear on scheduling. We only ever read them."""

import os
import re
from collections.abc import Callable, Mapping
from datetime import datetime
from functools import reduce
from pathlib import Path
from typing import NamedTuple, TypeVar

from cronfp.core.errors import CronError
from cronfp.core.formats.document import Table
from cronfp.infra.loaders.yaml_files import read_yaml

_LOCK_LIFE = 30
T = TypeVar("T")


class DaguHome(NamedTuple):
    """Dagu's folders and settings on this machine, whether or not they exist."""

    dags: Path
    base: Path
    suspend: Path
    data: Path
    tz: str | None
    recursive: bool
    passthrough: tuple[str, ...]
    shell: str | None
    queues: Mapping[str, int] | None  # None if they are turned off

    def owns(self, folder: Path) -> bool:
        """Whether a folder is Dagu's own DAG folder, or one below it that Dagu reads."""
        own, other = Path(os.path.realpath(self.dags)), Path(os.path.realpath(folder))
        return other == own or (self.recursive and own in other.parents)

    def flag_name(self, dag_file: Path) -> str:
        """The name of the file whose presence suspends a DAG."""
        return re.sub(r'[\x00-\x20\x7f<>:"/\\?*|]', "-", dag_file.stem) + ".suspend"

    def scheduler_is_running(self, now: datetime) -> bool:
        """Whether Dagu's own scheduler has shown life in the last 30 seconds."""
        lock = self.data / "scheduler" / "locks" / ".dagu_lock"
        return lock.exists() and now.timestamp() - lock.stat().st_mtime < _LOCK_LIFE


def settings_in(path: Path) -> Table:
    """The settings in a file that need not exist."""
    documents = read_yaml(path) if path.is_file() else []
    return documents[0].settings(precondition="preconditions") if documents else Table()


def dagu_home() -> DaguHome:
    """Find Dagu's home as Dagu does: `$DAGU_HOME`, else `~/.dagu` if it exists, else the XDG folders."""
    env, user = os.environ.get, Path.home()
    if env("DAGU_HOME") or (user / ".dagu").is_dir():
        config_dir = data_dir = _path(env("DAGU_HOME") or str(user / ".dagu"))
    else:
        config_dir = Path(env("XDG_CONFIG_HOME") or user / ".config") / "dagu"
        data_dir = Path(env("XDG_DATA_HOME") or user / ".local" / "share") / "dagu"
    settings = _Settings(config_dir)

    def place(default: Path, variables: str, *keys: str) -> Path:
        given = settings.get(variables, *keys, f"paths.{keys[0]}")
        return _path(given[0]) if given else default

    def names(variable: str, key: str) -> list[str]:
        return [name.strip() for text in settings.get(variable, key) for name in text.split(",") if name.strip()]

    prefixes = names("DAGU_ENV_PASSTHROUGH_PREFIXES", "env_passthrough_prefixes")
    return DaguHome(
        place(config_dir / "dags", "DAGU_DAGS_DIR DAGU_DAGS", "dags_dir", "dags"),
        place(config_dir / "base.yaml", "DAGU_BASE_CONFIG", "base_config"),
        place(data_dir / "suspend", "DAGU__SUSPEND_FLAGS_DIR DAGU_SUSPEND_FLAGS_DIR", "suspend_flags_dir"),
        place(data_dir / "data", "DAGU__DATA DAGU_DATA_DIR", "data_dir"),
        next(iter(settings.get("DAGU_TZ", "tz")), None),
        settings.flag("DAGU_DAG_DISCOVERY_RECURSIVE", "dag_discovery.recursive", default=False),
        (*names("DAGU_ENV_PASSTHROUGH", "env_passthrough"), *(f"{prefix}*" for prefix in prefixes)),
        next(iter(settings.get("DAGU_DEFAULT_SHELL", "default_shell")), None),
        settings.queues() if settings.flag("DAGU_QUEUE_ENABLED", "queues.enabled", default=True) else None,
    )


def _path(text: str) -> Path:
    return Path(os.path.expandvars(text.strip())).expanduser().absolute()


class _Settings:
    """Dagu's settings. Its variables win over `admin.yaml`, and that over `config.yaml`."""

    def __init__(self, folder: Path) -> None:
        paths = [folder / f"{name}.{ending}" for name in ("admin", "config") for ending in ("yaml", "yml")]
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
        """The first of some variables that is set, or else the texts under the first of some keys."""
        if value := next(filter(None, map(os.environ.get, variables.split())), None):
            return (value,)
        return next(filter(None, (self._find(key, Table.texts) for key in keys)), ())

    def flag(self, variable: str, key: str, default: bool) -> bool:
        """A boolean, as Go reads one."""
        given = self.get(variable, key)
        return given[0].lower() in ("1", "t", "true", "yes", "on") if given else default

    def queues(self) -> dict[str, int]:
        """The limit of each named queue."""

        def limits(table: Table, key: str) -> dict[str, int]:
            queues = [entry.settings() for entry in table.entries(key) if isinstance(entry, Table)]
            return {
                queue.text("name") or "": max(
                    1, int(queue.number("max_active_runs") or queue.number("max_concurrency"))
                )
                for queue in queues
            }

        return self._find("queues.config", limits) or {}
