"""All that a supervisor is told."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from cronfp.workflows.dagu.command import Dagu
from cronfp.workflows.steps.workflow import Pairs, Workflow

RUN_MARK = "CRONFP_RUN"
"""The variable that marks each process of a run. It holds the run's live folder."""

LOGS_PER_PART = 10_000
"""Each part of a run numbers its step logs from its own multiple of this."""


class DelegatedRun(NamedTuple):
    """A run of Dagu's to see through, by Dagu's name and ID for it.

    `argv` starts it, unless it is there already.
    """

    dagu: Dagu
    name: str
    id: str
    argv: tuple[str, ...]
    cwd: Path


class SupervisorRequest(NamedTuple):
    """One workflow to run or, with an empty one, a run that is `delegated` to Dagu.

    An action may run several, and `part` numbers them.
    """

    workflow: Workflow
    delegated: DelegatedRun | None
    context: Mapping[str, str]
    params: Pairs
    host: Mapping[str, str]
    scheduled: str
    home: Path  # the folder of the DAG's file
    logs: Path
    work: Path
    live: Path
    timeout: float | None
    will_retry: bool
    keeps_logs: bool
    is_whole_run: bool
    is_only_handler: bool
    max_log: int
    part: int = 0


_UNSAFE_IN_A_FILE_NAME = re.compile(r"[^A-Za-z0-9_-]")


def name_in_logs(step: str) -> str:
    """A step's name as the names of its log files have it."""
    return _UNSAFE_IN_A_FILE_NAME.sub("_", step)[:60]
