"""What is known of a file of Dagu's, in case its DAG is handed over to Dagu."""

from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Handover:
    """What Dagu needs besides the file, and what only Dagu can settle."""

    version: str = field(default="", compare=False)  # a digest of the file's text
    home: Path | None = None  # what `DAGU_HOME` must be, if Dagu would not find it by itself
    dags: Path | None = None  # the folder that Dagu is to take for its own
    profile: str | None = None
    is_for_a_worker: bool = False
    unknown_keys: str | None = None  # names the keys that Dagu 2.15 lacks
    open_order: str | None = None  # says that Dagu's versions disagree on the order of its steps
    has_cycle: bool = False  # `dagu validate` passes one, but no run gets through it
    obstacle: str | None = None  # why the Dagu that is installed won't do
