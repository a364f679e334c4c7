"""Detect day fields that a system accepts and then gets wrong, so that `convert` avoids them.

Each was seen on the system itself: Quartz 2.3.2, which is still the most used, and Spring 6.1.
"""

from cronfp.core.times.days import (
    ALL_MONTHS,
    Days,
    LastDay,
    NearestWeekday,
    NthWeekday,
    Value,
    rules_in,
)

_DAYS_IN_EVERY_MONTH = 28


def by_quartz(days: Days) -> bool:
    """Return whether Quartz misreads some days.

    It uses only one item of a list with `L`, `W` or `#`, and may fail on a `W` in a short month.
    """
    if any(rules_in(items) and len(items) > 1 for items in (days.dom, days.dow)):
        return True
    match days.dom[0]:
        case NearestWeekday(day=None, before=before):
            return before >= _DAYS_IN_EVERY_MONTH  # its search hangs in February
        case NearestWeekday(day=int(day)) if day == 31 or days.month != ALL_MONTHS:
            return day > days.shortest_month  # it may fire on the month's last day
    return False


def by_spring(days: Days) -> bool:
    """Return whether Spring misreads some days. Its bugs are at the end of a month."""

    def is_misread(item: Value) -> bool:
        match item:
            case NearestWeekday(day=int(day)):
                return day >= days.shortest_month  # a month that ends on that Sunday is skipped
            case LastDay(before):
                return before >= _DAYS_IN_EVERY_MONTH  # it counts back into the month before
            case NthWeekday(nth=5):
                return True  # it counts on into the month after
        return False

    return any(map(is_misread, (*days.dom, *days.dow)))
