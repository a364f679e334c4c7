"""Runs that are alive but not this scheduler's: those of `cronfp start`, and steps that survived a crash."""

import signal
import threading
from collections.abc import Collection, Iterable
from datetime import datetime

from cronfp.core.scheduling.events import ExternalRun
from cronfp.core.scheduling.records import Run
from cronfp.core.times.instants import instant
from cronfp.infra.runner.context import RunContext
from cronfp.infra.runner.processes import stop_groups, survivors
from cronfp.infra.store.session import Session

_PATIENCE = 5


class ExternalRuns:
    """Keeps the policy told of them, so that it starts no second copy beside one."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._version: int | None = None
        self._succeeded: dict[str, datetime] = {}
        self._told: dict[str, ExternalRun] = {}
        self.watched: dict[str, Run] = {}

    def watch(self, runs: Iterable[Run]) -> None:
        """Keep an eye on these until nothing of them is alive."""
        self.watched |= {run.id: run for run in runs}

    def news(self, names: Collection[str]) -> list[ExternalRun]:
        """What has changed for the named DAGs since the last call."""
        if (version := self._session.version()) != self._version:
            manual = self._session.manual()
            self.watch(run for run in manual if run.status == "running")
            finished = sorted((instant(run.finished), run.dag, run.finished) for run in manual if run.finished)
            self._succeeded, self._version = {name: time for _, name, time in finished}, version
        gone = [run for run in self.watched.values() if not survivors(self._session.store.logs / run.id)]
        if orphaned := [run for run in gone if run.trigger == "manual"]:  # those that ended well are left alone
            self._session.end(run._replace(status="interrupted", reason="its process ended") for run in orphaned)
        for run in gone:
            del self.watched[run.id]
        alive = {run.dag for run in self.watched.values()}
        current = (
            ExternalRun(name, name in alive, self._succeeded.get(name))
            for name in sorted({*alive, *self._succeeded, *self._told})
        )
        changed = [event for event in current if event.name in names and event != self._told.get(event.name)]
        self._told |= {event.name: event for event in changed}
        return changed

    def cancel(self, name: str) -> None:
        """End a DAG's runs: through their owner if it lives, else by signalling what survived it."""
        for run in (run for run in self.watched.values() if run.dag == name):
            RunContext(run.id, self._session.store.logs).cancel(elsewhere=True)
            if all(groups := survivors(self._session.store.logs / run.id)):
                threading.Thread(target=stop_groups, args=(groups, signal.SIGTERM, _PATIENCE)).start()
