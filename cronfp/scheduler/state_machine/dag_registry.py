"""Track the state machine's DAGs as they are loaded, edited, absent for a while, or removed."""

from datetime import datetime, timedelta
from itertools import takewhile

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.due.catchup import past_fires
from cronfp.core.due.clock_steps import ClockStep
from cronfp.core.due.due_queue import DueQueue
from cronfp.core.due.fires import DueFire, Missed
from cronfp.core.due.history import History
from cronfp.core.records import dag_tag
from cronfp.core.times.instants import Instant, instant
from cronfp.scheduler.state_machine.events import Absent, Loaded
from cronfp.scheduler.state_machine.state import DagState

LONGEST_ABSENCE = timedelta(minutes=5)


class DagRegistry:
    """Holds each DAG's state by name, and keeps the current schedules in the due queue."""

    def __init__(self, due_queue: DueQueue, folder_key: str) -> None:
        self.due_queue = due_queue
        self.folder_key = folder_key
        self.by_name: dict[str, DagState] = {}
        self.absent_until: dict[str, Instant] = {}
        self._followed: dict[str, DagDefinition] = {}

    def state(self, name: str) -> DagState:
        """Return a DAG's state. One that is not loaded gets a blank state, to hold its runs."""
        if name not in self.by_name:
            self.by_name[name] = DagState(
                DagDefinition(name, None), self.folder_key, dag_tag(self.folder_key, name)
            )
        return self.by_name[name]

    def define(self, dag: DagDefinition) -> DagState:
        """Apply a new definition. Its schedules are applied later, by `follow`."""
        if dag.name not in self.by_name:
            self.by_name[dag.name] = DagState(
                dag, self.folder_key, dag_tag(self.folder_key, dag.name)
            )
        state = self.by_name[dag.name]
        if state.history and state.history.schedule != dag.schedule:
            state.history = state.history._replace(edited=True)
        state.dag = dag
        state.loaded = True
        state.is_removed = False
        self.absent_until.pop(dag.name, None)
        return state

    def was_scheduled(self, name: str, load: Loaded) -> bool:
        """Return whether a DAG had a schedule before a load that has not been followed yet."""
        former = self._followed.get(name) or load.histories.get(name) or self.by_name[name].history
        return former is not None and former.schedule is not None

    def follow(self, dag: DagDefinition, load: Loaded, now: datetime) -> list[DueFire | Missed]:
        """Put a loaded DAG's schedules in the due queue, and return its unprocessed past fires."""
        due_queue = self.due_queue
        state = self.by_name[dag.name]
        if dag.name not in self._followed and not state.history:
            due_queue.note_arrival(dag.name)
        self._unfollow(dag.name)
        self._followed[dag.name] = dag
        due_queue.add_dag(dag)
        history = load.histories.get(dag.name) or state.history
        state.history = None
        if history is None:
            return []
        state.backfilled |= history.backfilled
        if history.claims:
            due_queue.claims[dag.name] = history.claims
        try:
            return due_queue.unclaimed(
                past_fires(dag, history, due_queue.cursor, now, load.after_stall)
            )
        except Exception as error:  # a user's schedule may raise anything
            due_queue.failures.append((dag.name, error))
            return []

    def mark_absent(self, event: Absent, at: Instant) -> DagState:
        """Take a DAG out of the due queue, and remember its watermark in case it comes back."""
        state = self.state(event.dag.name)
        self.unload(state)
        state.dag = event.dag
        state.history = event.history or History(
            instant(self.due_queue.cursor), schedule=event.dag.schedule
        )
        self.absent_until[event.dag.name] = at + LONGEST_ABSENCE
        return state

    def absent_for_too_long(self, at: Instant) -> list[DagState]:
        """Return the DAGs whose files have not come back in time."""
        overdue = takewhile(lambda name: self.absent_until[name] <= at, self.absent_until)
        return [self.by_name[name] for name in overdue]

    def next_removal(self) -> Instant | None:
        """Return when the next absent DAG will be removed."""
        return next(iter(self.absent_until.values()), None)

    def unload(self, state: DagState) -> None:
        """Take a DAG out of the due queue, and forget its watermark."""
        state.loaded = False
        state.history = None
        self.absent_until.pop(state.dag.name, None)
        self._unfollow(state.dag.name)

    def forget_if_gone(self, name: str) -> None:
        """Drop a removed DAG's state, unless it holds something that matters if the DAG returns."""
        state = self.by_name.get(name)
        if state is None or not state.is_removed:
            return
        if not any(
            [
                state.running,
                state.waiting,
                state.foreign_runs,
                state.pause,
                state.succeeded,
                state.backfilled,
            ]
        ):
            del self.by_name[name]
            self.due_queue.forget(name)

    def _unfollow(self, name: str) -> None:
        if dag := self._followed.pop(name, None):
            self.due_queue.remove_dag(dag)

    def apply_clock_step(self, step: ClockStep) -> None:
        """Adjust each DAG's remembered times after the clock has jumped."""
        for state in self.by_name.values():
            if state.history:
                nearer = min if step.went_back else max
                state.history = state.history._replace(
                    watermark=nearer(state.history.watermark, step.to)
                )
            if state.succeeded is not None and step.went_back:
                state.succeeded = min(state.succeeded, step.to)
        for name in self.absent_until:
            self.absent_until[name] += step.to - step.left
