"""`RunContext`, which goes with a run to whichever thread, process or host executes it."""

from __future__ import annotations

import shutil
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from cronfp.core.records import Params, Trigger
from cronfp.workflows.runner.live import LiveRun, handler_folder
from cronfp.workflows.runner.resuming import EarlierAttempt, progress_folder
from cronfp.workflows.steps.log_limit import USUAL_LIMIT
from cronfp.workflows.steps.progress import Outcome

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop


class RunFolders(NamedTuple):
    """The three folders for runs' files. Each holds one subfolder for each run."""

    logs: Path
    work: Path
    live: Path

    @classmethod
    def beside(cls, state_file: Path) -> Self:
        """Return the folders that belong to a state file."""
        return cls(
            *(
                state_file.with_name(f"{state_file.name}.{ending}")
                for ending in ("d", "work", "live")
            )
        )


def remove_run_files(folders: RunFolders, run_id: str) -> None:
    """Delete a run's logs, its scratch folder, its progress and its live folder."""
    for folder in (*(each / run_id for each in folders), progress_folder(folders.work, run_id)):
        shutil.rmtree(folder, ignore_errors=True)


def make_run_folder(folder: Path) -> None:
    """Create a run's folder and its parent, readable only by their owner."""
    if folder.is_dir():
        return
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)


@dataclass(slots=True)
class RunContext:
    """What a run needs besides its `Due`, and the outcomes of its steps so far.

    Without `folders`, a run uses temporary ones. `fallback` is the command for a DAG that can't run
    here: empty for none, and None for Dagu.
    """

    id: str
    folders: RunFolders | None = None
    keeps_logs: bool = False
    trigger: Trigger = "manual"
    attempt: int = 1
    earlier: tuple[EarlierAttempt, ...] = ()  # the attempts that it resumes, oldest first
    params: Params = ()
    will_retry: bool = False
    fallback: tuple[str, ...] | None = None
    max_log: int = USUAL_LIMIT
    loop: AbstractEventLoop | None = None  # where a coroutine is to run
    # The action does nothing else, so the outcome of the steps is that of the run.
    is_only_steps: bool = False
    is_only_handler: bool = False  # the run has ended, and only its failure handler is left to run
    has_queue_supervisor: bool = False  # its scheduler has Dagu's queue processed
    is_supervised: bool = False
    cancelled: str | None = None
    on_cancel: Callable[[], object] | None = None
    is_overdue: bool = False  # the scheduler has seen its timeout pass
    on_overdue: Callable[[], object] | None = None
    outcomes: list[Outcome] = field(default_factory=list)

    @property
    def live_folder(self) -> Path:
        """Return the run's live folder."""
        assert self.folders
        if self.is_only_handler:
            return handler_folder(self.folders.live, self.id)
        return self.folders.live / self.id

    def cancel(self, reason: str, elsewhere: bool = False) -> None:
        """Ask the run to stop.

        Its supervisor, or a copy of this context `elsewhere`, reads the live folder.
        """
        self.cancelled = self.cancelled or reason
        if self.folders and (elsewhere or self.is_supervised):
            LiveRun(self.live_folder).request_stop(reason)
        if callback := self.on_cancel:
            callback()

    def note_timeout(self) -> None:
        """Keep the run from starting. If it has started, its supervisor enforces the timeout."""
        self.is_overdue = True
        if callback := self.on_overdue:
            callback()


CURRENT: ContextVar[RunContext | None] = ContextVar("context", default=None)
"""The current run's context. `run_dag(due)` finds it here, even inside a user's own action."""
