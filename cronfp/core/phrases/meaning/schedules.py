"""Build the schedule of a whole sentence: its clauses, their unions, and the steps after each."""

from datetime import date, datetime, tzinfo

from cronfp.core.algebra.masks import masked
from cronfp.core.algebra.union import union
from cronfp.core.errors import CronError
from cronfp.core.phrases.meaning.clauses import (
    Context,
    calendar_of,
    clause_schedule,
    plain_mask,
    start_of,
)
from cronfp.core.phrases.meaning.days import day_sets
from cronfp.core.phrases.meaning.expressions import narrowed
from cronfp.core.phrases.parts import (
    CALENDAR_KEYS,
    TIME_KEYS,
    Call,
    Filter,
    Parts,
    check_apart,
)
from cronfp.core.schedules.schedule import Schedule

_SAYS_WHEN = {*TIME_KEYS, *CALENDAR_KEYS, "times_per_period", "any_of"}
_ONCE = Call("first", {"n": 1, "since": None})


def sentence_schedule(parts: Parts, context: Context) -> Schedule:
    """Return a sentence's schedule. The first zone in it is that of every clause with none."""
    return _schedule(parts, context._replace(tz=_first_zone(parts) or context.tz))


def _first_zone(parts: Parts) -> tzinfo | None:
    return parts.get("zone") or next(filter(None, map(_first_zone, parts.get("any_of", ()))), None)


def _schedule(parts: Parts, context: Context) -> Schedule:
    context = context._replace(tz=parts.get("zone", context.tz))
    if "any_of" in parts:
        schedule = _union(parts, context)
    else:
        _check_can_happen(parts)
        parts = _with_leading_masks_as_days(parts)
        if not parts.keys() & _SAYS_WHEN:
            raise CronError(
                "the phrase doesn't say when", remedy="give a time, a day or a frequency"
            )
        schedule = clause_schedule(parts, context)
    start = start_of(parts, context) or context.since
    for step in parts.get("steps", ()):
        if isinstance(step, Filter):
            schedule = _filtered(schedule, step, context)
        elif not (step == _ONCE and "moments" in parts):
            schedule = _called(schedule, step, start, context)
    return schedule


def _union(parts: Parts, context: Context) -> Schedule:
    check_apart(parts, "any_of", parts.keys() - {"start", "zone", "steps"})
    schedule = union(*(_schedule(member, context) for member in parts["any_of"]))
    has_own_starts = all("start" in member for member in parts["any_of"])
    if "start" in parts and not has_own_starts:
        return schedule.during(start_of(parts, context))
    return schedule


def _check_can_happen(parts: Parts) -> None:
    """Refuse days that never come, such as February 30, unless the phrase says that they don't."""
    is_known = parts.keys() & {"never_happens", "skip"}
    if not is_known and not all(days.ever for days in day_sets(parts)):
        raise CronError("no day is all that the phrase says", remedy="check the dates and months")


def _with_leading_masks_as_days(parts: Parts) -> Parts:
    """Read "at 9, only on Mondays" as "at 9 on Mondays", where the clause names no such days."""
    match parts.get("steps", ()):
        case [Filter(True, mask), *rest] if _adds_only_days(mask, parts):
            return _with_leading_masks_as_days(mask | parts | Parts(steps=tuple(rest)))
    return parts


def _adds_only_days(mask: Parts, parts: Parts) -> bool:
    own = mask.keys() - {"every_day"}
    if (
        not own <= {"weekdays", "dates", "months", "years", "numbered_days", "stride"}
        or own & parts.keys()
    ):
        return False
    _, per = parts.get("numbered_days", ((), "month"))
    keeps_the_count = "numbered_days" not in parts or (
        per == "month" and own <= {"months", "years"}
    )
    return keeps_the_count and not parts.keys() & {"moments", "annual_dates"}


def _filtered(schedule: Schedule, step: Filter, context: Context) -> Schedule:
    inner = Context(key=context.key, is_mask=True)
    build = sentence_schedule if "any_of" in step.mask else plain_mask
    mask = build(step.mask, inner)
    one_expression = narrowed(schedule, mask, step.keeps, context.is_mask)
    return one_expression or masked(schedule, mask, step.keeps)


def _called(schedule: Schedule, step: Call, start: datetime | None, context: Context) -> Schedule:
    arguments = dict(step.arguments)
    if "since" in arguments:
        arguments["since"] = arguments["since"] or start
        if arguments["since"] is None:
            remedy = "add one, as in 'starting 2027-01-05'"
            raise CronError("counting fires needs a start", remedy=remedy)
    if step.method == "jitter":
        arguments["key"] = context.key
    for name, value in arguments.items():
        if isinstance(value, date):
            arguments[name] = value.isoformat()  # as text, a time with no offset is a wall time
        elif name in ("dates", "holidays"):
            arguments[name] = calendar_of(value)
    result: Schedule = getattr(schedule, step.method)(**arguments)
    return result
