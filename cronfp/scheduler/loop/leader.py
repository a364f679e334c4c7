"""The loop's mode for a scheduler with a store. It leads its folder, or stands by until it can."""

import logging
from collections.abc import Container, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import datetime, timedelta
from functools import partial

from cronfp.core.dags.definition import DagDefinition, overdue_one_off
from cronfp.core.dags.file_details import FileDetails
from cronfp.core.due.clock_steps import ClockStep
from cronfp.core.due.history import History, merge_histories
from cronfp.core.records import Run
from cronfp.core.times.durations import MICROSECOND, ONE_HOUR
from cronfp.core.times.instants import Instant, format_time, instant, time_at
from cronfp.infra.clock import Clock, is_real
from cronfp.infra.log import log_clock_step, log_line
from cronfp.scheduler.loop.mode import EpochStart, Iteration, Phase, poll_interval
from cronfp.scheduler.sources.tracker import Changes, Tracker
from cronfp.scheduler.state_machine.events import (
    Absent,
    Claimed,
    Launch,
    Loaded,
    Removed,
    SchedulerEvent,
)
from cronfp.scheduler.store.sessions.leader_store import LeaderStore
from cronfp.scheduler.store.sessions.session import Session, WriteResult
from cronfp.scheduler.store.tables.definitions import StoredDag
from cronfp.scheduler.store.tables.records import new_run
from cronfp.workflows.dagu.state import dagu_histories
from cronfp.workflows.formats.crontab.renames import successors
from cronfp.workflows.loaders.dagu_home import DaguHome

_PRUNE_EVERY = ONE_HOUR


class Leader:
    """The `Mode` of a scheduler.

    On Dagu's own folder, it continues from where Dagu's scheduler stopped, if that was later.
    """

    def __init__(
        self,
        tracker: Tracker,
        session: Session,
        leader_store: LeaderStore,
        clock: Clock,
        dagu_home: DaguHome | None,
    ) -> None:
        self._tracker = tracker
        self._session = session
        self._leader_store = leader_store
        self._clock = clock
        self._dagu_home = dagu_home
        # The watermark, if this process has led before.
        self._reached: Instant | None = None
        self._pruned: Instant | None = None  # None while there is pruning to do
        self._removals: list[SchedulerEvent] = []

    def refresh(self) -> None:
        self._tracker.refresh()

    def transaction(self, at: Instant) -> AbstractContextManager[None]:
        return self._session.transaction(at)

    def next_phase(self, phase: Phase, now: datetime) -> Phase:
        if self._session.is_reopened:
            self._leader_store.open()
        if phase is Phase.CLOSING:
            self._leader_store.resign()
            self._session.force_reread()
            return phase
        return Phase.ACTIVE if self._leader_store.lead(now) else Phase.STANDING_BY

    def needs_new_epoch(self) -> bool:
        return self._session.is_reopened

    # Starting an epoch

    def open_epoch(self, phase: Phase, now: datetime) -> EpochStart:
        self._session.reset(self._reached)
        self._removals = []
        self._pruned = None
        if phase is not Phase.ACTIVE:
            return EpochStart(self._session.folder_key)
        step = self._leader_store.take_over(self._tracker.names(), instant(now))
        if step:
            log_clock_step(step, now)
        return EpochStart(self._session.folder_key, self._load_all(now), step.marks if step else ())

    def _load_all(self, now: datetime) -> list[SchedulerEvent]:
        """Return the events that bring a new state machine up to date with the store."""
        at = instant(now)
        has_led = self._reached is not None
        followed = self._followed_through(at) if has_led else self._launched_before_a_restore(now)
        listed = self._tracker.names()
        stored = self._leader_store.stored(listed)
        unlisted = [dag for dag in stored.values() if not dag.is_removed and dag.name not in listed]
        changes = self._tracker.take_all(
            dag.definition(self._leader_store.place.folder) for dag in unlisted
        )
        self._leader_store.note_files(self._tracker.mistakes)
        if not has_led:
            self._queue_boot_runs(changes.loaded, now)

        histories = self._histories(changes, stored, followed, at)
        events: list[SchedulerEvent] = [Loaded(changes.loaded, histories, after_stall=has_led)]
        for dag in changes.gone:
            events.append(Absent(dag, histories[dag.name] if dag.name in stored else None))
        self._removals = [
            each for each in self._tracker.departures(changes.gone) if isinstance(each, Removed)
        ]
        self._follow_edits(
            [
                dag
                for dag in changes.loaded
                if dag.name not in stored or stored[dag.name].is_removed
            ],
            at,
        )
        return events

    def _followed_through(self, at: Instant) -> dict[str, Instant]:
        """Return this process's own watermark for each DAG. A restored store may be behind it."""
        if self._reached is None or self._reached > at:
            return {}
        return dict.fromkeys(self._tracker.present, self._reached)

    def _launched_before_a_restore(self, now: datetime) -> dict[str, Instant]:
        """Return the previous scheduler's watermarks, if the store has been restored since."""
        reached = self._leader_store.launched_beyond_the_file()
        if reached is None or reached > instant(now):
            return {}
        last = format_time(time_at(reached, now.tzinfo))
        log_line(
            logging.WARNING,
            f"the state file lacks the launches up to {last}, as a backup would; "
            "nothing is launched twice",
        )
        self._session.bring_up_to_date(reached)
        return dict.fromkeys(self._tracker.names(), reached)

    def _histories(
        self,
        changes: Changes,
        stored: Mapping[str, StoredDag],
        followed: Mapping[str, Instant],
        at: Instant,
    ) -> dict[str, History]:
        # A new DAG runs the fires of this minute, unless it may just have run them under another
        # name.
        new_since = max(
            (stored[dag.name].watermark for dag in changes.gone if dag.name in stored),
            default=Instant.min,
        )
        of_dagu = self._dagu_histories()
        histories = {}
        for dag in (*changes.loaded, *changes.gone):
            if dag.name in stored:
                history = self._leader_store.history(stored[dag.name], dag, at)
            else:
                is_new = self._reached is None or dag.name not in followed
                history = History(min(new_since, at), edited=is_new)
            if dag.name in followed:
                history = history._replace(watermark=max(history.watermark, followed[dag.name]))
            if dag.name in of_dagu:
                is_known = dag.name in stored or dag.name in followed
                history = merge_histories(of_dagu[dag.name], history, is_known, at)
            histories[dag.name] = history
        return histories

    def _dagu_histories(self) -> dict[str, History]:
        if self._dagu_home is None:
            return {}
        return dagu_histories(self._dagu_home, self._session.store.folders.live)

    def _queue_boot_runs(self, dags: Sequence[DagDefinition], now: datetime) -> None:
        for dag in dags:
            if dag.details.at_boot:
                self._leader_store.queue_for_this_boot(
                    dag, new_run(self._session.folder_key, dag.name, now, "restart")
                )

    # Each iteration

    def new_events(
        self, phase: Phase, now: datetime, step: ClockStep | None
    ) -> list[SchedulerEvent]:
        if phase is not Phase.ACTIVE:
            return self._session.new_events(takes=lambda run: False, tz=now.tzinfo)
        events: list[SchedulerEvent] = []
        if step:
            events.append(self._apply_clock_step(step))
        has_changes = self._tracker.has_changes
        if has_changes:
            events += self._changes(now)
        # Always so at the start of an epoch.
        if has_changes or self._is_time_to_prune(instant(now)):
            events += self._leader_store.pending_handlers(self._tracker.present)
        events += self._session.new_events(self._takes, now.tzinfo)
        # Removals come last, so that they also drop the runs that the store had queued.
        events += self._removals
        self._removals = []
        return events

    def _takes(self, run: Run) -> bool:
        return self._leader_store.place.files is None or run.dag in self._tracker.known

    def _apply_clock_step(self, step: ClockStep) -> Claimed:
        names = self._tracker.known.keys()
        self._leader_store.apply_clock_step(names, step)
        claims = {name: self._leader_store.claims(name, step.to) for name in names}
        return Claimed(
            claims, {name: self._leader_store.backfilled(name, step.to) for name in names}
        )

    def _changes(self, now: datetime) -> list[SchedulerEvent]:
        at = instant(now)
        changes = self._tracker.take_changes()
        self._leader_store.note_files(self._tracker.mistakes)
        if changes.new:
            self._session.force_reread()
            self._follow_edits([self._tracker.known[name] for name in changes.new], at)
        histories = {name: self._history_from(name, at) for name in changes.new}
        overdue = self._overdue_one_offs(changes.loaded, now)
        others = [dag for dag in changes.loaded if dag.name not in overdue]
        one_offs = [dag for dag in changes.loaded if dag.name in overdue]
        loads = Loaded(others, histories), Loaded(one_offs, overdue, after_stall=True)
        return [*loads, *self._tracker.departures(changes.gone)]

    def _overdue_one_offs(self, dags: Sequence[DagDefinition], now: datetime) -> dict[str, History]:
        """Return a history from just before the fire of each past one-off that a program set."""
        if self._tracker.source.has_files:
            return {}
        fires = {dag.name: overdue_one_off(dag.schedule, now) for dag in dags}
        starts = {name: fire - MICROSECOND for name, fire in fires.items() if fire is not None}
        return {
            name: History(start, self._leader_store.claims(name, start))
            for name, start in starts.items()
        }

    def _follow_edits(self, new: Sequence[DagDefinition], at: Instant) -> None:
        """Match each new crontab job with the job that it replaces, and transfer any pause."""
        if not any(dag.details.fingerprint for dag in new):
            return
        stored = self._leader_store.stored(())
        gone = [self._as_it_was(dag) for dag in stored.values() if self._may_be_succeeded(dag)]
        for name, former in successors(gone, new).items():
            log_line(
                logging.INFO,
                f"{name}: takes the place of "
                f"{former}{', and its pause' * stored[former].is_paused}",
            )
            if stored[former].is_paused:
                self._leader_store.transfer_pause(former, self._tracker.known[name], at)
            if former in self._tracker.known:
                self._removals.append(Removed(former, has_successor=True))

    def _may_be_succeeded(self, dag: StoredDag) -> bool:
        """Return whether a new job may replace this one.

        A paused job counts even if it is long gone.
        """
        return dag.name not in self._tracker.present and (dag.is_paused or not dag.is_removed)

    def _as_it_was(self, dag: StoredDag) -> DagDefinition:
        if dag.is_removed:  # its line number is stale, so only its command can match
            return DagDefinition(
                dag.name,
                None,
                details=FileDetails(fingerprint=dag.definition(None).details.fingerprint),
            )
        return self._tracker.known.get(dag.name) or dag.definition(None)

    def _history_from(self, name: str, at: Instant) -> History:
        """Return the history of a DAG that has just been added.

        It may have claims in the future, left by a clock that was ahead.
        """
        claims = self._leader_store.claims(name, at)
        return History(at, claims, edited=True, backfilled=self._leader_store.backfilled(name, at))

    def is_superseded(self, run: Run) -> bool:
        return self._session.is_superseded(run)

    def recheck_launches(self, launches: Sequence[Launch], now: datetime) -> list[SchedulerEvent]:
        recalls = self._tracker.recalls(launches)
        return [*self._changes(now), *recalls] if recalls else []

    def write(self, iteration: Iteration) -> WriteResult:
        written = WriteResult([], set(), {})
        if iteration.decisions:
            written = self._session.write(iteration.decisions, iteration.steps)
            followed = self._tracker.present if iteration.phase is Phase.ACTIVE else ()
            self._leader_store.advance(
                iteration.decisions, written.fresh, followed, iteration.reached
            )
            self._tracker.forget_removed(iteration.decisions)
            self._note_last_launch(iteration, written.refused)
        if iteration.phase is Phase.ACTIVE:
            self._leader_store.write_notes(iteration.notes)
            self._session.on_commit(partial(self._note_reached, iteration.reached))
            self._prune(iteration.at)
        return written

    def _note_last_launch(self, iteration: Iteration, refused: Container[str]) -> None:
        for decision in reversed(iteration.decisions):
            if isinstance(decision, Launch) and decision.run.id not in refused:
                self._leader_store.note_launch(decision.run.id, iteration.reached)
                return

    def _note_reached(self, reached: Instant) -> None:
        self._reached = reached

    def _is_time_to_prune(self, at: Instant) -> bool:
        return self._pruned is None or not self._pruned <= at < self._pruned + _PRUNE_EVERY

    def _prune(self, at: Instant) -> None:
        if self._is_time_to_prune(at):
            has_more = self._leader_store.prune(at)
            self._pruned = None if has_more else at

    def announce(self, phase: Phase) -> None:
        if phase is Phase.ACTIVE:
            self._tracker.announce()
        else:
            log_line(logging.INFO, "another scheduler has this folder and store: standing by")

    def expects_more_work(self) -> bool:
        return (
            self._tracker.source.may_change or self._pruned is None or self._is_waiting_for_others()
        )

    def _is_waiting_for_others(self) -> bool:
        records = self._session.records
        return any(
            records.own or row.run.dag in self._tracker.known for row in records.external.values()
        )

    def max_sleep(self) -> timedelta | None:
        if self._pruned is None:
            return timedelta(0)
        if is_real(self._clock) or self.expects_more_work():
            return poll_interval(self._clock)
        return _PRUNE_EVERY
