"""Random trees of every form of schedule, each beside a plain list of what it should give.

A `Tree`'s `fires(start, end)` gives `(fire, walls)` pairs, in the zone of `start`. The walls are
the skipped times that a fire stands for. Nothing here asks the library when anything fires, but for
the delays of a jitter.
"""

from datetime import datetime, timedelta
from functools import cache
from itertools import groupby, pairwise
from typing import NamedTuple

from hypothesis import assume, reject
from hypothesis import strategies as st

from cronfp import CronError, at, cron_parse, interval
from tests.support.model import MINUTE, crons, later

SECOND = timedelta(seconds=1)


class Tree(NamedTuple):
    schedule: object
    fires: object
    parts: tuple  # of a union: (fires, seconds that a mask covers) for each
    allows: object = None  # whether it has a wall time, if it is made of wall times

    def __repr__(self):
        return repr(self.schedule)


def tree(schedule, fires, resolution=60, allows=None):
    return Tree(schedule, fires, ((fires, resolution),), allows)


def stamp(time):
    return time.timestamp()


def within(pairs, start, end):
    return [pair for pair in pairs if stamp(start) <= stamp(pair[0]) < stamp(end)]


def finest(base):
    return min(seconds for _, seconds in base.parts)


def skipped_before(fire):
    wall, previous = (time.replace(tzinfo=None) for time in (fire, later(fire, minutes=-1)))
    return [previous + n * MINUTE for n in range(1, (wall - previous) // MINUTE)]


def cron_tree(cron):
    @cache
    def on(day, tz):
        fires = cron.fires(*(datetime.fromtimestamp(n * 86400, tz) for n in (day, day + 1)))
        return [
            (fire, list(filter(cron.allows, skipped_before(fire))) * cron.is_fixed)
            for fire in fires
        ]

    def fires(start, end):
        days = range(int(stamp(start) // 86400), int(stamp(end) // 86400) + 1)
        return within([pair for day in days for pair in on(day, start.tzinfo)], start, end)

    return tree(cron_parse(cron.text), fires, allows=cron.allows)


def at_tree(time):
    return tree(
        at(time), lambda start, end: within([(time, [])], start, end), 1 if time.second else 60
    )


def interval_tree(seconds, since):
    def fires(start, end):
        first = max(0, int((stamp(start) - stamp(since)) // seconds))
        last = int((stamp(end) - stamp(since)) // seconds)
        return within(
            [(later(since, seconds=n * seconds), []) for n in range(first, last + 1)], start, end
        )

    return tree(interval(seconds * SECOND, since), fires, 1 if seconds % 60 or since.second else 60)


def either(a, b):
    def fires(start, end):
        pairs = sorted(a.fires(start, end) + b.fires(start, end), key=lambda pair: stamp(pair[0]))
        groups = (list(group) for _, group in groupby(pairs, lambda pair: stamp(pair[0])))
        return [(group[0][0], [wall for _, walls in group for wall in walls]) for group in groups]

    allows = a.allows and b.allows and (lambda wall: a.allows(wall) or b.allows(wall))
    return Tree(a.schedule | b.schedule, fires, a.parts + b.parts, allows)


def masked(a, b, keeps):
    def fires(start, end):
        wide = later(start, minutes=-1), later(end, minutes=1)
        covered = [
            ({stamp(fire) // size for fire, _ in part(*wide)}, size) for part, size in b.parts
        ]

        def is_matched(fire, walls):
            assume(b.allows or not walls)
            return any(stamp(fire) // size in slots for slots, size in covered) or any(
                map(b.allows, walls)
            )

        return [pair for pair in a.fires(start, end) if is_matched(*pair) == keeps]

    allows = a.allows and b.allows and (lambda wall: a.allows(wall) and b.allows(wall) == keeps)
    return tree(
        a.schedule & b.schedule if keeps else a.schedule - b.schedule, fires, finest(a), allows
    )


def shifted(a, seconds):
    def fires(start, end):
        earlier = a.fires(later(start, seconds=-seconds), later(end, seconds=-seconds))
        return [(later(fire, seconds=seconds), []) for fire, _ in earlier]

    assume(not hasattr(a.schedule, "by"))  # two shifts are one, and may be back on the minute
    return tree(a.schedule.shift(seconds * SECOND), fires, 1 if seconds % 60 else finest(a))


def jittered(a, seconds):
    schedule = a.schedule.jitter(seconds * SECOND, key="k")

    def fires(start, end):
        plain = [
            fire for fire, _ in a.fires(later(start, seconds=-seconds), later(end, seconds=seconds))
        ]
        moved = [schedule.delayed(*pair) for pair in pairwise([*plain, None])]
        assert all(
            0 <= stamp(new) - stamp(old) < seconds for old, new in zip(plain, moved, strict=True)
        )
        assert all(stamp(first) < stamp(second) for first, second in pairwise(moved))
        return within([(fire, []) for fire in moved], start, end)

    return tree(schedule, fires, 1)


def during(a, first, last):
    return tree(
        a.schedule.during(first, last),
        lambda start, end: within(a.fires(start, end), first, last),
        finest(a),
    )


def every(a, n, since):
    try:
        schedule = a.schedule.every(n, since)
    except CronError as error:
        assert "would one day take too long" in str(error)
        reject()
    return tree(
        schedule,
        lambda start, end: within(a.fires(since, end)[::n], start, end),
        finest(a),
    )


def except_on(a, day):
    def fires(start, end):
        return [pair for pair in a.fires(start, end) if pair[0].date() != day]

    return tree(a.schedule.except_on([day]), fires, finest(a))


def nth(a, n):
    def fires(start, end):
        pairs = a.fires(later(start, hours=-27), later(end, hours=27))
        days = [list(group) for _, group in groupby(pairs, lambda pair: pair[0].date())]
        # Or the clock went back over midnight.
        assume(len(days) == len({day[0][0].date() for day in days}))
        return within(
            [day[n - 1 if n > 0 else n] for day in days if abs(n) <= len(day)], start, end
        )

    return tree(a.schedule.nth(n, per="day"), fires, finest(a))


@st.composite
def trees(draw, start, depth=3):
    """Trees whose dates lie in the two days from `start`."""

    def pick(*choices):
        return draw(st.sampled_from(choices))

    def time():
        seconds = 1800 * draw(st.integers(-2, 96)) + pick(0, 0, 0, 20) - start.second
        return later(start, microseconds=-start.microsecond, seconds=seconds)

    def inner():
        return draw(trees(start, draw(st.integers(0, depth - 1))))

    leaves = [
        lambda: cron_tree(draw(crons(any_day=True))),
        lambda: cron_tree(draw(crons(any_day=True))),
        lambda: at_tree(time()),
        lambda: interval_tree(pick(450, 1800, 5400, 86400), time()),
    ]
    forms = [
        lambda: either(inner(), inner()),
        lambda: masked(inner(), inner(), keeps=False),
        lambda: masked(inner(), inner(), keeps=True),
        lambda: shifted(inner(), pick(-5400, -1, 30, 900, 86400)),
        lambda: jittered(inner(), pick(1, 300, 7200)),
        lambda: during(inner(), *sorted([time(), time()], key=stamp)),
        lambda: every(inner(), pick(1, 2, 3, 4), time()),
        lambda: except_on(inner(), time().date()),
        lambda: nth(inner(), pick(1, 2, 3, -1, -2)),
    ]
    choices = forms if depth else leaves
    return choices[draw(st.integers(0, len(choices) - 1))]()
