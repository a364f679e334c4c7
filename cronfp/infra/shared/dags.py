"""`SharedDags`, a mapping of DAGs that is stored in a database."""

from __future__ import annotations

import threading
from collections.abc import ItemsView, Iterator, MutableMapping, ValuesView
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any, Protocol
from weakref import WeakSet

from cronfp.core.dags.definition import DagDefinition, DagOrSchedule, named_dag
from cronfp.core.due.sharing import WORST_SKEW, Progress, changed, is_ahead, next_fire_of, removed
from cronfp.core.errors import CronError, quote
from cronfp.core.times.instants import instant
from cronfp.infra.clock import Clock, SystemClock, clock_time
from cronfp.infra.shared.errors import require_sqlalchemy
from cronfp.infra.shared.rows import (
    DagRow,
    can_store,
    check_format,
    check_name,
    given_of,
    new_row,
    progress_of,
    revised,
    to_number,
)

if TYPE_CHECKING:
    from sqlalchemy import URL, Engine, MetaData


class ChangeListener(Protocol):
    """A ticker in this process.

    It is notified of a change, so it need not wait for its next poll.
    """

    def note_change(self) -> None: ...


class SharedDags(MutableMapping[str, DagOrSchedule]):
    """A mapping of name to schedule or `DagDefinition`, kept in one table of your own database.

    Any number of tickers may follow it, in any process on any host, and each fire is yielded by
    exactly one, at most once. Setting a name to what it already has changes nothing.
    It needs the `sql` extra.

    Args:
        database: A SQLAlchemy URL or Engine.
        table: The table's name, after any schema and a dot. It is created on first use.
        clock: Gives the time of each change, and the zone of schedules that have none.

    Raises:
        CronError: The URL, the table's name or a schedule is invalid, the table has been dropped,
            or this host's clock is over ten minutes from the database's.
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
        require_sqlalchemy("SharedDags")
        from cronfp.infra.shared.table import DagTable

        self._table = DagTable(database, table)
        self._clock = clock or SystemClock()
        self._listeners: WeakSet[ChangeListener] = WeakSet()
        self._lock = threading.Lock()

    @property
    def metadata(self) -> MetaData:
        """Return the table's SQLAlchemy metadata. Alembic needs it, to keep the table."""
        return self._table.metadata

    def __setitem__(self, name: str, given: DagOrSchedule) -> None:
        dag = named_dag(name, given)
        check_name(name)
        wanted = new_row(dag, given)
        while not self._try_to_set(dag, wanted):
            pass  # another process changed the row meanwhile
        self._notify_listeners()

    def _try_to_set(self, dag: DagDefinition, wanted: DagRow) -> bool:
        old = self._table.get(dag.name)
        if old:
            check_format(old)
        self._table.database.check_clock(self._clock)
        now = clock_time(self._clock)
        progress = _readable_progress(old, now)
        if old and progress:
            is_same = (old.schedule, old.settings) == (wanted.schedule, wanted.settings)
            if progress.dag and is_same and not is_ahead(progress, now):
                return True
            wanted = wanted._replace(revision=old.revision, progress=old.progress)
        progress = changed(progress, dag, now)
        return self._table.compare_and_swap(old, revised(wanted, progress, next_fire_of(progress)))

    def __delitem__(self, name: str) -> None:
        now = clock_time(self._clock)
        while not self._try_to_remove(self._row(name), now):
            pass
        self._table.purge(removed_before=to_number(instant(now) - WORST_SKEW))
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
        row = self._table.get(name) if isinstance(name, str) and can_store(name) else None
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
        return f"SharedDags({self._table.database.location!r})"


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
