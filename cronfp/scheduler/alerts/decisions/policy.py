"""Decide which alerts are due: a problem's first one, ever rarer reminders, and its recovery."""

import shlex
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import NamedTuple

from cronfp.core.records import Run, describe_fires
from cronfp.core.times.durations import ONE_HOUR
from cronfp.core.times.instants import Instant
from cronfp.scheduler.health.problems import Problem

_FIRST_PAUSE = ONE_HOUR
LONGEST_PAUSE = 4 * ONE_HOUR
_EPISODES_SENT_AT_ONCE = 2
"""How many episodes of a flapping problem are sent at once, before reminders are spaced out."""


class Alert(NamedTuple):
    """One thing to notify someone of.

    `state` is a word or two. `command` is what to type next, after `cronfp`.
    """

    code: str
    subject: str
    state: str
    detail: str
    command: str = "status"
    dag: str | None = None
    run_id: str | None = None

    @property
    def is_good(self) -> bool:
        """Return whether it reports a recovery or a success."""
        return self.state == "recovered" or self.code == "success"


class PendingNotification(NamedTuple):
    """An alert that has been waiting for one receiver `since` some instant.

    `error` is why the last try failed.
    """

    id: str
    receiver: str
    alert: Alert
    since: Instant
    error: str | None = None


def alert_of(problem: Problem) -> Alert:
    """Return the alert for a problem."""
    run = problem.run
    state = run.status if run and problem.code == "failed" else problem.code
    run_id = run.id if run else None
    return Alert(
        problem.code, problem.subject, state, problem.message, problem.command, problem.dag, run_id
    )


def notice_of(run: Run) -> Alert:
    """Return the one-off alert for missed fires, or for a success that a DAG wants mailed."""
    fires = describe_fires(run.scheduled, run.last, run.count)
    detail = f"{fires}: {run.reason}" if run.reason else fires
    return Alert(
        run.status, run.dag, run.status, detail, f"history {shlex.quote(run.dag)}", run.dag, run.id
    )


def notice_of_loss(name: str, reason: str) -> Alert:
    """Return the one-off alert for a DAG that has lost its file or its schedule."""
    return Alert(
        "unscheduled", name, "unscheduled", f"{reason}, so it will not run again", dag=name
    )


AlertKey = tuple[str, str]
"""A problem's code and its subject."""


@dataclass(frozen=True)
class AlertState:
    """What has been sent, and what is pending, for one code and one subject."""

    last_seen: Instant
    on_since: Instant | None = None  # when the current episode started, if there is one
    has_begun: bool = False  # whether that episode has outlasted the debounce time
    episodes: int = 0
    sent_at: Instant | None = None
    pause: timedelta = _FIRST_PAUSE
    recovery_pending: bool = False
    pending: Alert | None = None
    pending_count: int = 0
    failed_run: str | None = None  # the last run that was seen as a problem
    noticed_run: str | None = None  # the last run that was seen as a notice


class AlertPolicy:
    """Turns problems and notices into the alerts that are due.

    A problem lasts, and a notice reports a single event. `alert_states` is its whole state.
    """

    def __init__(self, alert_states: Mapping[AlertKey, AlertState] | None = None) -> None:
        self.alert_states = dict(alert_states or {})

    def review(
        self,
        problems: Iterable[Problem],
        notices: Iterable[Alert],
        succeeding: Container[str],
        at: Instant,
    ) -> list[Alert]:
        """Return the alerts that are due.

        `succeeding` has the DAGs whose latest result is a success.
        """
        current: dict[AlertKey, Problem] = {
            (problem.code, problem.subject): problem for problem in problems
        }
        alerts: list[Alert] = []
        for notice in notices:
            self._take_notice(notice, current.get((notice.code, notice.subject)), at)
        for key, problem in current.items():
            self._take_problem(key, problem, at)
        for key in list(self.alert_states):
            if key not in current:
                alerts += self._end(key, succeeding, at)
            alerts += self._if_due(key, at)
            self._forget_if_stale(key, at)
        return alerts

    def _take_notice(self, notice: Alert, problem: Problem | None, at: Instant) -> None:
        if problem and problem.run and problem.run.id == notice.run_id:
            return  # it is sent as a problem instead
        key = notice.code, notice.subject
        alert_state = self.alert_states.get(key) or AlertState(at)
        self.alert_states[key] = replace(
            _with_pending_alert(alert_state, notice, at), noticed_run=notice.run_id
        )

    def _take_problem(self, key: AlertKey, problem: Problem, at: Instant) -> None:
        alert_state = self.alert_states.get(key) or AlertState(at)
        on_since = at if alert_state.on_since is None else alert_state.on_since
        alert_state = replace(alert_state, on_since=on_since)
        if alert_state.has_begun or abs(at - on_since) >= problem.debounce:
            alert_state = _with_problem(alert_state, alert_of(problem), at)
        self.alert_states[key] = alert_state

    def _end(self, key: AlertKey, succeeding: Container[str], at: Instant) -> Iterator[Alert]:
        """End a problem's episode, and yield its recovery.

        A failure that was only silenced, for example by a pause, has not recovered.
        """
        code, subject = key
        alert_state = self.alert_states[key]
        if alert_state.on_since is not None:
            alert_state = replace(alert_state, on_since=None, has_begun=False, last_seen=at)
        if alert_state.recovery_pending and (code != "failed" or subject in succeeding):
            yield Alert(code, subject, "recovered", _recovery(code, alert_state))
            alert_state = replace(
                alert_state, recovery_pending=False, pending=None, pending_count=0
            )
        self.alert_states[key] = alert_state

    def _if_due(self, key: AlertKey, at: Instant) -> Iterator[Alert]:
        alert_state = self.alert_states.get(key)
        if alert_state is None or alert_state.pending is None or not _may_send(alert_state, at):
            return
        alert = alert_state.pending
        if alert_state.pending_count > 1:
            more = alert_state.pending_count - 1
            alert = alert._replace(detail=f"{alert.detail} (and {more} more since the last alert)")
        pause = (
            alert_state.pause
            if alert_state.sent_at is None
            else min(2 * alert_state.pause, LONGEST_PAUSE)
        )
        recovery_pending = alert_state.recovery_pending or alert_state.has_begun
        self.alert_states[key] = replace(
            alert_state,
            sent_at=at,
            pause=pause,
            recovery_pending=recovery_pending,
            pending=None,
            pending_count=0,
        )
        yield alert

    def _forget_if_stale(self, key: AlertKey, at: Instant) -> None:
        """Forget a problem that ended long ago, so that it alerts at once if it comes back."""
        alert_state = self.alert_states[key]
        if (
            alert_state.on_since is None
            and alert_state.pending is None
            and abs(at - alert_state.last_seen) > LONGEST_PAUSE
        ):
            del self.alert_states[key]


def _with_problem(alert_state: AlertState, alert: Alert, at: Instant) -> AlertState:
    """Update an alert state with a current problem.

    Each failed run counts as a new alert. Any other problem is repeated while it lasts.
    """
    is_failure = alert.code == "failed"
    is_known = is_failure and alert.run_id in (alert_state.failed_run, alert_state.noticed_run)
    if not alert_state.has_begun:
        episodes = alert_state.episodes + 1
        sent_at = (
            None if episodes <= _EPISODES_SENT_AT_ONCE and not is_known else alert_state.sent_at
        )
        recovery_pending = alert_state.recovery_pending or is_known
        alert_state = replace(
            alert_state,
            has_begun=True,
            episodes=episodes,
            sent_at=sent_at,
            recovery_pending=recovery_pending,
        )
    if is_failure and not is_known:
        return replace(_with_pending_alert(alert_state, alert, at), failed_run=alert.run_id)
    if not is_failure and _may_send(alert_state, at):
        return _with_pending_alert(alert_state, alert, at)
    return alert_state


def _with_pending_alert(alert_state: AlertState, alert: Alert, at: Instant) -> AlertState:
    """Make an alert pending. Until one has been sent, the first is kept. Later, the latest is."""
    if alert_state.pending and alert_state.sent_at is None:
        alert = alert_state.pending
    return replace(
        alert_state, last_seen=at, pending=alert, pending_count=alert_state.pending_count + 1
    )


def _may_send(alert_state: AlertState, at: Instant) -> bool:
    return alert_state.sent_at is None or abs(at - alert_state.sent_at) >= alert_state.pause


def _recovery(code: str, alert_state: AlertState) -> str:
    if code != "failed":
        if code in ("blocked", "empty", "invalid", "stalled"):
            return f"it is no longer {code}"
        return f"{code} is over"
    if alert_state.pending_count:
        return f"its latest run succeeded, after {alert_state.pending_count} more that did not"
    return "its latest run succeeded"
