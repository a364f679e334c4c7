"""Work out the likely cause of an invalid expression. This only runs for text that fails."""

import re
import unicodedata
from collections.abc import Collection, Sequence

from cronfp.core.errors import CronError, did_you_mean, quote
from cronfp.core.fields import Field

_LOOKS_LIKE_FIELD = re.compile(
    r"[*?,/#()\dLWH-]|(sun|mon|tue|wed|thu|fri|sat)([a-z]{0,3}day)?", re.IGNORECASE
)
_HAS_A_COMMAND = "this looks like a crontab line with its command"
_QUOTES = "\"'`"


def located(error: CronError, text: str, fields: Sequence[Field]) -> CronError:
    """Point an error at its place in the whole text. A stray character is blamed first."""
    strays = [place for place, character in enumerate(text) if _is_stray(character)]
    if strays:
        error = _stray(text[strays[0]], strays[0])
    else:
        _point_at_token(error, text, fields)
    error.text = text.rstrip()
    return error


def _is_stray(character: str) -> bool:
    return character in _QUOTES or not (character.isspace() or " " < character <= "~")


def _point_at_token(error: CronError, text: str, fields: Sequence[Field]) -> None:
    """Turn the error's position within its field into one within the text."""
    words = [word for word in re.finditer(r"\S+", text) if "=" not in word[0]]
    by_field = {field.name: word for field, word in zip(fields, words, strict=False)}
    word = by_field.get(error.field or "")
    token = error.token or ""
    if word and word[0].startswith(token, error.position):
        error.position += word.start()
    elif word and token in word[0]:
        error.position = word.start() + word[0].rfind(token)
    elif token in text:
        error.position = text.find(token)
    else:  # the dialect respelled it
        error.token = None


def _stray(character: str, position: int) -> CronError:
    name = unicodedata.name(character, "a control character")
    plain = unicodedata.normalize("NFKC", character)
    if re.search("DASH|HYPHEN|MINUS", name):
        plain = "-"
    elif "ASTERISK" in name:
        plain = "*"
    replaceable = plain != character and plain.isascii() and plain not in _QUOTES
    problem = f"unexpected character {character!r}, U+{ord(character):04X} {name},"
    remedy = f"write {plain!r}" if replaceable else "remove it"
    return CronError(problem, token=character, position=position, remedy=remedy)


def wrong_shape(
    words: Sequence[str], fields: Sequence[Field], macros: Collection[str]
) -> CronError:
    """Return the error for text that does not have the dialect's number of fields."""
    text = " ".join(words)
    order = f"write {', '.join(field.name for field in fields)}"
    if not words:
        return CronError("the expression is empty", remedy=order)
    if text.startswith("@"):
        return _wrong_macro(words, macros)
    if text.upper().startswith(("CRON_TZ=", "TZ=")):
        return CronError(
            "this dialect takes no zone in its text",
            remedy="give the zone beside it (tz=, timeZone or timezone)",
            cli_remedy="give the zone beside it (--tz, timeZone or timezone)",
        )
    if "FREQ=" in text.upper():
        return CronError(
            "this is a calendar's rule, not a cron expression",
            remedy="read it with rrule or parse_schedule",
            cli_remedy="only a DAG file and `cronfp next` take one",
        )
    if text.lower().startswith(("rate(", "at(")):
        use_a_step = "write a step such as */5"
        return CronError(
            "this AWS form is not a cron expression",
            remedy=f"read it with parse_schedule, or {use_a_step}",
            cli_remedy=use_a_step,
        )
    count = f"expected {len(fields)} fields, found {len(words)}"
    cause, own_remedy = _likely_cause(words, len(fields))
    return CronError(f"{count}: {cause}" if cause else count, remedy=own_remedy or order)


def _likely_cause(words: Sequence[str], wanted: int) -> tuple[str | None, str | None]:
    """Return why there are too many fields or too few, and the remedy."""
    text = " ".join(words)
    has_one_more = wanted == 5 and len(words) == 6
    if text.lower().startswith("cron(") or (has_one_more and "?" in (words[2], words[4])):
        return "this looks like an AWS expression", None
    if _LOOKS_LIKE_FIELD.sub("", "".join(words[wanted:])):
        return _HAS_A_COMMAND, f"leave out the command: {quote(' '.join(words[:wanted]))}"
    joined = re.sub(r" ?([,/-]) ?", r"\1", text)
    if len(joined.split()) == wanted:
        return "a space inside a list, range or step splits its field", f"write {quote(joined)}"
    spaced = re.sub(r"(?<=[*\d])\*", " *", text)
    if len(spaced.split()) == wanted:
        return "spaces are missing between fields", f"write {quote(spaced)}"
    if (wanted == 5 and len(words) == 7) or (has_one_more and "?" in (words[3], words[5])):
        return "this looks like a Quartz expression", None
    return None, None


def _wrong_macro(words: Sequence[str], macros: Collection[str]) -> CronError:
    name = words[0].lower()
    if name in macros:
        return CronError(_HAS_A_COMMAND, remedy=f"leave out the command: {name!r}")
    if name == "@reboot":
        remedy = "run the job from a service manager such as systemd, or write a time"
        return CronError("@reboot is not a time", remedy=remedy)
    if name == "@every":
        use_a_step = f"write a step such as {_step_like(''.join(words[1:]))!r}"
        return CronError(
            "@every is an interval, not a cron expression",
            remedy=f"use parse_schedule, or {use_a_step}",
            cli_remedy=use_a_step,
        )
    if not macros:
        return CronError("this dialect has no macros", remedy="write out the fields")
    remedy = did_you_mean(name, list(macros)) or f"the macros are {', '.join(macros)}"
    return CronError(f"unknown macro {quote(words[0])}", remedy=remedy)


def _step_like(interval: str) -> str:
    """Return a cron step with the same period as an interval, or else an example step."""
    if found := re.fullmatch(r"([1-9]\d?)([mh])", interval):
        number = int(found[1])
        if found[2] == "m" and 60 % number == 0:
            return f"*/{number} * * * *"
        if found[2] == "h" and 24 % number == 0:
            return f"0 */{number} * * *"
    return "*/5 * * * *"
