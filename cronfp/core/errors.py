"""The one error type, and the pieces that its messages are made of."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

_SHOWN = 72


class OtherReading(NamedTuple):
    """What an expression that one dialect refused would mean in some others."""

    dialects: tuple[str, ...]
    meaning: str


class CronError(ValueError):
    """The one error that cronfp raises. It says what is wrong, where, and what to do about it.

    `field`, `token` and `remedy` hold the parts of the message. For an expression, `text` is the
    whole expression and `position` is the index of the token. For a file, see `path` and `line`.

    A `remedy` is written for a programmer. If it names a function or an argument, `cli_remedy`
    gives the same advice to someone at a command line.

    >>> from cronfp import cron_parse
    >>> try:
    ...     cron_parse("0 24 * * *")
    ... except CronError as error:
    ...     print(error)
    hour: 24 is out of range 0-23 in '0 24 * * *' (midnight is 0)
        0 24 * * *
          ^^
    """

    def __init__(
        self,
        problem: str,
        *,
        remedy: str | None = None,
        cli_remedy: str | None = None,
        field: str | None = None,
        token: str | None = None,
        position: int = 0,
        line: int | None = None,
        path: object = None,
    ) -> None:
        super().__init__(problem)
        self.problem = problem
        self.remedy = remedy
        self.cli_remedy = cli_remedy
        self.other_readings: Sequence[OtherReading] = ()
        self.field = field
        self.token = token
        self.position = position
        self.text: str | None = None
        self.line = line
        self.path = path

    @property
    def summary(self) -> str:
        """Return the message on one line, after its file and line and without the pointer."""
        place = self._place()
        return printable(f"{place}: {self.message}" if place else self.message)

    @property
    def message(self) -> str:
        """Return what is wrong and what to do about it, on one line."""
        lead = f"{self.field}: " if self.field else ""
        source = f" in {quote(self.text)}" if self.text else ""
        remedy = f" ({self.remedy})" if self.remedy else ""
        return printable(f"{lead}{self.problem}{source}{remedy}")

    def _add_other_readings(self, readings: Sequence[OtherReading]) -> None:
        """Add to the remedy what other dialects would make of the text."""
        self.other_readings = readings
        self.cli_remedy = self.cli_remedy or self.remedy or ""
        self.remedy = _with_readings(self.remedy, readings, "dialect=", mark='"')

    def _for_command_line(self, dialect_option: str = "--dialect") -> "CronError":
        """Return a copy whose remedy names options in place of functions and arguments."""
        error = CronError(self.problem)
        vars(error).update(vars(self))  # once Dask is imported, `copy` would share the attributes
        remedy = self.remedy if self.cli_remedy is None else self.cli_remedy
        error.remedy = _with_readings(remedy, self.other_readings, f"{dialect_option} ", mark="")
        return error

    def _place(self) -> str:
        if self.path and self.line:
            return f"{self.path}:{self.line}"
        if self.line:
            return f"line {self.line}"
        return str(self.path or "")

    def __str__(self) -> str:
        if not (self.text and self.token):
            return self.summary
        left = max(0, self.position - _SHOWN // 2)
        shown = "".join(c if c.isprintable() else " " for c in self.text[left : left + _SHOWN])
        pointer = " " * (self.position - left) + "^" * len(self.token)
        return f"{self.summary}\n    {shown}\n    {pointer[:_SHOWN]}"


def _with_readings(
    remedy: str | None, readings: Sequence[OtherReading], option: str, mark: str
) -> str | None:
    """Join a remedy and some other readings. `mark` is the quote to put round a dialect's name."""
    parts = [remedy] if remedy else []
    for dialects, meaning in readings:
        *others, last = (f"{mark}{name}{mark}" for name in dialects)
        names = f"{', '.join(others)} or {last}" if others else last
        parts.append(f"{option}{names} reads it as: {meaning}")
    return "; ".join(parts) or None


def quote(value: object) -> str:
    """Quote a user's value, and shorten it to fit in a message."""
    shown = repr(value)
    return shown if len(shown) <= _SHOWN else f"{shown[: _SHOWN - 4]}...{shown[-1]}"


def printable(text: str) -> str:
    r"""Escape the control characters in a text, so that it is one harmless line on a terminal.

    >>> print(printable("a\nb"))
    a\nb
    """
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def did_you_mean(
    word: str, choices: Iterable[str] | Mapping[str, str], cutoff: float = 0.6
) -> str | None:
    """Return a remedy that suggests the closest choice to a misspelt word, if one is close.

    A mapping gives the full form of each choice.

    >>> did_you_mean("shedule", ["schedule", "steps"])
    "did you mean 'schedule'?"
    """
    from difflib import get_close_matches  # only mistakes pay for this import

    meanings = choices if isinstance(choices, Mapping) else {choice: choice for choice in choices}
    by_lower_case = {choice.lower(): meaning for choice, meaning in meanings.items()}
    found = get_close_matches(word[:_SHOWN].lower(), by_lower_case, n=1, cutoff=cutoff)
    return f"did you mean {by_lower_case[found[0]]!r}?" if found else None


def missing_extra(what: str, extra: str) -> CronError:
    """Return the error for a feature whose optional library is not installed."""
    wanted = f'".[{extra}]"'
    remedy = f"in cronfp's folder, run pip install {wanted}, or for a tool uv tool install {wanted}"
    return CronError(f"{what} needs the {extra} extra", remedy=remedy)


class Unsupported(CronError):
    """Something that Dagu may well accept, and that cronfp does not do."""
