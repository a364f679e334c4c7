"""Plot a year of fires as a heat map."""

from __future__ import annotations

from collections import Counter
from datetime import date
from math import nan
from textwrap import fill, shorten
from typing import TYPE_CHECKING

from cronfp.core.dags.timeline import common_window
from cronfp.core.fields import DAY_OF_WEEK, MONTH
from cronfp.core.schedules.batches import by_day_in, date_of
from cronfp.core.schedules.parse import as_schedule
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.search_range import SearchRange
from cronfp.core.times.directions import FORWARDS
from cronfp.core.times.durations import ONE_DAY
from cronfp.core.times.instants import instant
from cronfp.core.times.zones import Zone
from cronfp.explore.checks.dst import check_year
from cronfp.explore.display.plots.axes import (
    BLUE,
    NO_ZONE,
    axes_or_new,
    plain,
)
from cronfp.explore.english.explain import explain

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_WEEKS = 54
_GREY = "#e4e4e4"


def plot_calendar(
    schedule: Schedule | str, year: int, *, tz: Zone | None = None, ax: Axes | None = None
) -> Axes:
    """Draw a year as a heat map of fires per day. Needs the `plot` extra.

    Args:
        schedule: A schedule, or its text.
        year: The year.
        tz: The zone whose days are counted, and that of a schedule without one.
        ax: Where to draw. By default, a new figure.

    Returns:
        The axes.

    Raises:
        CronError: matplotlib is not installed, or the schedule or the year is invalid.

    >>> plot_calendar("0 9 * * mon", 2027).get_title()
    'At 09:00 on Mondays: 52 fires in 2027'
    """
    check_year(year)
    schedule = as_schedule(schedule)
    ax = axes_or_new(ax, height=2.7)
    new_year = date(year, 1, 1)
    start, end = common_window([schedule], new_year, date(year + 1, 1, 1), tz)
    counts = Counter[date]()
    for day in by_day_in(
        start.tzinfo, schedule._batches(SearchRange.over(start, instant(end))), FORWARDS
    ):
        counts[date_of(day)] += len(day[1])

    monday = new_year - new_year.weekday() * ONE_DAY
    _draw_days(ax, counts, monday, year)
    _label_days(ax, monday, year)
    title = f"{shorten(explain(schedule), 190)}: {counts.total():,} fires in {year}"
    ax.set_title(fill(plain(title), 110), fontsize=10)
    ax.set_xlabel(f"Week of {year} ({start.tzinfo or NO_ZONE})")
    return ax


def _draw_days(ax: Axes, counts: Counter[date], monday: date, year: int) -> None:
    from matplotlib import colormaps
    from matplotlib.colors import Colormap, ListedColormap
    from matplotlib.ticker import MaxNLocator

    def cell(week: int, weekday: int) -> float:
        day = monday + (7 * week + weekday) * ONE_DAY
        return counts[day] if day.year == year else nan

    least = min(counts.values(), default=1)
    most = max(counts.values(), default=1)
    scale: Colormap = ListedColormap([BLUE])
    if most > least:
        scale = colormaps["viridis"].resampled(min(most - least + 1, 256))
    edges = [n - 0.5 for n in range(_WEEKS + 1)]
    mesh = ax.pcolormesh(
        edges,
        edges[:8],
        [[cell(week, weekday) for week in range(_WEEKS)] for weekday in range(7)],
        cmap=scale.with_extremes(under=_GREY),
        vmin=least - 0.5,
        vmax=most + 0.5,
        edgecolor="white",
        linewidth=1,
    )
    if most > least:
        ticks = MaxNLocator(5, integer=True, min_n_ticks=1)
        label = "Fires per day (grey: none)"
        ax.figure.colorbar(mesh, ax=ax, label=label, ticks=ticks, pad=0.01, aspect=12)


def _label_days(ax: Axes, monday: date, year: int) -> None:
    middles = [(date(year, month, 15) - monday).days / 7 - 0.5 for month in range(1, 13)]
    sunday, *weekdays = (name[:3] for name in DAY_OF_WEEK.names)
    ax.set_xticks(middles, [name[:3] for name in MONTH.names])
    ax.set_yticks(range(7), [*weekdays, sunday])
    ax.set(ylabel="Day", ylim=(6.5, -0.5))
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
