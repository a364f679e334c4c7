"""cronfp beside the other libraries, in one process.

Each ratio is the peer's time over cronfp's.
"""

import compileall
import heapq
import json
import subprocess
import sys
from collections import deque
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import islice, takewhile
from pathlib import Path

import croniter
import croniter_rs
import pycron
from apscheduler.triggers.cron import CronTrigger
from aws_croniter import AwsCroniter
from cronsim import CronSim
from oncalendar import OnCalendar

import cronfp
from cronfp import between, cron_match, cron_next, cron_parse, next_fire, timeline
from tests.benchmarks.timing import best, heading, row, spell
from tests.support.fleet import fleet
from tests.support.model import MADRID, madrid

START = madrid("2027-01-01")
END = madrid("2028-01-01")
START_UTC = START.astimezone(UTC)


def _apscheduler(text, start):
    # It counts Monday as 0.
    trigger = CronTrigger.from_crontab(text.replace("1-5", "mon-fri"), MADRID)
    while start := trigger.get_next_fire_time(
        None, datetime.fromtimestamp(start.timestamp() + 1, MADRID)
    ):
        yield start


def _croniter(module):
    return lambda text, start: iter(partial(module.croniter(text, start).get_next, datetime), None)


STREAMS = {
    "croniter-rs": _croniter(croniter_rs),
    "cronsim": CronSim,
    "croniter": _croniter(croniter),
    "APScheduler": _apscheduler,
}
COLUMNS = [*STREAMS, "pycron"]


def report(work, ours, peers):
    row(
        work,
        spell(ours),
        *(f"{peers[name] / ours:,.1f}x" if name in peers else "" for name in COLUMNS),
    )


def agree(name, ours, theirs):
    """cronsim has the same rule for clock changes.

    The others are compared by wall time, before the first change.
    """
    if name == "cronsim":
        assert [t.timestamp() for t in ours] == [t.timestamp() for t in theirs]
    else:
        winter = [
            [f"{t:%F %T}" for t in takewhile(lambda t: (t.year, t.month) < (2027, 3), ts)]
            for ts in (ours, theirs)
        ]
        assert winter[0] == winter[1], name
        assert f"{ours[0]:%F %T}" == f"{theirs[0]:%F %T}", name


def stream(text, count):
    ours, fires = best(lambda: list(islice(next_fire(text, START), count)), 9)
    peers = {}
    for name, make in STREAMS.items():
        n = count if name in ("croniter-rs", "cronsim") else min(count, 2000)
        seconds, theirs = best(lambda make=make, n=n: list(islice(make(text, START), n)), 3)
        agree(name, fires[:n], theirs)
        peers[name] = seconds / n
    report(f"Stream `{text}`, per fire", ours / count, peers)


def first_fires(label, texts, first=cron_next):
    ours, fires = best(lambda: [first(text, START) for text in texts])
    peers = {}
    for name in ("croniter-rs", "cronsim", "croniter"):
        seconds, theirs = best(
            lambda name=name: [next(STREAMS[name](text, START)) for text in texts], 3
        )
        assert [f"{t:%F %T}" for t in theirs] == [f"{t:%F %T}" for t in fires], name
        peers[name] = seconds / len(texts)
    report(label, ours / len(texts), peers)


def matching(text, parse=str):
    times = [START + timedelta(minutes=7 * n) for n in range(10_000)]

    def match_all():
        schedule = parse(text)
        return [cron_match(schedule, time) for time in times]

    ours, answers = best(match_all, 9)
    theirs, their_answers = best(lambda: [pycron.is_now(text, time) for time in times])
    assert answers == their_answers
    others = {
        name: best(lambda module=module: [module.croniter.match(text, t) for t in times[:500]], 1)[
            0
        ]
        / 500
        for name, module in (("croniter-rs", croniter_rs), ("croniter", croniter))
    }
    report(
        f"`cron_match` of `{text}`{'' if parse is str else ', parsed'}",
        ours / len(times),
        others | {"pycron": theirs / len(times)},
    )


def other_dialect(text, dialect, name, their_fires, count=5000):
    ours, fires = best(
        lambda: list(islice(next_fire(cron_parse(text, dialect=dialect), START_UTC), count))
    )
    theirs, same = best(lambda: their_fires(text, count), 2)
    assert fires == same
    row(f"`{text}`", spell(ours / count), f"{theirs / ours:,.0f}x ({name})")


def looking_ahead():
    def walk(count):
        return best(lambda: deque(islice(STREAMS["croniter-rs"]("* * * * *", START), count), 1), 1)[
            0
        ]

    ours, fire = best(lambda: next_fire("* * * * *", START)[999_999])
    assert fire.timestamp() == START.timestamp() + 60_000_000
    report("`fires[999_999]`", ours, {"croniter-rs": walk(1_000_000)})
    ours, count = best(lambda: between("* * * * *", START, END).count())
    assert count == 525_600
    report("`.count()` of a year of minutes", ours, {"croniter-rs": walk(count)})


def a_year_of_jobs():
    dags, _ = fleet()

    def listed(dag):
        return takewhile(
            END.__gt__,
            CronSim(dag.schedule.text, (START - timedelta(seconds=1)).astimezone(dag.schedule.tz)),
        )

    def merged():
        return heapq.merge(
            *(
                ((time.timestamp(), dag.name) for dag in [dag] for time in listed(dag))
                for dag in dags
            )
        )

    assert all(
        a == (time.timestamp(), dag.name)
        for a, (dag, time) in zip(merged(), timeline(dags, START, END), strict=True)
    )
    ours, count = best(lambda: sum(1 for _ in timeline(dags, START, END)), 3)
    report(
        f"`timeline`, 200 jobs for a year ({count:,} fires)",
        ours,
        {"cronsim": best(lambda: deque(merged(), 0), 1)[0]},
    )


def importing():
    compileall.compile_dir(Path(cronfp.__file__).parent, quiet=1)  # as an installer does

    def fresh(code):
        setting = (
            "import datetime, zoneinfo; "
            "now = datetime.datetime.now(zoneinfo.ZoneInfo('Europe/Madrid'))"
        )
        timed = (
            f"import time; began = time.perf_counter(); {setting}; {code}; "
            "print(time.perf_counter() - began)"
        )
        return min(float(subprocess.check_output([sys.executable, "-c", timed])) for _ in range(9))

    theirs = fresh("import croniter; croniter.croniter('0 9 * * *', now).get_next()")
    report(
        "Import and a first fire",
        fresh("import cronfp; cronfp.cron_next('0 9 * * *', now)"),
        {"croniter": theirs},
    )


def main():
    heading("Work", "cronfp", *COLUMNS)
    for text, count in (
        ("* * * * *", 500_000),
        ("*/5 9-17 * * 1-5", 100_000),
        ("0 * * * *", 50_000),
    ):
        stream(text, count)
    for text, count in (("0 9 * * *", 10_000), ("0 0 1 * *", 1000), ("0 0 29 2 *", 200)):
        stream(text, count)
    texts = [
        f"{m} {h} {days}"
        for m in range(0, 60, 3)
        for h in range(24)
        for days in ("* * *", "* * 1-5", "1 * *", "* * 0")
    ]
    first_fires(f"New text to `cron_next` ({len(texts):,} texts)", texts)
    first_fires(
        "The same through `next(next_fire(...))`",
        texts,
        lambda text, start: next(next_fire(text, start)),
    )
    lines = (
        (Path(__file__).parents[1] / "conformance" / "real-expressions.jsonl")
        .read_text()
        .splitlines()
    )
    real = [case["expr"] for case in map(json.loads, lines) if case["want"]]
    first_fires(f"New text to `cron_next` ({len(real)} real ones)", real)
    for text in ("*/5 9-17 * * 1-5", "0 9 * * *"):
        matching(text)
    matching("*/5 9-17 * * 1-5", cron_parse)
    looking_ahead()
    a_year_of_jobs()
    importing()
    heading("Other dialects, per fire", "cronfp", "Its own package")
    for text in ("*:0/5", "Mon..Fri 09:00"):
        other_dialect(
            text,
            "systemd",
            "oncalendar",
            lambda text, count: list(islice(OnCalendar(text, START_UTC), count)),
        )
    for text in ("0/5 * * * ? *", "0 9 ? * MON-FRI *"):
        other_dialect(
            text,
            "aws",
            "aws-croniter",
            lambda text, count: AwsCroniter(text).get_next(START_UTC, n=count),
        )
