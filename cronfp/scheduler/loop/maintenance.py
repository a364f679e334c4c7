"""Maintain the store after each iteration, once the launches have started."""

import time

from cronfp.core.times.instants import Instant
from cronfp.scheduler.listener import IterationReport, Listener
from cronfp.scheduler.store.liveness import LivenessFile
from cronfp.scheduler.store.sessions.session import Session

_CHECKPOINT_EVERY = 2


class Maintenance(Listener):
    """Updates the liveness file for `cronfp status`, and checkpoints the state file.

    After a checkpoint, a copy of the state file alone has every record. `place` is the name or the
    path of the scheduler's folder, by which `status` finds it while it is starting.
    """

    def __init__(self, session: Session, place: str) -> None:
        self._session = session
        self._liveness = LivenessFile(session.store.folders.live, session.owner.token)
        self._checkpointed = time.monotonic()
        self._starting_in: str | None = place
        session.show_as_alive()
        self._liveness.beat(session.folder_key, store_error=None, starting_in=place)

    def on_iteration(self, report: IterationReport) -> None:
        self._starting_in = None
        if report.is_standing_by:
            self._liveness.close()
            return
        self._liveness.beat(self._session.folder_key, store_error=None)
        if time.monotonic() - self._checkpointed >= _CHECKPOINT_EVERY:
            self._session.checkpoint()
            self._checkpointed = time.monotonic()

    def on_store_error(self, at: Instant, error: str) -> None:
        self._liveness.beat(self._session.folder_key, error, self._starting_in)

    def close(self) -> None:
        self._liveness.close()
