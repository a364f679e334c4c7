"""The runs that have not ended, and the moves that they make: queued, ready, launched, ended.

Every run goes through all of them, so there is one way to be launched.
"""

from collections import deque
from datetime import datetime
from heapq import heappop, heappush

from cronfp.core.scheduling.events import Decision, Finished, Launch
from cronfp.core.scheduling.records import Run, Status
from cronfp.core.scheduling.state import DagState, OpenRun
from cronfp.core.times.instants import Instant


class OpenRuns:
    """Every open run by its ID, and the line of those that wait for a worker."""

    def __init__(self, workers: int) -> None:
        self.by_id: dict[str, OpenRun] = {}
        self.free_workers = workers
        self.ready: deque[OpenRun] = deque()
        self.delays: list[tuple[Instant, str]] = []
        """A heap of when each delayed run may go."""
        self.changed: dict[str, OpenRun | Run | Launch] = {}
        """The latest news of each run. One that is queued and launched at once is written only once."""

    def enqueue(self, run: OpenRun, at: Instant) -> None:
        """Put a run at the back of its DAG's queue."""
        self.by_id[run.id] = run
        run.owner.queue.append(run)
        self.mark_ready(run.owner, at)

    def mark_ready(self, state: DagState, at: Instant) -> None:
        """Put a DAG's next run in line for a worker, if nothing holds it back."""
        if state.running or state.has_external_run:
            return
        state.cancelling = False
        if not state.queue:
            return
        run = state.queue[0]
        if run.delay:
            run.not_before, run.delay = at + run.delay, None
            heappush(self.delays, (run.not_before, run.id))
        elif run.not_before is None and not run.is_ready:
            run.is_ready = True
            self.ready.append(run)

    def end_delays(self, until: Instant, at: Instant) -> None:
        """Let the runs go that were delayed until then."""
        while self.delays and self.delays[0][0] <= until:
            if run := self.by_id.get(heappop(self.delays)[1]):
                run.not_before = None
                self.mark_ready(run.owner, at)

    def launch(self, now: datetime) -> None:
        """Give the free workers to the runs that have waited longest."""
        while self.ready and self.free_workers:
            run = self.ready.popleft()
            run.is_ready, state = False, run.owner
            if run.id in self.by_id and not state.has_external_run:
                state.queue.remove(run)
                state.running.append(run)
                run.started = now
                self.free_workers -= 1
                self.changed[run.id] = Launch(run.record("running"), state.dag)

    def finish(self, event: Finished, at: Instant) -> None:
        """End a run that was launched, and free its worker."""
        run = self.by_id.pop(event.id)
        run.owner.running.remove(run)
        run.started = event.started or run.started
        self.changed[run.id] = run.record(event.status, event.reason, event.time)
        self.free_workers += 1
        self.mark_ready(run.owner, at)

    def drop(self, run: OpenRun, status: Status, reason: str) -> None:
        """End a run that was never launched."""
        run.owner.queue.remove(run)
        del self.by_id[run.id]
        self.changed[run.id] = run.record(status, reason)

    def drop_queue(self, state: DagState, status: Status, reason: str) -> None:
        """End all of a DAG's waiting runs."""
        for run in list(state.queue):
            self.drop(run, status, reason)

    def take_decisions(self) -> list[Decision]:
        """What to write and launch for the changes since the last call."""
        changed, self.changed = self.changed, {}
        return [each.record("pending") if isinstance(each, OpenRun) else each for each in changed.values()]
