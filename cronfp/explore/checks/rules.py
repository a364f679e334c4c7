"""Lint a recurrence rule."""

from collections.abc import Iterator

from cronfp.core.dags.findings import Finding
from cronfp.core.english.words import ordinal
from cronfp.core.schedules.rrule.days import moves_missing_dates
from cronfp.core.schedules.rrule.expansion import Expansion
from cronfp.core.schedules.rrule.parts import Frequency


def rule_findings(expansion: Expansion) -> Iterator[Finding]:
    """Yield all the findings of a rule, except those about its zone."""
    rule = expansion.rule
    if not expansion.ever:
        message = "It never fires: no time fits all of the rule's parts and its start."
        yield Finding("never", message, "Remove a part, or start on a day that it allows.")
        return
    day, *other_days = expansion.days.dom
    shortest = expansion.days.shortest_month
    if (
        rule.freq >= Frequency.MONTHLY
        and not (other_days or moves_missing_dates(rule))
        and isinstance(day, int)
        and day > shortest
    ):
        yield Finding(
            "short-month",
            f"Some months have no {ordinal(day)}, so that fire is skipped.",
            f"For that day or else the month's last, write BYMONTHDAY={day},-1;BYSETPOS=1.",
        )
