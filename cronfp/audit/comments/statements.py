"""Find the phrase in a comment that says when its job runs."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from cronfp.core.errors import CronError
from cronfp.core.phrases.combinators import VOCABULARY, Source, one_of, words
from cronfp.core.phrases.grammar.sentences import sentence
from cronfp.core.phrases.grammar.terms import month, period, weekday
from cronfp.core.phrases.parts import Parts
from cronfp.core.phrases.tokens import Token

_DOUBTFUL = """
    about after approx approximately are around because before but can change changed could
    default defaults disabled eg else eventually example examples except expire expires fixme if
    ideally instead is least limit max maximum may might min minimum most no not old once only
    or originally otherwise previously rather retries retry roughly should since so switch
    temporarily testing than todo uncomment unless until use used want was were when whenever
    whether while whose will would ~ ?
"""
_DOUBTFUL_WORDS = frozenset(_DOUBTFUL.split())
"""With any of these outside it, a phrase may be about another time or another thing."""

_RUNNING = "run runs running schedule scheduled trigger triggers execute executes fire fires cron"
_RUNNING_WORDS = frozenset(_RUNNING.split())
_COMMANDS = """
    aggregate archive back backup build calculate check clean cleanup clear collect create delete
    deploy download dump export fetch generate import monitor notify perform ping poll post process
    prune publish pull purge rebuild refresh remove renew report reset restart rotate scan scrape
    send snapshot start sync test update upload
"""
_COMMAND_WORDS = frozenset(_COMMANDS.split())
"""A comment that starts with one of these describes its own job."""

_ADVERBS = "hourly daily nightly weekly monthly quarterly yearly annually"
_SCHEDULE_WORDS = frozenset(f"{_ADVERBS} every each everyday am pm noon midnight".split())
_MAY_STATE_A_SCHEDULE = re.compile(
    r"(?i)every|each|ly\b|day|night|noon|[0-9]|once|twice|mon|sun"
).search

_time_word = one_of(
    weekday,
    month,
    period,
    words("hour(s)|minute(s)|second(s)|weekday(s)|weekend(s)|night(s)|morning(s)|evening(s)"),
    words("other|alternate|alternating|twice|biweekly|fortnightly|half|quarter"),
)


class Statement(NamedTuple):
    """A phrase in a comment: its text, its parts, and where in the comment it ends."""

    text: str
    parts: Parts
    end: int


class _Phrase(NamedTuple):
    first: int
    end: int
    parts: Parts


@lru_cache(maxsize=1024)
def statement_in(comment: str) -> Statement | None:
    """Return the phrase that says when a comment's job runs, if there clearly is just one.

    >>> statement_in("Run the backup every day at 3am").text
    'every day at 3am'
    >>> statement_in("This was every day at 3am")
    """
    if not _MAY_STATE_A_SCHEDULE(comment):
        return None
    source = Source(comment)
    phrases = [phrase for phrase in _phrases(source) if _is_a_schedule(source, phrase)]
    if len(phrases) != 1:
        return None
    [phrase] = phrases
    tokens = source.tokens
    outside = [*range(phrase.first), *range(phrase.end, len(tokens) - 1)]
    if any(_raises_doubt(source, position) for position in outside):
        return None
    if not _is_about_the_job(
        tokens[: phrase.first], tokens[phrase.first : phrase.end], tokens[phrase.end]
    ):
        return None
    last = tokens[phrase.end - 1]
    end = last.position + len(last.written)
    return Statement(comment[tokens[phrase.first].position : end].strip(" ,.:-"), phrase.parts, end)


def _phrases(source: Source) -> Iterator[_Phrase]:
    """Yield each longest run of tokens that the grammar reads."""
    position = 0
    while position < len(source.tokens) - 1:
        token = source.tokens[position]
        found = None
        if token.kind != "word" or token.text in VOCABULARY:
            with suppress(CronError):
                found = sentence(source, position)
        if found:
            yield _Phrase(position, found[1], found[0])
        position = found[1] if found else position + 1


def _is_a_schedule(source: Source, phrase: _Phrase) -> bool:
    """Return False for words that only happen to fit the grammar, as "the first" does."""
    tokens = source.tokens[phrase.first : phrase.end]
    is_marked = any(token.text in _SCHEDULE_WORDS or token.kind == "clock" for token in tokens)
    return is_marked or bool(
        phrase.parts.keys() & {"weekdays", "numbered_days", "times_per_period"}
    )


def _raises_doubt(source: Source, position: int) -> bool:
    """Return whether a token outside the phrase may change what the phrase means."""
    token = source.tokens[position]
    has_a_number = token.kind not in ("word", "mark", "zone")
    is_doubtful = token.text in _DOUBTFUL_WORDS or token.text in _SCHEDULE_WORDS
    return has_a_number or is_doubtful or token.text == "*" or bool(_time_word(source, position))


def _is_about_the_job(before: Sequence[Token], phrase: Sequence[Token], following: Token) -> bool:
    """Return whether a phrase says when the job runs, and not when something else happens."""
    texts = [token.text for token in phrase if token.kind != "mark"]
    is_an_adjective = following.kind == "word" and "every" not in texts and len(texts) == 1
    if is_an_adjective:  # "daily reports", "Monday users"
        return False
    lead = [token.text for token in before if token.kind == "word"]
    is_after_a_label = bool(before) and (before[-1].text == "(" or phrase[0].text in ":-(")
    if not lead or is_after_a_label or _RUNNING_WORDS.intersection([*lead, texts[0]]):
        return True
    names_days_only = not any(text in _SCHEDULE_WORDS for text in texts)
    return lead[0].removesuffix("s") in _COMMAND_WORDS and not names_days_only
