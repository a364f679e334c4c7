"""What all the pictures share.

Their colours are viridis and those of Okabe and Ito, which suit colour-blind eyes.
"""

from __future__ import annotations

from datetime import datetime, tzinfo
from typing import TYPE_CHECKING

from cronfp.core.errors import missing_extra, printable
from cronfp.core.times.durations import ONE_DAY
from cronfp.core.times.instants import instant

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLUMNS = 2000
"""More marks across than this can't be told apart, so they are merged before drawing."""

BLUE = "#0072B2"
VERMILION = "#D55E00"
NO_ZONE = "wall clock, no zone"


def axes_or_new(ax: Axes | None, height: float) -> Axes:
    """Return the axes that were given, or those of a new figure."""
    try:
        from matplotlib import pyplot
    except ImportError:
        raise missing_extra("plotting with matplotlib", "plot") from None
    if ax is None:
        _, ax = pyplot.subplots(figsize=(10, height), layout="constrained")
    return ax


def plain(text: str) -> str:
    """Escape a user's text, so that matplotlib does not read it as mathematics."""
    return printable(text).replace("$", r"\$")


def x_of(time: datetime) -> float:
    """Convert a time to days since 1970, which is matplotlib's own unit."""
    return instant(time) / ONE_DAY


def label_time_axis(ax: Axes, tz: tzinfo | None) -> None:
    """Mark the x axis with times in a zone."""
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    locator = AutoDateLocator(tz=tz or "UTC")
    formatter = ConciseDateFormatter(locator, tz=tz or "UTC")
    ax.xaxis.set(major_locator=locator, major_formatter=formatter)
    ax.set_xlabel(f"Time ({tz or NO_ZONE})")
    ax.spines[["top", "right"]].set_visible(False)
