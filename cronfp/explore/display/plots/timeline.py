"""Plot a row of runs for each DAG."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from math import ceil, nan
from operator import length_hint
from typing import TYPE_CHECKING, NamedTuple

from toolz import mapcat

from cronfp.core.dags.definition import Due
from cronfp.core.errors import CronError, quote
from cronfp.core.records import Run
from cronfp.core.times.durations import ONE_SECOND
from cronfp.core.times.instants import instant
from cronfp.core.times.zones import Zone, zone_of
from cronfp.explore.display.plots.axes import (
    BLUE,
    COLUMNS,
    VERMILION,
    axes_or_new,
    label_time_axis,
    plain,
    x_of,
)
from cronfp.explore.fleet.simulation import Simulation

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_LABELS = 200
_POINTS_AN_INCH = 72


class _Style(NamedTuple):
    """How one status is drawn. Each has a shape as well as a colour."""

    colour: str
    marker: str
    is_aside: bool = False
    """Whether it is drawn just below the row, so that it hides no run."""


# The later ones are drawn on top.
_STYLES = {
    "due": _Style(BLUE, "|"),
    "success": _Style(BLUE, "|"),
    "running": _Style("#56B4E9", ">"),
    "partial": _Style("#F0E442", "^"),
    "cancelled": _Style("#009E73", "s"),
    "interrupted": _Style("#CC79A7", "D"),
    "failed": _Style("#000000", "v"),
    "waiting": _Style("#7F7F7F", "", is_aside=True),
    "pending": _Style("#009E73", ".", is_aside=True),
    "skipped": _Style("#E69F00", "o", is_aside=True),
    "missed": _Style(VERMILION, "x", is_aside=True),
}


class _Span(NamedTuple):
    name: str
    status: str
    first: datetime
    last: datetime


class _Bar(NamedTuple):
    row: int
    left: float
    right: float


def plot_timeline(
    runs_or_dues: Iterable[Run | Due | datetime], *, tz: Zone | None = None, ax: Axes | None = None
) -> Axes:
    """Draw a row of runs for each DAG, by status, with waits and a simulation's outages.

    Needs the `plot` extra.

    Args:
        runs_or_dues: A simulation, a store's runs, the pairs of a bounded `timeline`, or bounded
            `Fires`.
        tz: The zone of the time axis. By default, that of the simulation or of the first item.
        ax: Where to draw. By default, a new figure.

    Returns:
        The axes.

    Raises:
        CronError: matplotlib is not installed, a stream is endless, or an item can't be drawn.

    >>> from cronfp import timeline
    >>> dues = timeline({"a": "0 * * * *"}, "2027-01-01", "2027-01-02", tz="UTC")
    >>> plot_timeline(dues).get_xlabel()
    'Time (UTC)'
    """
    length_hint(runs_or_dues)  # endless `Fires` refuse this
    spans = list(mapcat(_spans, runs_or_dues))
    names = sorted({span.name for span in spans})
    inches_a_row = 0.35 if len(names) < 20 else 0.13
    ax = axes_or_new(ax, height=1.7 + inches_a_row * min(len(names), _MOST_LABELS))
    squeeze = _MOST_LABELS / max(len(names), _MOST_LABELS)
    thickness = 0.4 * inches_a_row * squeeze * _POINTS_AN_INCH

    bars = _bars_by_status(spans, names)
    for status in _STYLES:
        if status in bars:
            _draw(ax, sorted(bars[status]), status, thickness)
    zones = [zone_of(tz), *(span.first.tzinfo for span in spans[:1])]
    if isinstance(runs_or_dues, Simulation):
        _shade(ax, runs_or_dues.outages)
        zones.insert(1, runs_or_dues.start.tzinfo)

    _label_rows(ax, names, font_size=min(10, 55 * inches_a_row))
    ax.set_title("Fires by DAG" if "due" in bars else "Runs by DAG and status")
    label_time_axis(ax, next(filter(None, zones), None))
    if names:
        scale = max(1, 10 / thickness)
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, markerscale=scale)
    return ax


def _spans(item: Run | Due | datetime) -> Iterator[_Span]:
    if isinstance(item, datetime):
        yield _Span("fires", "due", item, item)
    elif isinstance(item, Due):
        yield _Span(item.dag.name, "due", item.time, item.time)
    elif isinstance(item, Run):
        first = item.started or item.scheduled
        yield _Span(item.dag, item.status, first, item.finished or item.started or item.last)
        # A retry or a backfill has not waited since its fire.
        is_first_try = item.trigger in ("schedule", "manual")
        if is_first_try and instant(first) - instant(item.scheduled) >= ONE_SECOND:
            yield _Span(item.dag, "waiting", item.scheduled, first)
    else:
        raise CronError(f"cannot draw {quote(item)}", remedy="pass runs, dues or fires")


def _bars_by_status(spans: Sequence[_Span], names: Sequence[str]) -> dict[str, set[_Bar]]:
    """Group the bars by status.

    Their ends are rounded, which merges bars that would look the same.
    """
    rows = {name: row for row, name in enumerate(names)}
    lefts = [x_of(span.first) for span in spans]
    rights = [x_of(span.last) for span in spans]
    grain = (max(rights, default=0) - min(lefts, default=0)) / COLUMNS or 1e-6
    bars = defaultdict(set)
    for span, left, right in zip(spans, lefts, rights, strict=True):
        bar = _Bar(rows[span.name], round(left / grain) * grain, round(right / grain) * grain)
        bars[span.status].add(bar)
    return bars


def _draw(ax: Axes, bars: Sequence[_Bar], status: str, thickness: float) -> None:
    """Draw all the bars of one status, as one line with breaks."""
    colour, marker, is_aside = _STYLES[status]
    drop = 0.34 if is_aside else 0
    xs = [x for bar in bars for x in (bar.left, bar.right, nan)]
    ys = [y + drop for bar in bars for y in (bar.row, bar.row, nan)]
    width = thickness / 5 if is_aside else thickness
    [line] = ax.plot(xs, ys, color=colour, linewidth=width, solid_capstyle="butt", alpha=0.7)
    if marker:
        stride = 1 if status == "missed" else 3  # a missed range is marked at both ends
        size = thickness * _marker_size(marker, is_aside)
        [line] = ax.plot(xs[::stride], ys[::stride], marker, color=colour, markersize=size)
    line.set_label(status)


def _marker_size(marker: str, is_aside: bool) -> float:
    if marker == "|":
        return 1
    return 0.35 if is_aside else 0.6


def _shade(ax: Axes, outages: Sequence[tuple[datetime, datetime]]) -> None:
    label: str | None = "outage"
    for down, up in outages:
        ax.axvspan(x_of(down), x_of(up), color="#888888", alpha=0.2, linewidth=0, label=label)
        label = None


def _label_rows(ax: Axes, names: Sequence[str], font_size: float) -> None:
    rows = range(0, len(names), ceil(len(names) / _MOST_LABELS) or 1)
    ax.set_yticks(rows, [plain(names[row][:40]) for row in rows], fontsize=font_size)
    is_tall = len(names) > 40
    ax.tick_params(top=is_tall, labeltop=is_tall)
    ax.set(ylabel="DAG", ylim=(max(len(names), 1) - 0.4, -0.5))
