"""Running one DAG now, on record."""

import threading
from contextlib import closing
from dataclasses import replace
from uuid import uuid4

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.scheduling.events import Queued
from cronfp.core.scheduling.records import Run, run_id
from cronfp.core.times.instants import instant
from cronfp.infra.clock import Clock
from cronfp.infra.loaders.source import FixedDags, Place
from cronfp.infra.runner.run import run_dag
from cronfp.infra.scheduler.loop import Loop
from cronfp.infra.scheduler.term import Limits
from cronfp.infra.scheduler.tracker import Tracker
from cronfp.infra.scheduler.workers import Workers
from cronfp.infra.store.definitions import introduce
from cronfp.infra.store.open_records import write_record
from cronfp.infra.store.session import Session
from cronfp.infra.store.store import Store


def start_dag(dag: DagDefinition, store: Store, clock: Clock, stop: threading.Event) -> Run:
    """Run a DAG to its end, whatever its schedule or suspension. Setting `stop` cancels it."""
    now, place = clock.now(), Place(dag.path.parent if dag.path else None)
    with (
        closing(Session(store, place, {}, is_guest=True)) as session,
        closing(Workers(run_dag, clock, None, store.folders)) as pool,
    ):
        with session.transaction(instant(now)) as db:
            introduce(db, session.folder, place.folder, dag)
            run = Run(
                dag.name,
                now,
                None,
                None,
                "pending",
                None,
                "manual",
                1,
                now,
                run_id(uuid4().hex[:16], instant(now), "manual"),
                1,
                session.folder,
            )
            write_record(db, Queued(run), session.owner.token)
        tracker = Tracker(
            FixedDags([replace(dag, schedule=None, stop_schedule=None, restart_schedule=None)]), place.folder, False
        )
        Loop(tracker, session, pool, clock, now.tzinfo, Limits(1, {}), grace=0).run(stop, stop)
    return next(each for each in store.runs(dag.name) if each.id == run.id)
