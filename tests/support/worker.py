"""A worker process: `python -m tests.support.worker URL TABLE SKEW UNTIL LOG`."""

import json
import sys
from datetime import UTC, timedelta

from cronfp import SharedDags, SystemClock, dag_ticker


class SkewedClock(SystemClock):
    def __init__(self, seconds):
        super().__init__(UTC)
        self.skew = timedelta(seconds=seconds)

    def now(self):
        return super().now() + self.skew


def main(url, table, skew, until, path):
    clock = SkewedClock(float(skew))
    with open(path, "a", buffering=1) as log:  # noqa: PTH123

        def note(name, first, count, is_missed):
            seen = clock.now().timestamp()
            print(json.dumps([name, int(first.timestamp()), count, is_missed, seen]), file=log)

        def on_missed(dag, first, last, count):
            note(dag.name, first, count, is_missed=True)

        jobs = SharedDags(url, table, clock=clock)
        for dag, time in dag_ticker(jobs, clock, until=until, on_missed=on_missed):
            note(dag.name, time, 1, is_missed=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
