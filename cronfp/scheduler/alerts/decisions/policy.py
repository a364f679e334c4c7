"""What to tell somebody, and when: the first time, then ever more rarely, then the recovery."""

import shlex
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import NamedTuple

from cronfp.core.records import Run, stretch
from cronfp.core.times.durations import ONE_HOUR
from cronfp.core.times.instants import Instant
from cronfp.scheduler.health.problems import Problem

_FIRST_PAUSE = ONE_HOUR
LONGEST_PAUSE = 4 * ONE_HOUR
_TOLD_AT_ONCE = 2
"""How many spells of trouble are told as they begin, before something that keeps flapping has to
wait its turn.
"""


class Alert(NamedTuple):
    """One thing to tell.

    `state` is a word or two, and `command` is what to type next, after `cronfp`.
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
        """Whether it is good news."""
        return self.state == "recovered" or self.code == "success"


class Letter(NamedTuple):
    """An alert on its way to one receiver since some instant.

    `error` is why the last try failed.
    """

    id: str
    receiver: str
    alert: Alert
    since: Instant
    error: str | None = None


def alert_of(problem: Problem) -> Alert:
    """A problem as it is told."""
    run = problem.run
    state = run.status if run and problem.code == "failed" else problem.code
    run_id = run.id if run else None
    return Alert(
        problem.code, problem.subject, state, problem.message, problem.command, problem.dag, run_id
    )


def notice_of(run: Run) -> Alert:
    """The notice of a record that is no problem: fires that were missed, or a success that somebody
    wants told.
    """
    fires = stretch(run.scheduled, run.last, run.count)
    detail = f"{fires}: {run.reason}" if run.reason else fires
    return Alert(
        run.status, run.dag, run.status, detail, f"history {shlex.quote(run.dag)}", run.dag, run.id
    )


def notice_of_loss(name: str, reason: str) -> Alert:
    """The notice that a DAG has lost its file or its schedule."""
    return Alert(
        "unscheduled", name, "unscheduled", f"{reason}, so it will not run again", dag=name
    )


Key = tuple[str, str]
"""A trouble's code and its subject."""


@dataclass(frozen=True)
class Trouble:
    """What has been said of one problem, or of one kind of notice about one subject, and what has
    not.
    """

    last_seen: Instant
    on_since: Instant | None = None  # since when it has been a problem, if it is one now
    has_begun: bool = False  # whether that spell has outlasted the problem's patience
    spells: int = 0
    told_at: Instant | None = None
    pause: timedelta = _FIRST_PAUSE
    owes_recovery: bool = False
    untold: Alert | None = None
    untold_times: int = 0
    failed_run: str | None = None  # the last that was taken in as a problem
    noticed_run: str | None = None  # the last that was taken in as a notice


class AlertPolicy:
    """Takes in problems and notices, and gives out the alerts that are due.

    Its `troubles` are all its state.
    """

    def __init__(self, troubles: Mapping[Key, Trouble] | None = None) -> None:
        self.troubles = dict(troubles or {})

    def review(
        self,
        problems: Iterable[Problem],
        notices: Iterable[Alert],
        succeeding: Container[str],
        at: Instant,
    ) -> list[Alert]:
        """The alerts that are due. `succeeding` are the DAGs whose latest result is a success."""
        current: dict[Key, Problem] = {
            (problem.code, problem.subject): problem for problem in problems
        }
        alerts: list[Alert] = []
        for notice in notices:
            self._take_notice(notice, current.get((notice.code, notice.subject)), at)
        for key, problem in current.items():
            self._take_problem(key, problem, at)
        for key in list(self.troubles):
            if key not in current:
                alerts += self._end(key, succeeding, at)
            alerts += self._if_due(key, at)
            self._forget_if_stale(key, at)
        return alerts

    def _take_notice(self, notice: Alert, problem: Problem | None, at: Instant) -> None:
        if problem and problem.run and problem.run.id == notice.run_id:
            return  # it is told as the problem that it is
        key = notice.code, notice.subject
        trouble = self.troubles.get(key) or Trouble(at)
        self.troubles[key] = replace(_with_news(trouble, notice, at), noticed_run=notice.run_id)

    def _take_problem(self, key: Key, problem: Problem, at: Instant) -> None:
        trouble = self.troubles.get(key) or Trouble(at)
        on_since = at if trouble.on_since is None else trouble.on_since
        trouble = replace(trouble, on_since=on_since)
        if trouble.has_begun or abs(at - on_since) >= problem.patience:
            trouble = _gone_on(trouble, alert_of(problem), at)
        self.troubles[key] = trouble

    def _end(self, key: Key, succeeding: Container[str], at: Instant) -> Iterator[Alert]:
        """Note that something is no problem now.

        A failure that was only silenced has not recovered.
        """
        code, subject = key
        trouble = self.troubles[key]
        if trouble.on_since is not None:
            trouble = replace(trouble, on_since=None, has_begun=False, last_seen=at)
        if trouble.owes_recovery and (code != "failed" or subject in succeeding):
            yield Alert(code, subject, "recovered", _recovery(code, trouble))
            trouble = replace(trouble, owes_recovery=False, untold=None, untold_times=0)
        self.troubles[key] = trouble

    def _if_due(self, key: Key, at: Instant) -> Iterator[Alert]:
        trouble = self.troubles.get(key)
        if trouble is None or trouble.untold is None or not _may_tell(trouble, at):
            return
        alert = trouble.untold
        if trouble.untold_times > 1:
            alert = alert._replace(
                detail=f"{alert.detail} (and {trouble.untold_times - 1} more since the last alert)"
            )
        pause = trouble.pause if trouble.told_at is None else min(2 * trouble.pause, LONGEST_PAUSE)
        owes_recovery = trouble.owes_recovery or trouble.has_begun
        self.troubles[key] = replace(
            trouble,
            told_at=at,
            pause=pause,
            owes_recovery=owes_recovery,
            untold=None,
            untold_times=0,
        )
        yield alert

    def _forget_if_stale(self, key: Key, at: Instant) -> None:
        """What has been over for long enough is news again when it comes back."""
        trouble = self.troubles[key]
        if (
            trouble.on_since is None
            and trouble.untold is None
            and abs(at - trouble.last_seen) > LONGEST_PAUSE
        ):
            del self.troubles[key]


def _gone_on(trouble: Trouble, alert: Alert, at: Instant) -> Trouble:
    """A trouble that is a problem now.

    A failure is news for each run, and any other for as long as it lasts.
    """
    is_failure = alert.code == "failed"
    is_known = is_failure and alert.run_id in (trouble.failed_run, trouble.noticed_run)
    if not trouble.has_begun:
        spells = trouble.spells + 1
        told_at = None if spells <= _TOLD_AT_ONCE and not is_known else trouble.told_at
        owes_recovery = trouble.owes_recovery or is_known
        trouble = replace(
            trouble, has_begun=True, spells=spells, told_at=told_at, owes_recovery=owes_recovery
        )
    if is_failure and not is_known:
        return replace(_with_news(trouble, alert, at), failed_run=alert.run_id)
    if not is_failure and _may_tell(trouble, at):
        return _with_news(trouble, alert, at)
    return trouble


def _with_news(trouble: Trouble, alert: Alert, at: Instant) -> Trouble:
    """Of several that come before any is told, the first is the one to tell.

    After that it is the latest.
    """
    if trouble.untold and trouble.told_at is None:
        alert = trouble.untold
    return replace(trouble, last_seen=at, untold=alert, untold_times=trouble.untold_times + 1)


def _may_tell(trouble: Trouble, at: Instant) -> bool:
    return trouble.told_at is None or abs(at - trouble.told_at) >= trouble.pause


def _recovery(code: str, trouble: Trouble) -> str:
    if code != "failed":
        if code in ("blocked", "empty", "invalid", "stalled"):
            return f"it is no longer {code}"
        return f"{code} is over"
    if trouble.untold_times:
        return f"its latest run succeeded, after {trouble.untold_times} more that did not"
    return "its latest run succeeded"
