"""Plot how many DAGs run at once, over time."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import timedelta
from math import ceil
from typing import TYPE_CHECKING

from cronfp.core.dags.definition import Dags, definitions
from cronfp.core.dags.timeline import common_window, timeline
from cronfp.core.times.durations import ONE_DAY, ONE_SECOND, format_duration, parse_duration
from cronfp.core.times.instants import Instant, When, instant
from cronfp.core.times.zones import Zone
from cronfp.explore.display.plots.axes import (
    BLUE,
    VERMILION,
    axes_or_new,
    label_time_axis,
    x_of,
)
from cronfp.explore.fleet.concurrency import Durations, Moment, checked_durations, occupancy

if TYPE_CHECKING:
    from matplotlib.axes import Axes


_MOST_COLUMNS = 300
"""With more, a busy week's peaks merge into one block."""

_GRAINS = [
    parse_duration(text) for text in ("1s", "10s", "1m", "5m", "15m", "1h", "6h", "1d", "7d")
]


def plot_load(
    dags: Dags,
    start: When,
    end: When,
    *,
    durations: Durations = None,
    tz: Zone | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw how many DAGs are running over time. Needs the `plot` extra.

    Args:
        dags: DAG definitions, or a mapping of name to schedule.
        start: The first moment of the window.
        end: The first moment after it.
        durations: A `timedelta` by name, or a function of the `Due`. Without one, a run takes an
            instant.
        tz: The zone for dates, text without an offset, schedules without a zone, and the time axis.
        ax: Where to draw. By default, a new figure.

    Returns:
        The axes.

    Raises:
        CronError: matplotlib is not installed, or a schedule, a time or a duration can't be read.

    >>> plot_load({"a": "0 * * * *", "b": "0 9 * * *"}, "2027-01-01", "2027-01-02").get_title()
    'DAGs running at once (peak 2)'
    """
    fleet = definitions(dags)
    durations = checked_durations(durations, fleet)
    ax = axes_or_new(ax, height=3.2)
    start, end = common_window((dag.schedule for dag in fleet), start, end, tz)
    length = max(instant(end) - instant(start), ONE_SECOND)
    grain = next(
        (each for each in _GRAINS if length <= each * _MOST_COLUMNS), length / _MOST_COLUMNS
    )
    moments = occupancy(timeline(fleet, start, end), durations)
    peaks, means = _peaks_and_means(moments, instant(start), grain, -(-length // grain))
    edges = [x_of(start) + column * (grain / ONE_DAY) for column in range(len(peaks) + 1)]
    each = f"each {format_duration(grain)}"
    ax.stairs(peaks, edges, baseline=None, color=VERMILION, label=f"Most at once in {each}")
    ax.stairs(means, edges, fill=True, color=BLUE, label=f"Average in {each}")
    ax.set(title=f"DAGs running at once (peak {max(peaks)})", ylabel="DAGs running")
    ax.margins(x=0, y=0.2)
    ax.legend(loc="upper right", ncols=2, frameon=False)
    ax.locator_params(axis="y", integer=True)
    label_time_axis(ax, start.tzinfo)
    return ax


def _peaks_and_means(
    moments: Iterable[Moment], origin: Instant, grain: timedelta, columns: int
) -> tuple[list[int], list[float]]:
    """Return the most DAGs that ran at once in each column, and how many ran on average."""
    peaks = [0] * columns
    means = [0.0] * columns
    since = 0.0
    level = 0
    for moment in moments:
        until = min((moment.at - origin) / grain, columns)
        for column in range(int(since), ceil(until)):
            means[column] += level * (min(until, column + 1) - max(since, column))
            peaks[column] = max(peaks[column], level)
        since = until
        level = len(moment.running)
        if until < columns:
            peaks[int(until)] = max(peaks[int(until)], level if moment.is_start else 0)
    return peaks, means
