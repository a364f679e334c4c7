"""From text to a schedule, and from an expression back to the text of its fields."""

from functools import lru_cache

from cronfp.core.cron import diagnose
from cronfp.core.cron.dialects import DIALECTS, DialectName, dialect_named
from cronfp.core.cron.grammar import read_expression
from cronfp.core.errors import CronError, quote
from cronfp.core.fields import Field
from cronfp.core.schedules.expression import CronExpression
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.times.zones import Zone, zone_of

LONGEST_EXPRESSION = 1000


def cron_parse(
    text: str, *, tz: Zone | None = None, dialect: DialectName = "dagu", key: str | None = None
) -> CronExpression:
    """Parse a cron expression into a frozen value.

    Args:
        text: Five fields or a macro such as `@daily`, after an optional `CRON_TZ=Zone`.
        tz: The schedule's zone, as a name or a `tzinfo`. A prefix in the text wins.
        dialect: `dagu`, `vixie` (crontab files) or `seconds` (six fields, seconds first).
        key: What `H` is hashed from, such as the job's name.

    Returns:
        The expression. Text that can't be read raises a `CronError` that points at the place.

    >>> cron_parse("0 9 * * mon-fri", tz="Europe/Madrid")
    cron_parse('0 9 * * mon-fri', tz='Europe/Madrid')
    """
    if not isinstance(text, str):
        raise CronError(f"{quote(text)} is not a cron expression", remedy="pass text such as '0 9 * * *'")
    if dialect not in DIALECTS:
        dialect_named(dialect)
    if len(text) > LONGEST_EXPRESSION:
        raise CronError(f"the expression has {len(text):,} characters; the limit is {LONGEST_EXPRESSION:,}")
    zone = tz if tz is None else zone_of(tz)
    try:
        return CronExpression(dialect, *read_expression(text, zone, dialect, key))
    except CronError as error:
        raise diagnose.located(error, text, DIALECTS[dialect].fields) from None


cached_parse = lru_cache(maxsize=1024)(cron_parse)


def as_schedule(schedule: Schedule | str) -> Schedule:
    """What every function that takes "a schedule or text" does with it."""
    if type(schedule) is str:
        return cached_parse(schedule)
    return schedule if isinstance(schedule, Schedule) else cron_parse(schedule)


def field_texts(expression: CronExpression) -> dict[Field, str]:
    """Each field as it was written."""
    fields = DIALECTS[expression.dialect].fields
    return dict(zip(fields, expression.text.split()[-len(fields) :], strict=True))


def rewritten(expression: CronExpression, changes: dict[Field, str]) -> str:
    """An expression's text with some fields replaced."""
    texts = field_texts(expression)
    return " ".join([*expression.text.split()[: -len(texts)], *(texts | changes).values()])
