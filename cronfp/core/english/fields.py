"""Describe all the fields of an expression in one clause."""

from cronfp.core.cron.grammar import Values
from cronfp.core.english.days import describe_days
from cronfp.core.english.times import describe_times


def describe_values(values: Values) -> str:
    """Describe when an expression fires, without its zone."""
    times = describe_times(values.second, values.minute, values.hour, values.is_fixed_time)
    days = describe_days(values.days)
    is_at_set_times = times.startswith("at ") and len(values.hour) < 24
    names_no_day = not days or days.startswith(" in ")
    if is_at_set_times and names_no_day:
        days = f" every day{days}"
    if not values.days.ever:
        days += ", which never happens"
    return times + days
