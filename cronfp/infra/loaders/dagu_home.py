"""Where Dagu keeps its things, and the settings of it that bear on scheduling. We only ever read them."""

import os
import re
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from cronfp.core.errors import CronError
from cronfp.core.formats.document import Table
from cronfp.infra.loaders.yaml_files import read_yaml

_LOCK_LIFE = 30


class DaguHome(NamedTuple):
    """Dagu's folders and settings on this machine, whether or not they exist."""

    dags: Path
    base: Path
    suspend: Path
    data: Path
    tz: str | None
    recursive: bool
    passthrough: tuple[str, ...]

    def owns(self, folder: Path) -> bool:
        """Whether a folder is Dagu's own DAG folder, or one below it that Dagu reads."""
        own, other = self.dags.resolve(), folder.resolve()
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
        config_dir = data_dir = Path(env("DAGU_HOME") or user / ".dagu").expanduser()
    else:
        config_dir = Path(env("XDG_CONFIG_HOME") or user / ".config") / "dagu"
        data_dir = Path(env("XDG_DATA_HOME") or user / ".local" / "share") / "dagu"
    try:
        config = settings_in(config_dir / "config.yaml")
        paths = config.table("paths")

        def place(key: str, default: Path, *variables: str) -> Path:
            return Path(next(filter(None, map(env, variables)), paths.text(key) or default)).expanduser()

        return DaguHome(
            place("dags_dir", config_dir / "dags", "DAGU_DAGS_DIR", "DAGU_DAGS"),
            place("base_config", config_dir / "base.yaml", "DAGU_BASE_CONFIG"),
            place("suspend_flags_dir", data_dir / "suspend", "DAGU_SUSPEND_FLAGS_DIR"),
            place("data_dir", data_dir / "data"),
            env("DAGU_TZ") or config.text("tz"),
            config.table("dag_discovery").flag("recursive"),
            (*config.texts("env_passthrough"), *(f"{p}*" for p in config.texts("env_passthrough_prefixes"))),
        )
    except CronError as error:
        error.path = config_dir / "config.yaml"
        raise
