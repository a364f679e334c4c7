"""`Jobs`, the public interface for running Python functions on a schedule."""

from __future__ import annotations

import builtins
import json
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar, Unpack, get_args, overload
from weakref import WeakSet

from cronfp.core.algebra.reading import from_data
from cronfp.core.algebra.serialize import dumps
from cronfp.core.dags.definition import DagDefinition
from cronfp.core.errors import CronError, did_you_mean, quote
from cronfp.core.records import Run, Status
from cronfp.core.schedules.parse import as_schedule, parse_schedule
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.times.durations import ONE_SECOND, Duration, read_grace, to_timedelta
from cronfp.core.times.instants import When, given_time
from cronfp.core.times.zones import Zone, zone_name, zone_of
from cronfp.infra.clock import Clock, SystemClock, clock_time, is_real
from cronfp.infra.shared.errors import require_sqlalchemy
from cronfp.infra.shared.rows import can_store, check_name
from cronfp.infra.signals import stop_signals
from cronfp.jobs.decisions.policies import PolicyArguments, policies_text
from cronfp.jobs.decisions.tasks import Task, check_function, kwargs_text, task_key
from cronfp.jobs.running import RunningJobs
from cronfp.jobs.store.job_rows import Job, JobRow, definition_of

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

    from sqlalchemy import URL, Engine, MetaData

    from cronfp.jobs.store.store import JobStore
    from cronfp.jobs.worker import Worker

Function = TypeVar("Function", bound=Callable[..., object])


class Jobs:
    """Runs Python functions on a schedule, across any number of workers. It needs the `sql` extra.

    Delivery is at least once: if a worker dies in a job, another runs that job again. So a job
    should be idempotent. With no crash, each fire runs exactly once.

    The policies are `retries`, `retry_wait`, `retry_backoff`, `retry_max_wait`, `overlap_policy`,
    `catchup_window` and `timeout`, as for `DagDefinition`. With `expires`, a fire that can't start
    within that time is missed. With `recover=False`, delivery is at most once.

    Args:
        database: A SQLAlchemy URL or Engine for PostgreSQL or SQLite. By default, SQLite in memory.
        tz: The zone of schedules that name none. By default, the clock's.
        clock: Where time comes from. By default, the system clock.
        table: The name of the table of jobs, after any schema and a dot. The table of runs adds
            `_runs` to it. Both are created on first use.
        lease: How long after a worker's death its jobs are run again.

    Raises:
        CronError: An argument is invalid. A method also raises it for bad input, and then stores
            nothing.
        DatabaseUnavailable: A method could not read or write.

    >>> from cronfp import FakeClock
    >>> jobs = Jobs(clock=FakeClock("2027-01-01T08:00Z"))
    >>> @jobs.task
    ... def remind(user):
    ...     print("reminding", user)
    >>> jobs.add("remind:42", remind, "0 9 * * *", kwargs={"user": 42})
    >>> jobs.run(until="2027-01-02")
    reminding 42
    """

    def __init__(
        self,
        database: str | URL | Engine | None = None,
        *,
        tz: Zone | None = None,
        clock: Clock | None = None,
        table: str = "cronfp_jobs",
        lease: Duration = "30s",
    ) -> None:
        require_sqlalchemy("Jobs")
        from cronfp.jobs.store.store import JobStore

        self._clock = clock or SystemClock(tz)
        self._zone = zone_of(tz) or clock_time(self._clock).tzinfo
        self._lease = to_timedelta(lease, "lease", least=ONE_SECOND / 2)
        self._tasks: dict[str, Task] = {}
        self._declared: dict[str, JobRow] = {}
        self._unstored: dict[str, JobRow] = {}  # declared, and not yet known to be in the table
        self._workers: WeakSet[Worker] = WeakSet()
        self._store = JobStore(
            "sqlite://" if database is None else database, table, self._clock, self._tasks
        )

    @property
    def metadata(self) -> MetaData:
        """Return the SQLAlchemy metadata of the two tables. Alembic needs it, to keep them."""
        return self._store.metadata

    # Registering functions

    def schedule(
        self,
        schedule: Schedule | str,
        *,
        name: str | None = None,
        **policies: Unpack[PolicyArguments],
    ) -> Callable[[Function], Function]:
        """Return a decorator that declares a function as a job, and leaves it unchanged.

        The job has the function's name, or `name`. Only workers that declare it run it.
        """
        if callable(schedule):
            raise CronError("this needs a schedule", remedy="write @jobs.schedule('0 9 * * *')")

        def declare(function: Function) -> Function:
            task = self._new_task(function, name, policies)
            key = task_key(task.name, is_declared=True)
            row = self._row(task.name, key, schedule, kwargs_text(task, {}), task.policies)
            self._tasks[task_key(task.name, is_declared=False)] = self._tasks[key] = task
            self._declared[task.name] = self._unstored[task.name] = row._replace(declared_at=0)
            return function

        self._row("check", "", schedule, "{}", policies_text(policies))  # so that it fails here
        return declare

    @overload
    def task(self, function: Function, /) -> Function: ...
    @overload
    def task(
        self, /, *, name: str | None = None, **policies: Unpack[PolicyArguments]
    ) -> Callable[[Function], Function]: ...
    def task(
        self,
        function: Function | None = None,
        /,
        *,
        name: str | None = None,
        **policies: Unpack[PolicyArguments],
    ) -> Function | Callable[[Function], Function]:
        """Register a function for `add` to schedule, and leave it unchanged. It is a decorator.

        The task has the function's name, or `name`. `policies` are the defaults for its jobs.
        """

        def register(function: Function) -> Function:
            task = self._new_task(function, name, policies)
            self._tasks[task_key(task.name, is_declared=False)] = task
            return function

        policies_text(policies)
        return register if function is None else register(function)

    def _new_task(
        self, function: Callable[..., object], name: str | None, policies: Mapping[str, Any]
    ) -> Task:
        check_function(function)
        own_name: str = getattr(function, "__name__", "")
        name = own_name if name is None else name
        check_name(name)
        if task_key(name, is_declared=False) in self._tasks:
            remedy = "give one of them a name= of its own"
            raise CronError(f"two functions are named {quote(name)}", remedy=remedy)
        return Task(name, function, policies_text(policies))

    def _row(
        self, name: str, task: str, schedule: Schedule | str, kwargs: str, policies: str
    ) -> JobRow:
        if isinstance(schedule, str):
            schedule = parse_schedule(schedule, tz=self._zone, key=name)
        zone = zone_name(self._zone)
        if zone is None:
            raise CronError("this zone has no name to store", field="tz", remedy="pass its name")
        return JobRow(name, task, dumps(as_schedule(schedule)), zone, kwargs, policies)

    # Changing jobs, from any process

    def add(
        self,
        name: str,
        task: Callable[..., object] | str,
        schedule: Schedule | str,
        *,
        kwargs: Mapping[str, Any] | None = None,
        connection: object = None,
        **policies: Unpack[PolicyArguments],
    ) -> None:
        """Add or replace a job that calls a registered function, or the task of that name.

        `kwargs` must be JSON of up to 256 KB. With a SQLAlchemy `connection` or session, the job is
        committed or rolled back with that transaction. A job that is `at` a past time runs at once.
        A job whose schedule has ended is removed when its last run has finished.
        """
        check_name(name)
        if name in self._declared:
            raise CronError(f"{quote(name)} is declared by a decorator", remedy="use another name")
        found = self._find_task(task)
        key = task_key(found.name, is_declared=False)
        arguments = kwargs_text(found, {} if kwargs is None else kwargs)
        self._store.put(
            self._row(name, key, schedule, arguments, policies_text(policies)), connection
        )
        self._wake_workers()

    def _find_task(self, wanted: Callable[..., object] | str) -> Task:
        for task in self._tasks.values():
            if wanted in (task.name, task.function):
                return task
        name = wanted if isinstance(wanted, str) else getattr(wanted, "__name__", str(wanted))
        others = [task.name for task in self._tasks.values() if task.name != name]
        remedy = did_you_mean(name, others) or "register it with @jobs.task, as its outer decorator"
        raise CronError(f"there is no task {quote(name)}", remedy=remedy)

    def remove(self, name: str) -> bool:
        """Remove a job and cancel its waiting runs. Return False if there was no such job.

        A run that has started goes on. A declared job comes back when a worker next starts.
        """
        return can_store(name) and self._stored().remove(name)

    def pause(self, name: str) -> None:
        """Skip a job's fires and hold its waiting runs, until it is resumed."""
        self._stored().pause(name)

    def resume(self, name: str) -> None:
        """Let a paused job fire again. A one-off whose time has passed runs at once."""
        self._stored().resume(name)
        self._wake_workers()

    def run_now(self, name: str) -> Run:
        """Queue an extra run, even of a paused job, and return its pending record."""
        run = self._stored().run_now(name).as_run()
        self._wake_workers()
        return run

    def _stored(self) -> JobStore:
        """Return the store, once it has the declared jobs. No worker need have run yet."""
        if unstored := builtins.list(self._unstored.values()):
            self._store.add_if_missing(unstored)
            for row in unstored:
                self._unstored.pop(row.name, None)
        return self._store

    def _wake_workers(self) -> None:
        for worker in builtins.list(self._workers):
            worker.note_change()

    # Looking

    def get(self, name: str) -> Job | None:
        """Return a job, or None if there is none with that name."""
        job = self._stored().get(name) if can_store(name) else None
        return job.as_job() if job else None

    def list(self, prefix: str = "") -> builtins.list[Job]:
        """Return the jobs whose names start with a prefix, in order of name."""
        jobs = self._stored().starting_with(prefix) if can_store(prefix or "any") else []
        return [job.as_job() for job in jobs]

    def runs(self, name: str | None = None, status: Status | None = None) -> builtins.list[Run]:
        """Return a record of each attempt in the last 30 days, oldest first."""
        if status not in (None, *get_args(Status)):
            remedy = f"choose from {', '.join(get_args(Status))}"
            raise CronError(f"there is no status {quote(status)}", remedy=remedy)
        if name is not None and not can_store(name):
            return []
        attempts = self._store.database.read(lambda db: self._store.runs.history(db, name, status))
        return [attempt.as_run() for attempt in attempts]

    def traceback(self, run: Run) -> str | None:
        """Return the traceback of a run whose function raised."""
        return self._store.database.read(lambda db: self._store.runs.traceback(db, int(run.id)))

    def __iter__(self) -> Iterator[DagDefinition]:
        """Yield the jobs as DAGs, for `timeline`, `simulate`, `lint` and the plots.

        If any function is registered here, jobs with other functions are left out.
        """
        rows = {job.row.name: job.row for job in self._store.starting_with("")}
        for name, row in self._declared.items():
            rows[name] = row._replace(paused=name in rows and rows[name].paused)
        for row in rows.values():
            if row.task in self._tasks or not self._tasks:
                dag, _ = definition_of(row, self._store.defaults_of(row.task))
                schedule = from_data(json.loads(row.schedule), tz=row.zone)
                yield replace(dag, schedule=schedule, suspended=row.paused)

    # Working

    def run(
        self,
        *,
        until: When | None = None,
        stop: threading.Event | None = None,
        workers: int = 10,
        grace: float | Duration = "30s",
    ) -> None:
        """Run up to `workers` jobs at a time, until `stop` is set or `until` has come.

        On the main thread, SIGINT and SIGTERM stop it too. Running jobs then get `grace` to finish,
        or until a second signal. After that they are interrupted, and another worker runs them.
        On a `FakeClock` it calls the functions inline, one at a time.
        """
        worker = self._worker_factory(until, workers, grace)(None)
        with ExitStack() as stack:
            signalled, hurry = threading.Event(), threading.Event()
            if is_real(self._clock) and threading.current_thread() is threading.main_thread():
                signalled, hurry = stack.enter_context(stop_signals())
            worker.run(
                lambda: signalled.is_set() or bool(stop and stop.is_set()),
                hurry.is_set,
                is_foreground=True,
            )

    def running(
        self,
        *,
        until: When | None = None,
        stop: threading.Event | None = None,
        workers: int = 10,
        grace: float | Duration = "30s",
    ) -> RunningJobs:
        """Return a worker that does what `run` does in the background, once it is started.

        Under `async with`, coroutines run on the caller's event loop.
        """
        return RunningJobs(self._worker_factory(until, workers, grace), stop)

    def _worker_factory(
        self, until: When | None, workers: int, grace: float | Duration
    ) -> Callable[[AbstractEventLoop | None], Worker]:
        from cronfp.jobs.worker import Worker, WorkerOptions

        if not isinstance(workers, int) or workers < 1:
            raise CronError(
                f"{quote(workers)} is not a number of workers",
                field="workers",
                remedy="give 1 or more",
            )
        end = None if until is None else given_time(until, self._zone)
        options = WorkerOptions(workers, read_grace(grace), end)

        def new_worker(loop: AbstractEventLoop | None) -> Worker:
            worker = Worker(self._store, self._declared, self._lease, options._replace(loop=loop))
            self._workers.add(worker)
            return worker

        return new_worker

    def __repr__(self) -> str:
        return f"Jobs({self._store.database.location!r})"
