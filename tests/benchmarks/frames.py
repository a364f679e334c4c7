"""pandas, beside the loops that it saves."""

from datetime import datetime, timedelta

import croniter_rs
import numpy as np
import pandas as pd

from cronfp import between, cron_floor, to_pandas
from tests.benchmarks.timing import best, heading, row, spell
from tests.support.model import madrid

START = madrid("2027-01-01")
END = madrid("2028-01-01")


def main():
    heading("Work", "cronfp", "Faster than")
    ours, index = best(lambda: to_pandas(between("* * * * *", START, END)))
    theirs, same = best(lambda: pd.DatetimeIndex(list(between("* * * * *", START, END))), 2)
    assert (index == same).all()
    row(
        "`to_pandas` of a year of minutes",
        spell(ours),
        f"{theirs / ours:,.0f}x going through a list",
    )

    seconds = np.random.default_rng(0).uniform(0, (END - START) / timedelta(seconds=1), 10**6)
    for order, offsets in (("in order", np.sort(seconds)), ("shuffled", seconds)):
        events = pd.Series(pd.Timestamp(START) + pd.to_timedelta(offsets, unit="s")).dt.as_unit(
            "us"
        )
        some = [event.to_pydatetime() for event in events[:50_000]]
        ours, floors = best(lambda events=events: cron_floor("*/5 9-17 * * 1-5", events), 3)
        theirs, same = best(
            lambda some=some: [
                croniter_rs.croniter("*/5 9-17 * * 1-5", t).get_prev(datetime) for t in some
            ],
            1,
        )
        assert [f"{fire:%F %T}" for fire in floors[:50_000]] == [f"{fire:%F %T}" for fire in same]
        row(
            f"`cron_floor` of a million events, {order}",
            spell(ours),
            f"{20 * theirs / ours:,.0f}x a croniter-rs loop",
        )
