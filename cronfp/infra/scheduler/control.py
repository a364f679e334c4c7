"""Running one DAG now, on record."""

import threading
from contextlib import closing
from uuid import uuid4

from cronfp.core.dags.definition import DagDefinition, Due, folder_of
from cronfp.core.times.instants import instant
from cronfp.core.scheduling.records import Run, run_id
from cronfp.infra.clock import Clock
from cronfp.infra.log import log_run
from cronfp.infra.store.session import Ledger
from cronfp.infra.runner.processes import presence
from cronfp.infra.runner.run import run_dag
from cronfp.infra.scheduler.run import store_key
from cronfp.infra.store.store import Store
from cronfp.infra.runner.context import Ticket
from cronfp.infra.scheduler.workers import perform


def start_dag(dag: DagDefinition, store: Store, clock: Clock, stop: threading.Event) -> Run:
    """Run a DAG to its end, whatever its schedule, suspension or other runs. Setting `stop` cancels it."""
    now = clock.now()
    ticket = Ticket(run_id(uuid4().hex[:16], instant(now), "manual"), store.logs)
    run = Run(dag.name, now, now, None, "running", None, "manual", 1, now, ticket.id)

    def cancel_on_stop() -> None:
        stop.wait()
        ticket.cancel()

    threading.Thread(target=cancel_on_stop, daemon=True).start()
    with store.explained(), closing(Ledger(store, store_key(folder_of([dag])), timeout=30)) as ledger:
        ledger.prepare()
        (store.logs / run.id).mkdir(mode=0o700)
        with presence(store.logs / run.id / "run.log"):  # tells a scheduler that this run's owner lives
            ledger.write([run], {}, now)
            log_run(run)
            outcome = perform(run_dag, Due(dag, now), ticket)
            run = run._replace(finished=clock.now(), status=outcome.status, reason=outcome.reason)
            ledger.write([run], {run.id: outcome.steps}, now)
    log_run(run)
    return run
