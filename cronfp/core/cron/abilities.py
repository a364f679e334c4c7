"""Describe what a dialect's own system supports, and how it spells values.

`parse_schedule`, `convert` and `lint` ask these, and never a dialect's name.
"""

from collections.abc import Callable
from datetime import timedelta
from typing import Literal, NamedTuple

from cronfp.core.times.days import Days

TextForm = Literal["@every", "rate", "at", "cron"]
"""A text that is not the dialect's own fields. The last three are AWS's, such as `cron(...)`."""


class Abilities(NamedTuple):
    """The defaults are those of a system that has nothing but fields."""

    zones: Literal["none", "named", "any"] = "none"
    """The zones that the text may give. A fixed offset has no name."""

    forms: tuple[TextForm, ...] = ()
    """The other texts that the system reads."""

    borrowed_forms: tuple[TextForm, ...] = ()
    """Those that only cronfp reads in it, and so never writes."""

    has_days_in_intervals: bool = True
    """Whether `@every` takes any duration, or only hours, minutes and seconds."""

    has_rules: bool = True
    """Whether the system knows each `L`, `W` and `#` that the dialect reads."""

    misreads: Callable[[Days], bool] = lambda days: False
    """Whether the system would take these days, and fire on others."""

    last_day: str | None = None
    """How the system says the last day of the month."""

    merges_texts: bool = False
    """Whether a job with several texts starts once, at a time that they share."""

    overshoots: bool = False
    """Whether a step with no end may carry it past a fire, as in systemd 252."""

    is_classic: bool = False
    """Whether the same text may be taken to Dagu or to a crontab."""

    shortest_gap: timedelta = timedelta(0)
    """The system starts no two runs closer together."""


class Notation(NamedTuple):
    """How values are written. The defaults are those of classic cron."""

    through: str = "-"
    digits: int = 1
    has_star_steps: bool = True
    """`*/15`"""

    has_open_steps: bool = False
    """`5/15`"""

    has_capital_names: bool = True
    week_starts_on_monday: bool = False
    counts_from_the_end: bool = False
    """`~1` for `L`"""
