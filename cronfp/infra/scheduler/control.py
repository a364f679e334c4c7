"""Running one DAG now, on record."""

import threading
from contextlib import closing
from uuid import uuid4

from cronfp.core.dags.definition import DagDefinition, Due, folder_of
from cronfp.core.scheduling.records import Run, run_id
from cronfp.core.times.instants import instant
from cronfp.infra.clock import Clock
from cronfp.infra.log import log_run
from cronfp.infra.runner.context import RunContext
from cronfp.infra.runner.processes import presence
from cronfp.infra.runner.run import run_dag
from cronfp.infra.scheduler.run import store_key
from cronfp.infra.scheduler.workers import perform
from cronfp.infra.store.session import Session
from cronfp.infra.store.store import Store


def start_dag(dag: DagDefinition, store: Store, clock: Clock, stop: threading.Event) -> Run:
    """Run a DAG to its end, whatever its schedule, suspension or other runs. Setting `stop` cancels it."""
    now = clock.now()
    context = RunContext(run_id(uuid4().hex[:16], instant(now), "manual"), store.logs)
    run = Run(dag.name, now, now, None, "running", None, "manual", 1, now, context.id)

    def cancel_on_stop() -> None:
        stop.wait()
        context.cancel()

    threading.Thread(target=cancel_on_stop, daemon=True).start()
    with store.explained(), closing(Session(store, store_key(folder_of([dag])), timeout=30)) as session:
        session.prepare()
        (store.logs / run.id).mkdir(mode=0o700)
        with presence(store.logs / run.id / "run.log"):  # tells a scheduler that this run's owner lives
            session.write([run], {}, now)
            log_run(run)
            outcome = perform(run_dag, Due(dag, now), context)
            run = run._replace(finished=clock.now(), status=outcome.status, reason=outcome.reason)
            session.write([run], {run.id: outcome.steps}, now)
    log_run(run)
    return run
