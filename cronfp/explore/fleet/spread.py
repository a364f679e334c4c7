"""`spread`, which flattens a fleet's load by moving its schedules a little."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from cronfp.core.dags.definition import DagDefinition, Dags, active, definitions
from cronfp.core.dags.timeline import common_window, timeline
from cronfp.core.schedules.expression import CronExpression
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.times.durations import ONE_MINUTE, Duration, to_timedelta
from cronfp.core.times.instants import When
from cronfp.core.times.zones import Zone
from cronfp.explore.fleet.concurrency import Durations, checked_durations, occupancy
from cronfp.explore.fleet.minutes import BusyMinutes, BusyMinutesBuilder, Load, condensed
from cronfp.explore.fleet.nudges import Nudger

_MOST_PASSES = 6


@dataclass
class _Job:
    """A schedule's busy minutes, its possible nudges (smallest first), and the chosen one."""

    schedule: Schedule
    busy: int
    options: list[int]
    nudge: int = 0

    def minutes(self, nudge: int) -> int:
        return self.busy << nudge if nudge >= 0 else self.busy >> -nudge


def spread(
    dags: Dags,
    start: When,
    end: When,
    *,
    durations: Durations = None,
    within: Duration = timedelta(minutes=30),
    tz: Zone | None = None,
) -> dict[str, CronExpression]:
    """Suggest schedules that lower the number of DAGs running at once. The peak never gets worse.

    Args:
        dags: DAG definitions, or a mapping of name to schedule.
        start: The first moment of a typical window, such as a week.
        end: The first moment after it.
        durations: A `timedelta` by name, or a function of the `Due`. Without one, a run takes an
            instant.
        within: The furthest that any fire may move. None leaves its day, each DAG keeps its number
            of runs, and `lint` finds nothing new.
        tz: The zone for dates, text without an offset and schedules without a zone.

    Returns:
        An expression, moved or not, for each DAG that has just one. Other DAGs count as load that
        stays.

    Raises:
        CronError: A schedule, a time or a duration can't be read.

    >>> spread({"a": "0 9 * * *", "b": "0 9 * * *"}, "2027-01-01", "2027-01-08")
    {'a': cron_parse('0 9 * * *'), 'b': cron_parse('1 9 * * *')}
    """
    reach = to_timedelta(within, "within", least=timedelta(0))
    everything = definitions(dags)
    durations = checked_durations(durations, everything)
    fleet = active(everything)
    members = [dag for dag, _ in fleet]
    schedules = [schedule for _, schedule in fleet]
    start, end = common_window(schedules, start, end, tz)
    busy_minutes = BusyMinutesBuilder(start, end, durations)

    def peak(some: Sequence[Schedule], their_minutes: Iterable[BusyMinutes]) -> int:
        """Return the peak load.

        Whole minutes are exact if all start on the minute and none overlaps itself.
        """
        is_by_the_minute = all(schedule._resolution == ONE_MINUTE for schedule in some)
        if is_by_the_minute and all(dag.overlap_policy != "allow" for dag in members):
            return _peak_of_minutes(list(their_minutes))
        return _peak_of_runs(members, some, start, end, durations)

    as_written = list(map(busy_minutes.of, members, schedules))
    moved = _nudged(schedules, as_written, Nudger(start, end, reach))
    is_better = peak(moved, map(busy_minutes.of, members, moved)) < peak(schedules, as_written)
    best = moved if is_better else schedules
    return {
        dag.name: schedule
        for dag, schedule in zip(members, best, strict=True)
        if isinstance(schedule, CronExpression)
    }


def _nudged(
    schedules: Sequence[Schedule], busy_minutes: Sequence[BusyMinutes], nudger: Nudger
) -> list[Schedule]:
    busy, counted = condensed(busy_minutes, margin=nudger.reach)
    jobs = list(map(_Job, schedules, busy, map(nudger.options, schedules)))
    fixed_then_busiest = sorted(
        jobs, key=lambda job: (len(job.options) > 1, -(job.busy & counted).bit_count())
    )
    _place_all(fixed_then_busiest, counted, nudger)
    return [nudger.nudged(job.schedule, job.nudge) or job.schedule for job in jobs]


def _place_all(jobs: Sequence[_Job], counted: int, nudger: Nudger) -> None:
    """Move each job to where the load is lowest, and repeat while any job moves."""
    load = Load()
    for passes_done in range(_MOST_PASSES):
        before = [job.nudge for job in jobs]
        for job in jobs:
            if passes_done:
                load.take(job.minutes(job.nudge) & counted)
            _place(job, load, nudger)
            load.add(job.minutes(job.nudge) & counted)
        if before == [job.nudge for job in jobs]:
            return


def _place(job: _Job, load: Load, nudger: Nudger) -> None:
    job.nudge = _quietest(job, load)
    while nudger.nudged(job.schedule, job.nudge) is None:
        job.options.remove(job.nudge)
        job.nudge = _quietest(job, load)


def _quietest(job: _Job, load: Load) -> int:
    """Return the nudge that overlaps the highest load least, breaking ties by the next level."""
    best = {nudge: job.minutes(nudge) for nudge in job.options}
    for busy in reversed(load.levels):
        if len(best) == 1:
            break
        clashes = {nudge: minutes & busy for nudge, minutes in best.items()}
        kept = [nudge for nudge, clash in clashes.items() if not clash] or _least(clashes)
        best = {nudge: best[nudge] for nudge in kept}
    return next(iter(best))


def _least(clashes: dict[int, int]) -> list[int]:
    sizes = {nudge: clash.bit_count() for nudge, clash in clashes.items()}
    least = min(sizes.values())
    return [nudge for nudge, size in sizes.items() if size == least]


def _peak_of_minutes(busy_minutes: Sequence[BusyMinutes]) -> int:
    load = Load()
    busy, _ = condensed(busy_minutes, margin=0)
    for minutes in busy:
        load.add(minutes)
    return len(load.levels)


def _peak_of_runs(
    dags: Sequence[DagDefinition],
    schedules: Sequence[Schedule],
    start: datetime,
    end: datetime,
    durations: Durations,
) -> int:
    fleet = [replace(dag, schedule=own) for dag, own in zip(dags, schedules, strict=True)]
    moments = occupancy(timeline(fleet, start, end), durations)
    return max((len(moment.running) for moment in moments), default=0)
