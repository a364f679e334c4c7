"""The request that tells a supervisor what to run."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from cronfp.workflows.dagu.command import Dagu
from cronfp.workflows.runner.resuming import EarlierAttempt
from cronfp.workflows.steps.workflow import Pairs, Workflow

RUN_MARK = "CRONFP_RUN"
"""The variable that marks each process of a run. It holds the run's live folder."""

LOGS_PER_PART = 10_000
"""Each part of a run numbers its step logs from its own multiple of this."""


class DelegatedRun(NamedTuple):
    """A run for Dagu to execute, with Dagu's name and ID for it.

    `argv` starts it, and is empty if the run already exists.
    """

    dagu: Dagu
    name: str
    id: str
    argv: tuple[str, ...]
    cwd: Path


class SupervisorRequest(NamedTuple):
    """One workflow to run, or a run that is `delegated` to Dagu.

    An action may run several workflows, and `part` numbers them.
    """

    workflow: Workflow
    delegated: DelegatedRun | None
    context: Mapping[str, str]
    params: Pairs
    host: Mapping[str, str]
    scheduled: str
    home: Path  # the folder of the DAG's file
    logs: Path
    work: Path  # the scratch folder, unless it resumes in that of an earlier attempt
    live: Path
    timeout: float | None
    will_retry: bool
    keeps_logs: bool
    is_whole_run: bool
    is_only_handler: bool
    earlier: tuple[EarlierAttempt, ...]
    max_log: int
    secrets: frozenset[str]  # those that the supervisor can't find in `workflow`
    part: int = 0


_UNSAFE_IN_A_FILE_NAME = re.compile(r"[^A-Za-z0-9_-]")


def name_in_logs(step: str) -> str:
    """Return a step's name as it appears in the names of its log files."""
    return _UNSAFE_IN_A_FILE_NAME.sub("_", step)[:60]
