"""A made-up fleet for tests and benchmarks: mixed jobs in three zones, which all start on the
hour.
"""

import random
from datetime import timedelta

from cronfp import DagDefinition, cron_parse

ZONES = ["Europe/Madrid", "America/New_York", "Asia/Tokyo"]
# The shape of the expression: its share of the fleet, and its shortest and longest run in minutes.
KINDS = {
    "*/5 * * * *": (4, 1, 2),
    "*/15 * * * *": (8, 1, 5),
    "0 * * * *": (18, 2, 10),
    "0 */4 * * *": (10, 5, 20),
    "0 {hour} * * *": (35, 5, 45),
    "0 {hour} * * 1-5": (15, 5, 45),
    "0 {hour} * * 0": (6, 20, 90),
    "0 {hour} 1 * *": (4, 20, 90),
}


def fleet(size=200, seed=1):
    """The DAGs, and how long each one runs."""
    rng = random.Random(seed)
    dags = []
    durations = {}
    for n, shape in enumerate(
        rng.choices([*KINDS], [share for share, *_ in KINDS.values()], k=size)
    ):
        text = shape.format(hour=rng.choice([0, 0, 1, 2, 3, 4, 6, 8, 9, 9, 12, 18]))
        dags.append(DagDefinition(f"job{n:03}", cron_parse(text, tz=rng.choice(ZONES))))
        durations[dags[-1].name] = timedelta(minutes=rng.randint(*KINDS[shape][1:]))
    return dags, durations


def hashed(dags):
    """The same fleet with `H` for each minute."""
    texts = {dag.name: dag.schedule.text.split(" ", 1) for dag in dags}
    return {
        dag.name: cron_parse(
            f"H{texts[dag.name][0][1:]} {texts[dag.name][1]}", tz=dag.schedule.tz, key=dag.name
        )
        for dag in dags
    }
