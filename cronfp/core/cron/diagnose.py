"""What a refused expression most likely was. Nothing here runs for text that parses."""

import re
import unicodedata
from collections.abc import Collection, Sequence

from cronfp.core.errors import CronError, did_you_mean, quote
from cronfp.core.fields import Field

_ORDER = "write five fields: minute, hour, day of month, month, day of week"
_SECONDS = 'for seconds first, use dialect="seconds" (--dialect seconds)'
_LOOKS_LIKE_FIELD = re.compile(r"[*?,/#()\dLWH-]|(sun|mon|tue|wed|thu|fri|sat)([a-z]{0,3}day)?", re.IGNORECASE)
_QUOTES = "\"'`"


def located(error: CronError, text: str, fields: Sequence[Field]) -> CronError:
    """The error, pointing into the whole text. A stray character is blamed before anything else."""
    for position, character in enumerate(text):
        if character in _QUOTES or not (character.isspace() or " " < character <= "~"):
            error = _stray(character, position)
            break
    else:
        words = list(re.finditer(r"\S+", text))
        homes = dict(zip([field.name for field in reversed(fields)], reversed(words), strict=False))
        if home := words[0] if error.field == "zone" else homes.get(error.field or ""):
            token = error.token or ""
            found = home[0].startswith(token, error.position)
            error.position = home.start() + (error.position if found else max(0, home[0].rfind(token)))
    error.text = text.rstrip()
    return error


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


def wrong_shape(words: Sequence[str], wanted: int, macros: Collection[str]) -> CronError:
    """The error for text that does not have the dialect's number of fields."""
    problem, remedy = _diagnose(words, wanted, macros)
    return CronError(problem, remedy=remedy)


def _diagnose(words: Sequence[str], wanted: int, macros: Collection[str]) -> tuple[str, str]:
    order = _ORDER if wanted == 5 else _ORDER.replace("five fields:", "six fields: second,")
    if not words:
        return "the expression is empty", f"{order}, such as '{'0 ' * (wanted - 4)}9 * * *'"
    text, count = " ".join(words), f"expected {wanted} fields, found {len(words)}"
    if text.startswith("@"):
        return _macro(words, macros)
    if text.lower().startswith("rate("):
        return "this looks like an AWS rate expression", "write a step, such as '*/5 * * * *' for 5 minutes"
    if text.lower().startswith("cron(") or (wanted == 5 and len(words) == 6 and "?" in (words[2], words[4])):
        remedy = "drop cron(...) and the year, and name the weekdays, as AWS counts Sunday as 1"
        return f"{count}: this looks like an AWS expression", f"{remedy}; {_SECONDS}"
    if _LOOKS_LIKE_FIELD.sub("", "".join(words[wanted:])):
        remedy = f"leave out the command: {quote(' '.join(words[:wanted]))}"
        return f"{count}: this looks like a crontab line with its command", remedy
    if len(joined := re.sub(r" ?([,/-]) ?", r"\1", text).split()) == wanted:
        remedy = f"write {quote(' '.join(joined))}" + (f"; {_SECONDS}" if len(words) == 6 else "")
        return f"{count}: a space inside a list, range or step splits its field", remedy
    if len(spaced := re.sub(r"(?<=[*\d])\*", " *", text).split()) == wanted:
        return f"{count}: spaces are missing between fields", f"write {quote(' '.join(spaced))}"
    if len(words) < wanted:
        return count, order
    if len(words) == 7 or (len(words) == 6 and "?" in (words[3], words[5])):
        remedy = "drop the seconds and any year, and name the weekdays, as Quartz counts Sunday as 1"
        return f"{count}: this looks like a Quartz expression", f"{remedy}; {_SECONDS}"
    return count, f"{order}; {_SECONDS}" if len(words) == 6 else order


def _macro(words: Sequence[str], macros: Collection[str]) -> tuple[str, str]:
    name = words[0].lower()
    if name in macros:
        return "this looks like a crontab line with its command", f"leave out the command: {name!r}"
    if name == "@reboot":
        return "@reboot is not a time", "run the job from a service manager such as systemd, or write a time"
    if name == "@every":
        forms = {"m": (60, "*/{} * * * *"), "h": (24, "0 */{} * * *")}
        found = re.fullmatch(r"([1-9]\d?)([mh])", "".join(words[1:]))
        even = found and forms[found[2]][0] % int(found[1]) == 0
        example = forms[found[2]][1].format(found[1]) if found and even else "*/5 * * * *"
        return "@every is an interval, not a cron expression", f"write a step such as {example!r}"
    remedy = did_you_mean(name, list(macros)) or f"the macros are {', '.join(macros)}"
    return f"unknown macro {quote(words[0])}", remedy
