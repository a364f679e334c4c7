"""`LiveDags`: DAGs that may change while a ticker or a scheduler follows them."""

import threading
from collections.abc import ItemsView, Iterator, Mapping, MutableMapping, ValuesView
from typing import Any, Protocol
from weakref import WeakSet

from cronfp.core.dags.definition import DagDefinition, DagOrSchedule, Dags, definitions, named_dag
from cronfp.core.schedules.simple import At


class Follower(Protocol):
    """Is notified of each change, on the thread that makes it. So it must return quickly."""

    def note_change(self, name: str, dag: DagDefinition | None) -> None: ...


class LiveDags(MutableMapping[str, DagOrSchedule]):
    """A mapping of name to schedule or `DagDefinition`, safe to change from any thread.

    Both tickers and `run_scheduler` follow it, even while they sleep and while it is empty. A
    change applies from the moment it is made. A job that is set to `at` a past time fires at once.

    Raises:
        CronError: A schedule that is set can't be read. The mapping is then unchanged.

    >>> from cronfp import FakeClock, dag_ticker
    >>> jobs = LiveDags({"report": "0 9 * * *"})
    >>> ticker = dag_ticker(jobs, FakeClock("2027-01-01T08:00Z"))
    >>> jobs["sync"] = "*/5 * * * *"
    >>> next(ticker).dag.name
    'sync'
    """

    def __init__(self, dags: Dags = ()) -> None:
        self._lock = threading.RLock()
        self._followers: WeakSet[Follower] = WeakSet()
        self._dags = {dag.name: dag for dag in definitions(dags)}
        self._unseen_one_offs: set[str] = set()  # those that were set while nothing followed
        self._given: dict[str, DagOrSchedule] = (
            dict(dags.items()) if isinstance(dags, Mapping) else dict(self._dags)
        )

    def follow(self, follower: Follower) -> list[DagDefinition]:
        """Return the current DAGs, and notify the follower of each later change."""
        with self._lock:
            self._followers.add(follower)
            unseen = self._unseen_one_offs & self._dags.keys()
            self._unseen_one_offs = set()
            for name in sorted(unseen):
                follower.note_change(name, self._dags[name])
            return definitions(dag for name, dag in self._dags.items() if name not in unseen)

    def __setitem__(self, name: str, given: DagOrSchedule) -> None:
        dag = named_dag(name, given)
        with self._lock:
            self._given[name] = given
            self._dags[name] = dag
            if isinstance(dag.schedule, At) and not self._followers:
                self._unseen_one_offs.add(name)
            for follower in self._followers:
                follower.note_change(name, dag)

    def __delitem__(self, name: str) -> None:
        with self._lock:
            del self._given[name], self._dags[name]
            for follower in self._followers:
                follower.note_change(name, None)

    def __getitem__(self, name: str) -> DagOrSchedule:
        return self._given[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._given.copy())

    def __len__(self) -> int:
        return len(self._given)

    # The inherited versions take two steps, and another thread could remove a name in between.

    def items(self) -> ItemsView[str, DagOrSchedule]:
        return self._given.copy().items()

    def values(self) -> ValuesView[DagOrSchedule]:
        return self._given.copy().values()

    def pop(self, name: str, *default: Any) -> Any:
        with self._lock:
            return super().pop(name, *default)

    def setdefault(self, name: str, default: DagOrSchedule = None) -> Any:
        with self._lock:
            return super().setdefault(name, default)

    def clear(self) -> None:
        with self._lock:
            super().clear()

    def __repr__(self) -> str:
        return f"LiveDags({self._given.copy()!r})"
