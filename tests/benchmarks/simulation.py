"""A year of 200 jobs in `simulate`, beside a minimal SimPy model that only skips overlaps."""

from datetime import timedelta

import simpy

from cronfp import between, simulate
from tests.benchmarks.timing import best, heading, row, spell
from tests.support.fleet import fleet
from tests.support.model import madrid

START = madrid("2027-01-01")
END = madrid("2028-01-01")


def with_simpy(dags, durations):
    """One process waits for each job's fires, and starts another for each run."""
    environment = simpy.Environment(START.timestamp())
    records = []
    running = set()

    def run(name, fire, seconds):
        running.add(name)
        yield environment.timeout(seconds)
        running.remove(name)
        records.append((name, fire, "success"))

    def job(dag):
        seconds = durations[dag.name] / timedelta(seconds=1)
        for fire in between(dag.schedule, START, END):
            yield environment.timeout(fire.timestamp() - environment.now)
            if dag.name in running:
                records.append((dag.name, fire, "skipped"))
            else:
                environment.process(run(dag.name, fire, seconds))

    for dag in dags:
        environment.process(job(dag))
    environment.run()
    return len(records)


def with_cronfp(dags, durations):
    return sum(1 for _ in simulate(dags, START, END, durations=durations))


def main():
    heading("A year of 200 jobs", "Runs", "`simulate`", "SimPy", "Ratio")
    dags, durations = fleet()
    ours, runs = best(lambda: with_cronfp(dags, durations), 2)
    theirs, same = best(lambda: with_simpy(dags, durations), 2)
    assert runs == same
    row("As written", f"{runs:,}", spell(ours), spell(theirs), f"{theirs / ours:.2f}x")
