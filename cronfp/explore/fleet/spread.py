"""Flattening a fleet's load by nudging its schedules.

Time is cut into minutes, and a set of minutes is the bits of an integer. So a nudge is a shift, an overlap
is an AND, and trying a nudge runs no Python per fire.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cache
from itertools import zip_longest

from cronfp.core.dags.definition import DagDefinition, Dags, active
from cronfp.core.dags.timeline import fleet_window, timeline
from cronfp.core.english.words import stride
from cronfp.core.errors import CronError, quote
from cronfp.core.fields import HOUR, MINUTE
from cronfp.core.schedules.expression import CronExpression
from cronfp.core.schedules.parse import cron_parse
from cronfp.core.schedules.queries import between
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.times.clock_changes import changes_in, midnight_of
from cronfp.core.times.durations import DAY
from cronfp.core.times.instants import Instant, When, instant
from cronfp.core.times.zones import Zone
from cronfp.explore.fleet.concurrency import Durations, duration_of, occupancy

_MOST_PASSES = 6
_A_MINUTE = timedelta(minutes=1)


@dataclass
class _Job:
    """A DAG's busy minutes, the nudges open to it (smallest first), and the one chosen."""

    dag: DagDefinition
    busy: int
    options: dict[int, CronExpression]
    nudge: int = 0

    def minutes(self, nudge: int) -> int:
        return self.busy << nudge if nudge >= 0 else self.busy >> -nudge


class _Load(list[int]):
    """Item `k` is the set of minutes in which more than `k` jobs run."""

    def add(self, minutes: int) -> None:
        for level, busy in enumerate(self):
            self[level], minutes = busy | minutes, busy & minutes
        self.extend([minutes] if minutes else [])

    def take(self, minutes: int) -> None:
        for level in reversed(range(len(self))):
            self[level], minutes = self[level] & ~minutes, minutes & ~self[level]

    def quietest(self, job: _Job) -> int:
        """The nudge that meets the highest level least; of equals, the next level; and so on."""
        best = {nudge: job.minutes(nudge) for nudge in job.options}
        for busy in reversed(self):
            if len(best) > 1:
                overlaps = {nudge: (minutes & busy).bit_count() for nudge, minutes in best.items()}
                least = min(overlaps.values())
                best = {nudge: minutes for nudge, minutes in best.items() if overlaps[nudge] == least}
        return next(iter(best), 0)


def spread(
    dags: Dags,
    start: When,
    end: When,
    *,
    durations: Durations = None,
    within: timedelta = timedelta(minutes=30),
    tz: Zone | None = None,
) -> dict[str, CronExpression]:
    """Suggest schedules that lower the number of DAGs running at once. The peak never gets worse.

    Args:
        dags: DAG definitions, or a mapping of name to schedule.
        start: The first moment of a typical window, such as a week.
        end: The first moment after it.
        durations: A `timedelta` by name, or a function of the `Due`. Without one, a run takes an instant.
        within: The furthest that any fire may move. None leaves its day, and each DAG keeps its number of runs.
        tz: The zone for dates, text without an offset and schedules without a zone.

    Returns:
        An expression, moved or not, for each DAG that has just one. Other DAGs count as load that stays.

    >>> spread({"a": "0 9 * * *", "b": "0 9 * * *"}, "2027-01-01", "2027-01-08")
    {'a': cron_parse('0 9 * * *'), 'b': cron_parse('1 9 * * *')}
    """
    if not isinstance(within, timedelta) or within < timedelta(0):
        raise CronError(f"{quote(within)} is not a timedelta of zero or more", field="within")
    fleet, length = active(dags), duration_of(durations)
    start, end = fleet_window((schedule for _, schedule in fleet), start, end, tz)
    origin = instant(start) - DAY

    @cache
    def options(expression: CronExpression, *_: object) -> dict[int, CronExpression]:
        return dict(_nudges(expression, start, end, within))

    def job(dag: DagDefinition, schedule: Schedule) -> _Job:
        runs = ((instant(fire) - origin, length(dag, fire)) for fire in between(schedule, start, end))
        movable = options(schedule, schedule.text, schedule.tz) if isinstance(schedule, CronExpression) else {}
        return _Job(dag, _as_bits(runs, (instant(end) - origin + DAY) // _A_MINUTE), movable)

    def peak(some: Iterable[DagDefinition]) -> int:
        return max((len(names) for *_, names in occupancy(timeline(some, start, end), durations)), default=0)

    jobs = [job(*pair) for pair in fleet]
    _place_all(sorted(jobs, key=lambda job: (len(job.options) > 1, -job.busy.bit_count())))
    moved = [replace(job.dag, schedule=job.options[job.nudge]) if job.nudge else job.dag for job in jobs]
    is_better = peak(moved) < peak(job.dag for job in jobs)
    return {job.dag.name: job.options[job.nudge if is_better else 0] for job in jobs if job.options}


def _place_all(jobs: Sequence[_Job]) -> None:
    """Place each job where it is quietest, and then go round again while any finds a better place."""
    load = _Load()
    for round_ in range(_MOST_PASSES):
        before = [job.nudge for job in jobs]
        for job in jobs:
            load.take(job.minutes(job.nudge) if round_ else 0)
            job.nudge = load.quietest(job)
            load.add(job.minutes(job.nudge))
        if before == [job.nudge for job in jobs]:
            return


def _as_bits(runs: Iterable[tuple[Instant, timedelta]], size: int) -> int:
    digits = bytearray(b"0" * max(size, 1))
    for offset, length in runs:
        first = offset // _A_MINUTE
        last = min(size, max(first + 1, -(-(offset + length) // _A_MINUTE)))
        digits[first:last] = b"1" * (last - first)
    return int(digits[::-1], 2)


def _nudges(
    old: CronExpression, start: datetime, end: datetime, within: timedelta
) -> Iterator[tuple[int, CronExpression]]:
    """Each number of minutes by which all of an expression's fires can move, and the expression that results."""
    yield 0, old
    tz, reach = old.tz or start.tzinfo, min(within, DAY) // _A_MINUTE
    times = [hour * 60 + minute for hour in old.hour for minute in old.minute]
    # A nudge can change a count only at the window's ends, and a distance only at a clock change.
    years = range(start.year, min(end.year + 2, 9999))
    changes = [midnight_of(change.start) for year in years if tz for change in changes_in(tz, year)]
    windows = [(start, min(end, start + 2 * DAY)), *((night - DAY, night + 2 * DAY) for night in changes)]
    expected = between(old, start, end).count()
    for nudge in sorted(range(-reach, reach + 1), key=lambda n: (abs(n), -n))[1:]:
        hours, minutes = (sorted({*part}) for part in zip(*(divmod(t + nudge, 60) for t in times), strict=True))
        if hours[0] < 0 or hours[-1] > 23 or len(hours) * len(minutes) != len(times):
            continue
        changed = {HOUR.name: _written(hours, 23)} if tuple(hours) != old.hour else {}
        changed |= {MINUTE.name: _written(minutes, 59)} if tuple(minutes) != old.minute else {}
        new = cron_parse(old.rewritten(changed), tz=old.tz, dialect=old.dialect)
        if between(new, start, end).count() == expected and all(_is_near(old, new, within, *w) for w in windows):
            yield nudge, new


def _is_near(old: Schedule, new: Schedule, within: timedelta, start: datetime, end: datetime) -> bool:
    pairs = zip_longest(between(old, start, end), between(new, start, end))
    return all(a and b and abs(instant(a) - instant(b)) <= within for a, b in pairs)


def _written(values: Sequence[int], high: int) -> str:
    step = stride(values)
    if step is None or len(values) < 4:
        return ",".join(map(str, values))
    return f"{values[0]}-{high if values[-1] + step > high else values[-1]}" + (f"/{step}" if step > 1 else "")
