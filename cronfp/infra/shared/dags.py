"""`SharedDags`, a mapping of DAGs that is stored in a database."""

from __future__ import annotations

import re
import threading
from collections.abc import ItemsView, Iterator, MutableMapping, ValuesView
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any, Protocol
from weakref import WeakSet

from cronfp.core.dags.definition import DagDefinition, DagOrSchedule, named_dag
from cronfp.core.due.sharing import Progress, changed, next_fire_of, removed
from cronfp.core.errors import CronError, quote
from cronfp.core.times.durations import ONE_HOUR
from cronfp.core.times.instants import instant
from cronfp.infra.clock import Clock, SystemClock, clock_time
from cronfp.infra.shared.rows import (
    LONGEST_NAME,
    DagRow,
    check_format,
    given_of,
    new_row,
    progress_of,
    revised,
    to_number,
)

if TYPE_CHECKING:
    from sqlalchemy import URL, Engine

_WORST_SKEW = ONE_HOUR
"""How long a removed DAG's last fire is remembered, in case a slow host sets it again."""


class ChangeListener(Protocol):
    """A ticker in this process.

    It is notified of a change, so it need not wait for its next poll.
    """

    def note_change(self) -> None: ...


class SharedDags(MutableMapping[str, DagOrSchedule]):
    """A mapping of name to schedule or `DagDefinition`, kept in one table of your own database.

    Any number of tickers may follow it, in any process on any host, and each fire is yielded by
    exactly one. Setting a name to what it already has changes nothing. Needs the `sql` extra.

    Args:
        database: A SQLAlchemy URL or Engine.
        table: The table's name. It is created on first use.
        clock: Gives the time of each change, and the zone of schedules that have none.

    Raises:
        CronError: The URL, the table's name or a schedule is invalid.
        DatabaseUnavailable: A read or a write failed.

    >>> from cronfp import FakeClock, dag_ticker
    >>> clock = FakeClock("2027-01-01T08:00Z")
    >>> jobs = SharedDags(f"sqlite:///{folder}/jobs.db", clock=clock)
    >>> jobs["report"] = "0 9 * * *"
    >>> [next(dag_ticker(jobs, clock)).time.day for _ in range(2)]
    [1, 2]
    """

    def __init__(
        self,
        database: str | URL | Engine,
        table: str = "cronfp_dags",
        *,
        clock: Clock | None = None,
    ) -> None:
        from cronfp.infra.shared.table import DagTable  # this refuses clearly without SQLAlchemy

        self._table = DagTable(database, table)
        self._clock = clock or SystemClock()
        self._listeners: WeakSet[ChangeListener] = WeakSet()
        self._lock = threading.Lock()

    def __setitem__(self, name: str, given: DagOrSchedule) -> None:
        dag = named_dag(name, given)
        if not _can_store(name):
            remedy = f"use up to {LONGEST_NAME} characters, none of them NUL"
            raise CronError(f"cannot store the name {quote(name)}", field="name", remedy=remedy)
        wanted = new_row(dag, given)
        while not self._try_to_set(dag, wanted):
            pass  # another process changed the row meanwhile
        self._notify_listeners()

    def _try_to_set(self, dag: DagDefinition, wanted: DagRow) -> bool:
        old = self._table.get(dag.name)
        if old:
            check_format(old)
        now = clock_time(self._clock)
        progress = _readable_progress(old, now)
        if old and progress:
            if progress.dag and (old.schedule, old.settings) == (wanted.schedule, wanted.settings):
                return True
            wanted = wanted._replace(revision=old.revision, progress=old.progress)
        progress = changed(progress, dag, now)
        return self._table.compare_and_swap(old, revised(wanted, progress, next_fire_of(progress)))

    def __delitem__(self, name: str) -> None:
        now = clock_time(self._clock)
        while not self._try_to_remove(self._row(name), now):
            pass
        self._table.purge(removed_before=to_number(instant(now) - _WORST_SKEW))
        self._notify_listeners()

    def _try_to_remove(self, old: DagRow, now: datetime) -> bool:
        progress = _readable_progress(old, now)
        if not (progress and progress.has_fired):
            return self._table.compare_and_swap(old, None)
        bare = old._replace(schedule=None, settings="{}", given="null")
        gone = bare._replace(removed=to_number(instant(progress.watermark)))
        return self._table.compare_and_swap(old, revised(gone, removed(progress), None))

    def _listen(self, listener: ChangeListener) -> None:
        with self._lock:
            self._listeners.add(listener)

    def _notify_listeners(self) -> None:
        with self._lock:
            for listener in self._listeners:
                listener.note_change()

    def _row(self, name: object) -> DagRow:
        row = self._table.get(name) if isinstance(name, str) and _can_store(name) else None
        if row is None or row.removed is not None:
            raise KeyError(name)
        return row

    def __getitem__(self, name: str) -> DagOrSchedule:
        return _given(self._row(name))

    def __contains__(self, name: object) -> bool:
        with suppress(KeyError):
            return bool(self._row(name))
        return False

    def __iter__(self) -> Iterator[str]:
        return (row.name for row in self._table.present())

    def __len__(self) -> int:
        return self._table.count()

    # The inherited versions take two steps, and another process could remove a name in between.

    def items(self) -> ItemsView[str, DagOrSchedule]:
        return self._snapshot().items()

    def values(self) -> ValuesView[DagOrSchedule]:
        return self._snapshot().values()

    def _snapshot(self) -> dict[str, DagOrSchedule]:
        return {row.name: _given(row) for row in self._table.present()}

    def pop(self, name: str, *default: Any) -> Any:
        try:
            return super().pop(name)
        except KeyError:
            if default:
                return default[0]
            raise

    def clear(self) -> None:
        for name in self:
            with suppress(KeyError):
                del self[name]

    def __repr__(self) -> str:
        return f"SharedDags({self._table.location!r})"


def _can_store(name: str) -> bool:
    return len(name) <= LONGEST_NAME and not re.search("[\\0\\ud800-\\udfff]", name)


def _given(row: DagRow) -> DagOrSchedule:
    try:
        return given_of(row)
    except CronError as error:
        error.field = quote(row.name)
        raise


def _readable_progress(row: DagRow | None, now: datetime) -> Progress | None:
    """Return a row's progress, or None if the row is unreadable and so may be overwritten."""
    with suppress(CronError):
        return progress_of(row, now.tzinfo) if row else None
    return None
