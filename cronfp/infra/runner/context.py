"""A run's link to whoever started it: its ID, its folder of logs, and the request to stop."""

from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path

from cronfp.core.steps.progress import Outcome


@dataclass(slots=True)
class RunContext:
    """It goes with the run to whichever thread, process or machine performs it.

    `logs` holds a folder for each run. Without it, a run uses a temporary one.
    """

    id: str
    logs: Path | None = None
    cancelled: bool = False
    has_processes: bool = False
    outcome: Outcome = field(default=Outcome())

    @property
    def folder(self) -> Path | None:
        """Where this run's logs and scratch files go."""
        return self.logs and self.logs / self.id

    def cancel(self, elsewhere: bool = False) -> None:
        """Ask the run to stop. A copy of the context in another process learns of it from a file."""
        self.cancelled = True
        if elsewhere and self.folder:
            with suppress(OSError):
                self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                (self.folder / "cancel").touch()

    def is_cancelled(self) -> bool:
        """Whether the run has been asked to stop."""
        return self.cancelled or (self.folder is not None and (self.folder / "cancel").exists())


CURRENT: ContextVar[RunContext | None] = ContextVar("context", default=None)
"""How `run_dag(due)` finds its context, even from inside a user's own action."""
