"""The listener that finds a folder's problems, as `cronfp status` does, and sends alerts."""

import os
import threading
import time
from collections.abc import Container
from contextlib import suppress
from datetime import timedelta
from typing import Self

from cronfp.core.dags.definition import with_command
from cronfp.core.records import Run
from cronfp.core.times.durations import ONE_MINUTE, ONE_SECOND
from cronfp.core.times.instants import Instant, instant
from cronfp.infra.clock import Clock, clock_time, is_real
from cronfp.scheduler.alerts.alert_store import CommandAlertStore
from cronfp.scheduler.alerts.decisions.policy import (
    Alert,
    AlertKey,
    AlertPolicy,
    AlertState,
    alert_of,
    notice_of,
    notice_of_loss,
)
from cronfp.scheduler.alerts.outbox import Outbox
from cronfp.scheduler.health.facts import FolderFacts, SchedulerFacts
from cronfp.scheduler.health.problems import (
    STALLED_AFTER,
    Problem,
    failure_of,
    has_gone_wrong,
    problems_of,
)
from cronfp.scheduler.listener import IterationReport, Listener
from cronfp.scheduler.state_machine.events import (
    Absent,
    Decision,
    FinalFailure,
    SaveDefinition,
    Unscheduled,
)
from cronfp.scheduler.store.sessions.session import StoreError

_CLOSE_TIMEOUT = 5
_CHECK_EVERY = ONE_SECOND
_CHECK_EVERY_WHILE_BUSY = 10 * ONE_SECOND  # so that a burst of launches is not delayed
_MANY_DECISIONS = 50
_WATCH_EVERY = 5


class Alerting(Listener):
    """Sends alerts to the outbox's URLs and, if `mails` is set, to each DAG's own addresses.

    A stalled scheduler calls no listeners, so a watchdog thread looks out for that.
    """

    def __init__(
        self, alert_store: CommandAlertStore, outbox: Outbox, clock: Clock, mails: bool
    ) -> None:
        self._alert_store = alert_store
        self._outbox = outbox
        self._clock = clock
        self._mails = mails
        # The lock guards the outbox and the policies. It is never held during I/O.
        self._lock = threading.Lock()
        self._policy = AlertPolicy()
        self._saved: dict[AlertKey, AlertState] | None = None  # None until read from the store
        # Used for notices while another scheduler is responsible for the problems.
        self._notice_policy = AlertPolicy()
        self._facts: FolderFacts | None = FolderFacts("")
        self._problems: list[Problem] = []
        self._notices: list[Alert] = []
        self._suspects: set[str] = set()
        self._commands: dict[str, str] = {}  # those of crontab jobs
        # The ID of each DAG's latest failed run that this process recorded.
        self._recorded_here: dict[str, str] = {}
        self._checked_at: Instant | None = None
        self._adopted: Instant | None = None
        self._last_iteration: float | None = None
        self._store_error: tuple[str, Instant] | None = None
        self._closed = threading.Event()
        if is_real(clock):
            threading.Thread(
                target=self._watch_for_a_stall, name="cronfp-watchdog", daemon=True
            ).start()

    @property
    def needs_polling(self) -> bool:
        return self._outbox.has_receivers()

    def is_getting_through(self) -> bool:
        """Return whether alerts are reaching their receivers."""
        return all(problem.code != "undelivered" for problem in self._problems)

    # Receiving decisions

    def on_iteration(self, report: IterationReport) -> None:
        self._store_error = None
        if report.is_standing_by:
            self._last_iteration = self._saved = self._checked_at = None
            return
        with self._lock:
            for decision in report.decisions:
                self._receive(decision, report.at)
        is_busy = len(report.decisions) >= _MANY_DECISIONS
        self._check_if_due(report.at, _CHECK_EVERY_WHILE_BUSY if is_busy else _CHECK_EVERY)

    def on_store_error(self, at: Instant, error: str) -> None:
        since = self._store_error[1] if self._store_error else at
        self._store_error = error, since
        self._check_if_due(at, _CHECK_EVERY)

    def _receive(self, decision: Decision, at: Instant) -> None:
        if isinstance(decision, SaveDefinition | Absent) and decision.dag.details.command:
            self._commands[decision.dag.name] = decision.dag.details.command
        if isinstance(decision, SaveDefinition) and self._mails:
            self._outbox.note_dag(decision.dag)
        if not self._outbox.has_receivers():
            return
        match decision:
            case SaveDefinition(dag):
                self._suspects.add(dag.name)
            case Unscheduled(name, reason):
                self._notices.append(notice_of_loss(name, reason))
            case FinalFailure(failure):
                self._receive_failure(failure.run)
            case Run():
                self._receive_record(decision, at)

    def _receive_record(self, run: Run, at: Instant) -> None:
        """Handle an ended run. A failure is ignored here, until a `FinalFailure` follows."""
        if run.status == "missed":
            self._notices.append(notice_of(run))
        elif run.started and run.status != "failed" and has_gone_wrong(run):
            self._receive_failure(run)
        mail = self._outbox.mail_of(run.dag)
        if mail and (run.status == "success" or (run.status == "partial" and not mail.on_failure)):
            self._outbox.mail(notice_of(run)._replace(code="success"), at)

    def _receive_failure(self, run: Run) -> None:
        self._notices.append(alert_of(failure_of(run)))
        self._recorded_here[run.dag] = run.id

    # Looking for problems

    def _check_if_due(self, at: Instant, every: timedelta) -> None:
        silent_for = self._silent_for()
        if self._checked_at is None or abs(at - self._checked_at) >= every:
            self._check(at, silent_for)
        self._last_iteration = time.monotonic()

    def _check(self, at: Instant, silent_for: timedelta) -> None:
        self._checked_at = at
        if self._store_error is None:
            with suppress(StoreError):  # the next iteration will report it
                self._read_store(at)
        if self._outbox.has_receivers():
            self._review(at, silent_for)
        if self._store_error is None:
            with suppress(StoreError):
                self._save(at)

    def _read_store(self, at: Instant) -> None:
        if self._adopted is None or abs(at - self._adopted) >= ONE_MINUTE:
            notifications = self._alert_store.adopt_notifications(at)
            self._adopted = at
            with self._lock:
                self._outbox.adopt(notifications)
        if not self._outbox.has_receivers():
            return
        if self._saved is None:
            self._saved = self._alert_store.alert_states()
            with self._lock:
                self._policy = AlertPolicy(self._saved | self._policy.alert_states)
        subjects = {subject for _, subject in list(self._policy.alert_states)}
        self._facts = self._alert_store.facts(
            at, self._suspects | subjects | {notice.subject for notice in self._notices}
        )
        self._suspects.clear()

    def _review(self, at: Instant, silent_for: timedelta) -> None:
        with self._lock:
            notices = self._notices
            self._notices = []
            if self._facts is None:
                alerts = self._notice_policy.review((), notices, (), at)
            else:
                self._problems = problems_of(
                    self._facts._replace(schedulers=[self._own_facts(at, silent_for)]), at
                )
                succeeding = {
                    dag.name
                    for dag in self._facts.dags
                    if dag.result and dag.result.status == "success"
                }
                alerts = self._policy.review(self._problems, notices, succeeding, at)
            noticed_runs = {notice.run_id for notice in notices}
            for alert in alerts:
                detail = with_command(alert.detail, self._commands.get(alert.subject))
                self._outbox.send(alert._replace(detail=detail), at)
                if not self._is_mailed_by_a_command(alert, noticed_runs):
                    self._outbox.mail(alert, at)

    def _is_mailed_by_a_command(self, alert: Alert, noticed_runs: Container[str | None]) -> bool:
        """Return whether a failure was recorded by a command, which then sent the mail itself."""
        is_ours = alert.run_id in noticed_runs or alert.run_id == self._recorded_here.get(
            alert.subject
        )
        return alert.code == "failed" and not is_ours

    def _own_facts(self, at: Instant, silent_for: timedelta) -> SchedulerFacts:
        if self._store_error is None:
            return SchedulerFacts(os.getpid(), silent_for)
        error, since = self._store_error
        return SchedulerFacts(os.getpid(), silent_for, error, abs(at - since))

    def _save(self, at: Instant) -> None:
        with self._lock:
            self._outbox.collect()
            notifications = dict(self._outbox.changes)
            alert_states = dict(self._policy.alert_states)
        changed: dict[AlertKey, AlertState | None] = {}
        if self._saved is not None and self._facts is not None:
            changed = dict.fromkeys(self._saved.keys() - alert_states.keys())
            changed |= {
                key: alert_state
                for key, alert_state in alert_states.items()
                if alert_state != self._saved.get(key)
            }
        if not (changed or notifications):
            return
        self._alert_store.save(at, changed, notifications)
        if changed:
            self._saved = alert_states
        with self._lock:
            for key, notification in notifications.items():
                if self._outbox.changes[key] is notification:
                    del self._outbox.changes[key]

    # Stalls

    def _silent_for(self) -> timedelta:
        if self._last_iteration is None or not is_real(self._clock):
            return timedelta(0)
        return timedelta(seconds=time.monotonic() - self._last_iteration)

    def _watch_for_a_stall(self) -> None:
        while not self._closed.wait(_WATCH_EVERY):
            silent_for = self._silent_for()
            if silent_for >= STALLED_AFTER and self._outbox.has_receivers():
                self._review(instant(clock_time(self._clock)), silent_for)

    # The end

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        """Close, and send an alert if the scheduler is ending with an exception."""
        if kind and issubclass(kind, Exception) and self._facts:
            detail = f"its scheduler has ended with {kind.__name__}"
            self._notices.append(Alert("no-scheduler", self._facts.name, "crashed", detail))
        self.close()

    def close(self) -> None:
        self._closed.set()
        at = instant(clock_time(self._clock))
        has_begun = self._checked_at is not None
        if has_begun:
            self._check(at, silent_for=timedelta(0))
        self._outbox.close(_CLOSE_TIMEOUT)
        if has_begun:
            with suppress(StoreError):
                self._save(at)
