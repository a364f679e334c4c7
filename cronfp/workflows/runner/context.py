"""A run's link to whoever started it.

It goes with the run to whichever thread, process or machine performs it.
"""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from cronfp.core.records import Params, Trigger
from cronfp.workflows.runner.live import LiveRun, handler_folder
from cronfp.workflows.steps.log_limit import USUAL_LIMIT
from cronfp.workflows.steps.progress import Outcome

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop


class RunFolders(NamedTuple):
    """Where runs keep things.

    Each of the three holds a folder for each run, and only `live` is needed to schedule.
    """

    logs: Path
    work: Path
    live: Path

    @classmethod
    def beside(cls, state_file: Path) -> Self:
        """The folders that belong to a state file."""
        return cls(
            *(
                state_file.with_name(f"{state_file.name}.{ending}")
                for ending in ("d", "work", "live")
            )
        )


def make_run_folder(folder: Path) -> None:
    """Make a run's folder, and the one of `RunFolders` that holds it, for their owner's eyes
    only.
    """
    if folder.is_dir():
        return
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)


@dataclass(slots=True)
class RunContext:
    """What a run needs besides its `Due`, and what its steps have come to so far.

    Without `folders` a run uses temporary ones. `fallback` is the command for a DAG that can't run
    here: none if it is empty, and Dagu if it is None.
    """

    id: str
    folders: RunFolders | None = None
    keeps_logs: bool = False
    trigger: Trigger = "manual"
    attempt: int = 1
    params: Params = ()
    will_retry: bool = False
    fallback: tuple[str, ...] | None = None
    max_log: int = USUAL_LIMIT
    loop: AbstractEventLoop | None = None  # where a coroutine is to run
    # The action does nothing else, so the outcome of the steps is that of the run.
    is_only_steps: bool = False
    is_only_handler: bool = False  # the run has ended, and only its failure handler is left to run
    has_queue_supervisor: bool = False  # its scheduler keeps Dagu's queue going
    is_supervised: bool = False
    cancelled: str | None = None
    on_cancel: Callable[[], object] | None = None
    is_overdue: bool = False  # its timeout has passed, by the scheduler's count
    on_overdue: Callable[[], object] | None = None
    outcomes: list[Outcome] = field(default_factory=list)

    @property
    def live_folder(self) -> Path:
        """Its live folder."""
        assert self.folders
        if self.is_only_handler:
            return handler_folder(self.folders.live, self.id)
        return self.folders.live / self.id

    def cancel(self, reason: str, elsewhere: bool = False) -> None:
        """Ask the run to stop.

        Its supervisor, and a copy of this context `elsewhere`, hear through the live folder.
        """
        self.cancelled = self.cancelled or reason
        if self.folders and (elsewhere or self.is_supervised):
            LiveRun(self.live_folder).request_stop(reason)
        if callback := self.on_cancel:
            callback()

    def note_timeout(self) -> None:
        """Say that the run is not to be started any more.

        If it has started, its supervisor will end it.
        """
        self.is_overdue = True
        if callback := self.on_overdue:
            callback()


CURRENT: ContextVar[RunContext | None] = ContextVar("context", default=None)
"""How `run_dag(due)` finds its context, even from inside a user's own action."""
