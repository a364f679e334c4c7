"""Parse text into a schedule."""

from collections import defaultdict
from contextlib import suppress
from functools import lru_cache

from cronfp.core.cron.classic import split_zone
from cronfp.core.cron.dialect import Dialect, Dst, dst_named
from cronfp.core.cron.dialects import DIALECT_NAMES, AnyDialect, dialect_of
from cronfp.core.cron.grammar import read_expression
from cronfp.core.errors import CronError, OtherReading, quote
from cronfp.core.schedules.expression import CronExpression
from cronfp.core.schedules.other_forms import (
    is_calendar_text,
    is_other_form,
    may_be_english,
    read_other_form,
)
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.times.instants import When, given_time, to_datetime
from cronfp.core.times.zones import Zone, zone_of

LONGEST_EXPRESSION = 1000


def cron_parse(
    text: str,
    *,
    tz: Zone | None = None,
    dialect: AnyDialect = "dagu",
    key: str | None = None,
    dst: Dst | None = None,
) -> CronExpression:
    """Parse a cron expression into a frozen value.

    Args:
        text: Five fields or a macro such as `@daily`, after an optional `CRON_TZ=Zone`.
        tz: The schedule's zone, as a name or a `tzinfo`. A prefix in the text wins.
        dialect: `dagu`, `vixie` (crontab files), `seconds` (six fields, seconds first), `quartz`,
            `spring`, `aws`, `systemd`, `kubernetes`, `github`, or a `Dialect` of your own.
        key: What `H` is hashed from, such as the job's name.
        dst: What a clock change does: `once`, `both`, `first` or `second`. By default, what the
            dialect's system does.

    Returns:
        The expression.

    Raises:
        CronError: The text can't be read. The error points at the place, and suggests a fix.

    >>> cron_parse("0 9 * * mon-fri", tz="Europe/Madrid")
    cron_parse('0 9 * * mon-fri', tz='Europe/Madrid')
    """
    _check_text(text)
    grammar = dialect_of(dialect)
    zone = None if tz is None else zone_of(tz)
    rule = grammar.dst if dst is None else dst_named(dst)
    try:
        values = read_expression(text, grammar, key)
    except CronError as error:
        raise _explained(error, text, grammar) from None
    return CronExpression(values, dialect, rule, values.zone or zone)


def _check_text(text: str) -> None:
    if not isinstance(text, str):
        remedy = "pass text such as '0 9 * * *'"
        raise CronError(f"{quote(text)} is not a cron expression", remedy=remedy)
    if len(text) > LONGEST_EXPRESSION:
        limit = f"the limit is {LONGEST_EXPRESSION:,}"
        raise CronError(f"the expression has {len(text):,} characters; {limit}")


def _explained(error: CronError, text: str, grammar: Dialect) -> CronError:
    """Add to an error its place in the text, and what other dialects would make of the text."""
    from cronfp.core.cron.diagnose import located  # only mistakes pay for this import

    if error.field is None and _reads_as_english(text):
        return CronError(
            f"{quote(text)} is English, not a cron expression",
            remedy="read it with parse_schedule",
            cli_remedy="cronfp convert can write it as an expression",
        )
    error._add_other_readings(_other_readings(text))
    return located(error, text, grammar.fields)


def _reads_as_english(text: str) -> bool:
    with suppress(CronError):
        if may_be_english(text):
            from cronfp.core.phrases.read import parts_of_phrase  # only mistakes pay for this

            return bool(parts_of_phrase(text))
    return False


def _other_readings(text: str) -> list[OtherReading]:
    """Return each meaning that a text has, with the dialects that read it so.

    >>> print(*_other_readings("0 0 9 ? * 6"), sep="\\n")
    OtherReading(dialects=('seconds', 'spring'), meaning='at 09:00 on Saturdays')
    OtherReading(dialects=('quartz',), meaning='at 09:00 on Fridays')
    """
    from cronfp.core.english.fields import describe_values  # only mistakes pay for this import

    dialects_by_meaning = defaultdict(list)
    for name in DIALECT_NAMES:
        with suppress(CronError):
            meaning = describe_values(read_expression(text, dialect_of(name)))
            dialects_by_meaning[meaning].append(name)
    return [OtherReading(tuple(names), meaning) for meaning, names in dialects_by_meaning.items()]


def parse_schedule(
    text: str,
    *,
    tz: Zone | None = None,
    dialect: AnyDialect = "dagu",
    key: str | None = None,
    since: When | None = None,
    dst: Dst | None = None,
) -> Schedule:
    """Read any schedule: cron, English, a recurrence rule, `@every 90m`, or a form of AWS.

    Args:
        text: The schedule.
        tz: The schedule's zone. One in the text wins.
        dialect: As for `cron_parse`. English is read in `dagu`, `vixie` and `seconds`.
        key: What `H` and a jitter are hashed from, such as the job's name.
        since: The start, unless the text has one. Nothing fires before it. It is the first fire of
            an interval, and "every other week" is counted from it.
        dst: As for `cron_parse`.

    Returns:
        The schedule. This is what text means wherever a schedule goes.

    Raises:
        CronError: The text can't be read.

    >>> parse_schedule("@every 90m")
    interval('1h30m')
    >>> parse_schedule("every weekday at 9:30")
    cron_parse('30 9 * * MON-FRI')
    """
    if isinstance(text, str) and is_other_form(text):
        if is_calendar_text(text):
            from cronfp.core.schedules.rrule.recurrence import rrule  # most programs have none

            return rrule(text, since, tz=tz)
        _check_text(text)
        grammar = dialect_of(dialect)
        if schedule := read_other_form(text, zone_of(tz), grammar, since):
            return schedule
        if text.lstrip().startswith("cron(") and "cron" in grammar.abilities.borrowed_forms:
            dialect = "aws"  # nobody else writes that
    if isinstance(text, str) and is_english(text, dialect):
        return _read_english(text, tz, key, since, dst)
    expression = cron_parse(text, tz=tz, dialect=dialect, key=key, dst=dst)
    if since is None:
        return expression
    return expression.during(given_time(since, expression.tz))


def is_english(text: str, dialect: AnyDialect) -> bool:
    """Return whether `parse_schedule` reads a text as English, in a dialect."""
    return may_be_english(text) and dialect_of(dialect).abilities.is_classic


def _read_english(
    text: str, tz: Zone | None, key: str | None, since: When | None, dst: Dst | None
) -> Schedule:
    # Only English pays for these imports.
    from cronfp.core.phrases.meaning.clauses import Context
    from cronfp.core.phrases.read import read_phrase

    _check_text(text)
    own_zone, phrase = split_zone(text)
    start = None if since is None else to_datetime(since, None)
    return read_phrase(
        phrase, Context(own_zone or zone_of(tz), start, dst_named(dst or "once"), key or "")
    )


_cached_parse = lru_cache(maxsize=4096)(parse_schedule)


def as_schedule(schedule: Schedule | str) -> Schedule:
    """Convert any "schedule or text" argument to a `Schedule`."""
    if isinstance(schedule, str):
        return _cached_parse(schedule)
    if isinstance(schedule, Schedule):
        return schedule
    return parse_schedule(schedule)  # which raises the error
