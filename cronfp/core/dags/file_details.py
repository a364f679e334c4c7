"""What a loader learns from a DAG's file, apart from its schedules and policies."""

from dataclasses import dataclass, field
from pathlib import Path

from cronfp.core.dags.findings import Finding
from cronfp.core.schedules.schedule import Schedule


@dataclass(frozen=True)
class Delegation:
    """What is needed to have Dagu run a DAG, and what only Dagu can validate."""

    version: str = field(default="", compare=False)  # a digest of the file's text
    home: Path | None = None  # what `DAGU_HOME` must be, if Dagu would not find it by itself
    dags: Path | None = None  # the folder that Dagu must use as its DAG folder
    # As much of the workflow as could be read. Its variables are checked and masked here.
    workflow: object = field(default=None, compare=False, repr=False)
    lacks_scheduled_time: bool = False  # it uses `CRONFP_SCHEDULED`, which Dagu would not set
    profile: str | None = None
    is_for_a_worker: bool = False
    unknown_keys: str | None = None  # names the keys that Dagu 2.15 lacks
    open_order: str | None = None  # set if Dagu's versions order its steps differently
    has_cycle: bool = False  # `dagu validate` accepts a cycle, but every run then fails
    obstacle: str | None = None  # why the installed Dagu can't run it


@dataclass(frozen=True)
class FileDetails:
    """The part of a `DagDefinition` that only the loaders fill in."""

    # The steps, if cronfp can run them. `cronfp.workflows` defines their type.
    workflow: object = field(default=None, hash=False)
    invalid: str | None = None  # the mistake in its steps, if there is one
    unsupported: str | None = None  # what it needs that only Dagu can do
    notes: tuple[str, ...] = ()  # remarks for `cronfp check`
    findings: tuple[Finding, ...] = ()  # what is legal in the file, but probably not meant
    line: int | None = field(default=None, compare=False)  # the line of its schedule
    # Each entry of its schedule with its line, if it may have several.
    entries: tuple[tuple[int, Schedule], ...] = field(default=(), compare=False)
    at_boot: bool = False  # whether it is a crontab's `@reboot` job
    fingerprint: tuple[str, ...] = ()  # identifies a crontab job after its line is edited
    command: str | None = None  # a crontab job's command as it is shown, with secrets masked
    delegation: Delegation | None = None  # set if it comes from a Dagu file
