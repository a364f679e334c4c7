"""Write field values in a dialect, as a person would. Each text is parsed again to verify it."""

from collections.abc import Sequence
from datetime import tzinfo
from typing import NamedTuple

from cronfp.core.algebra.patterns import cells_of
from cronfp.core.cron.abilities import Notation
from cronfp.core.cron.dialect import Dialect
from cronfp.core.cron.grammar import read_expression
from cronfp.core.english.words import runs, stride
from cronfp.core.errors import CronError
from cronfp.core.fields import DAY_OF_MONTH, DAY_OF_WEEK, HOUR, MINUTE, MONTH, SECOND, YEAR, Field
from cronfp.core.times.days import (
    SUNDAY,
    Days,
    LastDay,
    NearestWeekday,
    NthWeekday,
    RelativeDay,
    Value,
    numbers_in,
    rules_in,
)


class TimesOfDay(NamedTuple):
    """The three time fields."""

    second: tuple[int, ...]
    minute: tuple[int, ...]
    hour: tuple[int, ...]


MIDNIGHT = TimesOfDay((0,), (0,), (0,))


def written(
    times: TimesOfDay,
    days: Days,
    dialect: Dialect,
    zone: tzinfo | None = None,
    is_fixed: bool = False,
) -> str | None:
    """Write one expression, or return None if the dialect has none for these values.

    With `is_fixed` no time field starts with a star, so that it stays a fixed time when the clocks
    change.

    >>> from cronfp.core.cron.dialects import dialect_of
    >>> weekdays = Days(tuple(range(1, 32)), tuple(range(1, 13)), (1, 2, 3, 4, 5), either=False)
    >>> written(TimesOfDay((0,), (0, 15, 30, 45), (9,)), weekdays, dialect_of("quartz"))
    '0 */15 9 ? * MON-FRI'
    """
    needs_rules = rules_in(days.dom) or rules_in(days.dow)
    if needs_rules and not dialect.abilities.has_rules:
        return None
    notation = dialect.notation
    dates = _dates(days, dialect)
    weekdays = _weekdays(days.dow, notation)
    if _trips_systemd(dates):
        return None
    if dialect.days == "one" and weekdays == "*":
        weekdays = "?"
    elif dialect.days == "one":
        dates = "?"
    texts = {
        SECOND.name: numbers_text(times.second, SECOND, notation),
        MINUTE.name: numbers_text(times.minute, MINUTE, notation, may_star=not is_fixed),
        HOUR.name: numbers_text(times.hour, HOUR, notation, may_star=not is_fixed),
        DAY_OF_MONTH.name: dates,
        MONTH.name: numbers_text(days.month, MONTH, notation),
        DAY_OF_WEEK.name: weekdays,
        YEAR.name: numbers_text(days.year, YEAR, notation, may_star=False) if days.year else "*",
    }
    text = dialect.layout.join([texts[field.name] for field in dialect.fields], zone)
    return text if _says(text, dialect, times, days) else None


def _says(text: str, dialect: Dialect, times: TimesOfDay, days: Days) -> bool:
    try:
        read = read_expression(text, dialect)
    except CronError:
        return False
    has_the_times = (read.second, read.minute, read.hour) == times
    has_the_days = read.days.key == days.key or cells_of(read.days) == cells_of(days)
    return has_the_times and has_the_days and read.days.year == days.year


def _trips_systemd(dates: str) -> bool:
    """Return whether systemd 252 refuses some dates.

    Its limit on `~` falls by three with each item.
    """
    if not dates.startswith("~"):
        return False
    ends = [int(item.partition("/")[0][-2:]) for item in dates[1:].split(",")]
    return any(end > 28 - 3 * place for place, end in enumerate(ends))


def numbers_text(
    values: Sequence[int], field: Field, notation: Notation, may_star: bool = True
) -> str:
    """Write a field's numbers as a star, a step, or a list with ranges."""
    if may_star and len(values) == field.size:
        return "*"
    step = stride(values) or 1
    divides_the_field = values[0] == field.low and step * len(values) == field.size
    if step > 1 and (len(values) > 3 or (may_star and divides_the_field)):
        return _stepped(values, step, field, notation, may_star)
    names = [[_number(value, notation) for value in run] for run in runs(values)]
    return _listed(names, notation)


def _stepped(
    values: Sequence[int], step: int, field: Field, notation: Notation, may_star: bool
) -> str:
    first = _number(values[0], notation)
    if values[-1] + step <= field.high:
        return f"{first}{notation.through}{_number(values[-1], notation)}/{step}"
    if values[0] == field.low and may_star and notation.has_star_steps:
        return f"*/{step}"
    if notation.has_open_steps:
        return f"{first}/{step}"
    return f"{first}{notation.through}{_number(field.high, notation)}/{step}"


def _number(value: int, notation: Notation) -> str:
    return str(value).zfill(notation.digits)


def _listed(names_by_run: Sequence[Sequence[str]], notation: Notation) -> str:
    """Join items with commas, writing three or more in a row as a range."""
    items: list[str] = []
    for run in names_by_run:
        if len(run) < 3:
            items += run
        else:
            items.append(f"{run[0]}{notation.through}{run[-1]}")
    return ",".join(items)


def _dates(days: Days, dialect: Dialect) -> str:
    numbers = numbers_in(days.dom)
    rules = rules_in(days.dom)
    from_the_end = sorted(rule.before + 1 for rule in rules if isinstance(rule, LastDay))
    if dialect.notation.counts_from_the_end and len(from_the_end) == len(days.dom):
        return _from_the_end(from_the_end, dialect.notation)
    items = list(map(_rule, rules))
    if numbers:
        may_star = not rules and _may_start_with_star(days, dialect)
        items.insert(0, numbers_text(numbers, DAY_OF_MONTH, dialect.notation, may_star))
    return ",".join(items)


def _may_start_with_star(days: Days, dialect: Dialect) -> bool:
    """Return whether the dates may start with a star, which affects how the day fields combine."""
    if days.either:
        return False
    return len(days.dow) == 7 or len(days.dom) == 31 or dialect.days != "either"


def _from_the_end(places: Sequence[int], notation: Notation) -> str:
    step = stride(places) or 1
    if step > 1 and len(places) > 2:
        return f"~{places[0]:02}..{places[-1]:02}/{step}"
    return "~" + _listed([[f"{place:02}" for place in run] for run in runs(places)], notation)


def _weekdays(dow: Sequence[Value], notation: Notation) -> str:
    numbers = numbers_in(dow)
    if len(numbers) == 7:
        return "*"
    names = [[_short_name(day) for day in run] for run in _runs_of_weekdays(numbers, notation)]
    plain = _listed(names, notation)
    items = [plain.upper() if notation.has_capital_names else plain, *map(_rule, rules_in(dow))]
    return ",".join(filter(None, items))


def _runs_of_weekdays(numbers: Sequence[int], notation: Notation) -> list[list[int]]:
    if notation.week_starts_on_monday:
        return runs(sorted(day or 7 for day in numbers))
    found = runs(numbers)
    if found and found[0][0] == SUNDAY and len(found[0]) < 3:
        return [*runs(numbers[1:]), [SUNDAY]]  # people end the week on Sunday, but a range can't
    return found


def _short_name(weekday: int) -> str:
    return DAY_OF_WEEK.names[weekday % 7][:3]


def _rule(rule: RelativeDay) -> str:
    match rule:
        case LastDay(before):
            return f"L-{before}" if before else "L"
        case NearestWeekday(day, before):
            return f"{day or _rule(LastDay(before))}W"
        case NthWeekday(weekday, nth):
            return _short_name(weekday).upper() + (f"#{nth}" if nth else "L")
