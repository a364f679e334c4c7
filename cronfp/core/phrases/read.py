"""Read a schedule in English, or say which word stands in the way."""

from cronfp.core.errors import CronError, did_you_mean, quote
from cronfp.core.phrases.combinators import VOCABULARY, Source
from cronfp.core.phrases.grammar.sentences import sentence
from cronfp.core.phrases.meaning.clauses import Context
from cronfp.core.phrases.meaning.schedules import sentence_schedule
from cronfp.core.phrases.parts import Parts
from cronfp.core.phrases.tokens import Token
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.search import Cost, building, count_work

_EXAMPLE = "write a cron expression, or a phrase such as 'weekdays at 9:30'"
_ZONES = {
    "et est edt eastern": "America/New_York",
    "ct cst cdt central": "America/Chicago",
    "mt mst mdt mountain": "America/Denver",
    "pt pst pdt pacific": "America/Los_Angeles",
    "bst": "Europe/London",
    "cet cest": "Europe/Paris",
    "ist": "Asia/Kolkata",
    "jst": "Asia/Tokyo",
    "aest aedt": "Australia/Sydney",
}
_LIKELY_ZONE = {word: zone for words, zone in _ZONES.items() for word in words.split()}


def read_phrase(text: str, context: Context) -> Schedule:
    """Return the schedule that an English text describes.

    Raises:
        CronError: A word is unknown or out of place, or the text has no single meaning.
    """
    try:
        with building():
            count_work(len(text) * Cost.CHARACTER_OF_ENGLISH)
            return sentence_schedule(parts_of_phrase(text), context)
    except CronError as error:
        error.text = text.rstrip()
        raise


def parts_of_phrase(text: str) -> Parts:
    """Parse a whole text, or raise a `CronError` that points at the first token that is no part."""
    source = Source(text)
    parts, end = sentence(source, 0) or (Parts(), 0)
    if end and source.tokens[end].kind == "end":
        return parts
    unknown = next(filter(_is_unknown, source.tokens[end:]), None)
    culprit = unknown or source.tokens[source.furthest]
    error = _unknown_word(culprit) if unknown else _out_of_place(culprit)
    error.token = culprit.written
    error.position = culprit.position
    raise error


def _is_unknown(token: Token) -> bool:
    return token.kind == "word" and token.text not in VOCABULARY


def _unknown_word(token: Token) -> CronError:
    word = quote(token.written)
    looks_like_a_zone = (
        token.written.isupper() and token.text[-1:] == "t" and 2 <= len(token.text) <= 4
    )
    if token.text in _LIKELY_ZONE or looks_like_a_zone:
        example = _LIKELY_ZONE.get(token.text, "Europe/Madrid")
        remedy = f"write UTC, or a zone's full name such as {example}"
        return CronError(f"{word} does not name one time zone", remedy=remedy)
    suggestion = did_you_mean(token.text, sorted(VOCABULARY), cutoff=0.72)
    return CronError(f"unknown word {word}", remedy=suggestion or _EXAMPLE)


def _out_of_place(token: Token) -> CronError:
    if token.kind == "end":
        return CronError("the phrase ends too soon", remedy=_EXAMPLE)
    return CronError(f"cannot read {quote(token.written)} here", remedy=_EXAMPLE)
