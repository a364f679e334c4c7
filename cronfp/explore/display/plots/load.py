"""Plot how many DAGs run at once, over time."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import timedelta
from typing import TYPE_CHECKING

from cronfp.core.dags.definition import Dags, definitions
from cronfp.core.dags.timeline import common_window, timeline
from cronfp.core.times.durations import ONE_DAY, ONE_SECOND
from cronfp.core.times.instants import Instant, When, instant
from cronfp.core.times.zones import Zone
from cronfp.explore.display.plots.axes import (
    BLUE,
    COLUMNS,
    axes_or_new,
    label_time_axis,
    x_of,
)
from cronfp.explore.fleet.concurrency import Durations, Moment, occupancy

if TYPE_CHECKING:
    from matplotlib.axes import Axes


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
    ax = axes_or_new(ax, height=3.2)
    start, end = common_window((dag.schedule for dag in fleet), start, end, tz)
    grain = max(instant(end) - instant(start), ONE_SECOND) / COLUMNS
    heights = _heights(occupancy(timeline(fleet, start, end), durations), instant(start), grain)
    edges = [x_of(start) + column * (grain / ONE_DAY) for column in range(COLUMNS + 1)]
    ax.stairs(heights, edges, fill=True, color=BLUE, edgecolor=BLUE, linewidth=0.6)
    ax.set(title=f"DAGs running at once (peak {max(heights)})", ylabel="DAGs running")
    ax.locator_params(axis="y", integer=True)
    label_time_axis(ax, start.tzinfo)
    return ax


def _heights(moments: Iterable[Moment], origin: Instant, grain: timedelta) -> list[int]:
    """Return the most DAGs that ran at once during each column."""
    heights = [0] * COLUMNS
    column = 0
    level = 0
    for moment in moments:
        reached = min((moment.at - origin) // grain, COLUMNS - 1)
        for passed in range(column + 1, reached + 1):
            heights[passed] = level
        column = reached
        level = len(moment.running)
        heights[column] = max(heights[column], level)
    return heights
