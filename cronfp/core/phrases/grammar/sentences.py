"""Put parts together into clauses, and clauses into a sentence.

A clause is any parts, in any order. A sentence is a clause, or a union of several.
"""

from collections.abc import Callable, Iterable
from datetime import date

from cronfp.core.errors import CronError
from cronfp.core.phrases.combinators import (
    Parser,
    Source,
    after,
    list_of,
    meaning,
    not_next,
    one_of,
    optional,
    rule,
    words,
)
from cronfp.core.phrases.grammar.days import day_part, months, some_days, within, years
from cronfp.core.phrases.grammar.steps import ONLY, call, day_off, step_part
from cronfp.core.phrases.grammar.times import time_part, time_ranges
from cronfp.core.phrases.parts import CALENDAR_KEYS, TIME_KEYS, Country, Filter, Parts, merged

_FILLER = "on|at|the|in|during|only|run(s)|running|execute(s)|fire(s)|repeat(s)|exactly|-"
_PUNCTUATION = ",|:|."

Continuation = tuple[Callable[[Parts, Parts], Parts], Parts]
"""What follows a semicolon, and the function that adds it to the sentence so far."""


def _inner_sentence(source: Source, position: int) -> tuple[Parts, int] | None:
    return sentence(source, position)


_nested = rule("when another schedule fires (", _inner_sentence, ")")(
    lambda inner: Parts(any_of=(inner,))
)


# Masks: "except on weekends", "but only from 9am to 5pm"


def _maybe(parser: Parser[Parts]) -> Parser[Parts]:
    return optional(parser, Parts())


@rule(*map(_maybe, (time_part, time_ranges, some_days, within, months, years)))
def _plain_mask(*parts: Parts) -> Parts | None:
    """Read a mask. Its parts come in this order, so that any other starts the next part."""
    return merged(parts) or None


_mask = one_of(
    _plain_mask,
    _nested,
    meaning("at any time", Parts(every_day=True)),
    meaning("at no time", Parts(any_of=())),
)


def _days_left_out(days: Iterable[date | Country]) -> Parts:
    return call("except_on", dates=tuple(days))


_exception = one_of(
    rule(day_off)(_days_left_out),
    rule(_mask)(lambda mask: Parts(steps=(Filter(keeps=False, mask=mask),))),
)
_except = one_of(
    words("except|excluding|skipping for|during?"), words("but? not during?"), words("but")
)
_a_day_off_is_next = not_next(not_next(day_off))
_next_exception = one_of(
    words(",? and|or"),
    rule(",", not_next("from"), _a_day_off_is_next)(lambda: True),
)
_masks = one_of(
    rule(after(_except, list_of(_exception, _next_exception)))(merged),
    rule(ONLY, _mask)(lambda mask: Parts(steps=(Filter(keeps=True, mask=mask),))),
)


# Clauses

_part = one_of(time_part, day_part, step_part, _masks, meaning("never", Parts(any_of=())))
_filler = words(f"{_FILLER}|{_PUNCTUATION}")


def _any_parts(part: Parser[Parts]) -> Parser[Parts]:
    """Make a parser for some parts in any order. Filler may come before each."""

    def parse(source: Source, position: int) -> tuple[Parts, int] | None:
        whole: tuple[Parts, int] | None = None
        while True:
            if found := part(source, position):
                try:
                    whole = merged([whole[0] if whole else Parts(), found[0]]), found[1]
                except CronError as error:
                    raise source.blame(error, position, found[1]) from None
                position = found[1]
            elif skipped := _filler(source, position):
                position = skipped[1]
            else:
                return whole

    return after("", parse, "only|sharp? .?")


_clause = _any_parts(one_of(_part, after("(", _any_parts(_part), ")")))


# Unions


@rule(list_of(_clause, ",? and"))
def _joined_by_and(clauses: list[Parts]) -> Parts:
    """Read "weekdays at 9 and weekends at 10". Any start or steps at the end apply to all."""
    if len(clauses) == 1:
        return clauses[0]
    if not all(clause.keys() & TIME_KEYS and clause.keys() & CALENDAR_KEYS for clause in clauses):
        raise CronError(
            "it is not clear what 'and' joins here",
            remedy="give each side its own days and times, or list the values together",
        )
    last = clauses[-1].copy()
    whole = Parts(steps=last.pop("steps", ()))
    shared = Parts(start=last["start"]) if "start" in last else Parts()
    others = [shared | clause for clause in clauses[:-1]]
    return whole | shared | Parts(any_of=(*others, last))


def _add_member(so_far: Parts, member: Parts) -> Parts:
    members = so_far["any_of"] if so_far.keys() == {"any_of"} else (so_far,)
    return Parts(any_of=(*members, member))


def _add_steps(so_far: Parts, steps: Parts) -> Parts:
    return merged([Parts(any_of=(so_far,)), steps])


_also = one_of(words(";"), words(";|,? and also"))
_member = one_of(_nested, _joined_by_and)
_continuation = one_of(
    rule(_also, _member)(lambda _, member: (_add_member, member)),
    rule("; in each case", _clause)(lambda steps: (_add_steps, steps)),
    rule("; of all those ,?", _clause)(lambda steps: (_add_steps, steps)),
)


@rule(_member, optional(list_of(_continuation, ""), []))
def sentence(first: Parts, continuations: list[Continuation]) -> Parts:
    whole = first
    for add, parts in continuations:
        whole = add(whole, parts)
    return whole
