"""Small parsers of tokens, and the combinators that join them.

A parser is a function `(source, position)`. It returns a value with the position after it. It
returns None if the tokens there are not its kind, and raises `CronError` if they are, but wrong.

Wherever a parser goes, a string stands for some fixed words. `a|b` is either word, `a?` may be left
out, and `day(s)` may be plural. Fixed words have no value.

>>> number = token("number", int)
>>> @rule("every|each", number, "day(s)")
... def days(n):
...     return n
>>> days(Source("Each 3 days"), 0)
(3, 3)
"""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from cronfp.core.errors import CronError
from cronfp.core.phrases.tokens import Token, tokens_of

T = TypeVar("T")
U = TypeVar("U")

VOCABULARY: set[str] = set()
"""Every word that some parser knows. An error suggests spellings from these."""


class Source:
    """A text, its tokens, and how far into them any parser has read."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = [*tokens_of(text), Token("end", "", "", len(text.rstrip()))]
        self.furthest = 0
        self.results: dict[tuple[object, int], Any] = {}
        """What each `one_of` found at each position, so that no rule reads a token twice."""

    def accept(self, position: int) -> int:
        """Note that the token at a position was understood, and return the next position."""
        self.furthest = max(self.furthest, position + 1)
        return position + 1

    def blame(self, error: CronError, first: int, end: int) -> CronError:
        """Point an error at the tokens from `first` up to `end`, unless it points already."""
        if error.token is None:
            last = self.tokens[end - 1]
            error.position = self.tokens[first].position
            error.token = self.text[error.position : last.position + len(last.written)]
        return error


Parser = Callable[[Source, int], tuple[T, int] | None]
Item = str | Parser[Any]


def table(values: Mapping[str, T]) -> Parser[T]:
    """Make a parser for any word of a table. It returns what the table has for that word."""
    VOCABULARY.update(values)

    def parse(source: Source, position: int) -> tuple[T, int] | None:
        text = source.tokens[position].text
        return (values[text], source.accept(position)) if text in values else None

    return parse


def token(kind: str, convert: Callable[[str], T | None]) -> Parser[T]:
    """Make a parser for one kind of token. `convert` gets the token as it was written."""

    def parse(source: Source, position: int) -> tuple[T, int] | None:
        found = source.tokens[position]
        if found.kind != kind:
            return None
        value = _converted(convert, [found.written], source, position, position + 1)
        return None if value is None else (value, source.accept(position))

    return parse


def words(pattern: str) -> Parser[None]:
    """Make a parser for some fixed words, such as `"on? the? day(s)"`."""
    wanted = [(_spellings(word), word.endswith("?")) for word in pattern.split()]
    VOCABULARY.update(*(spellings for spellings, _ in wanted))

    def parse(source: Source, position: int) -> tuple[None, int] | None:
        for spellings, is_optional in wanted:
            if source.tokens[position].text in spellings:
                position = source.accept(position)
            elif not is_optional:
                return None
        return None, position

    return parse


def _spellings(word: str) -> set[str]:
    choices = word.removesuffix("?").split("|")
    return {choice.replace("(s)", ending) for choice in choices for ending in ("", "s")}


def rule(*items: Item) -> Callable[[Callable[..., T | None]], Parser[T]]:
    """Make a parser for some items in a row, from a function that takes their values.

    The function may return None, to say that this is not its kind after all.
    """
    steps = [(_parser_of(item), not isinstance(item, str | _NotNext)) for item in items]

    def decorate(function: Callable[..., T | None]) -> Parser[T]:
        def parse(source: Source, start: int) -> tuple[T, int] | None:
            values = []
            position = start
            for parser, has_value in steps:
                found = parser(source, position)
                if found is None:
                    return None
                value, position = found
                if has_value:
                    values.append(value)
            result = _converted(function, values, source, start, position)
            return None if result is None else (result, position)

        return parse

    return decorate


def _parser_of(item: Item) -> Parser[Any]:
    return words(item) if isinstance(item, str) else item


def _converted(
    function: Callable[..., T], values: list[Any], source: Source, first: int, end: int
) -> T:
    try:
        return function(*values)
    except CronError as error:
        raise source.blame(error, first, end) from None


def after(lead: Item, parser: Parser[T], ending: str = "") -> Parser[T]:
    """Make a parser for a value that has fixed words before it, or round it."""
    return rule(lead, parser, ending)(lambda *values: values[-1])


def meaning(pattern: str, value: T) -> Parser[T]:
    """Make a parser for some fixed words that stand for a value."""
    return rule(pattern)(lambda: value)


def refusal(*items: Item, problem: str, remedy: str) -> Parser[Any]:
    """Make a parser that raises a `CronError` when it meets some items."""

    def refuse(*_: object) -> None:
        raise CronError(problem, remedy=remedy)

    return rule(*items)(refuse)


def one_of(*parsers: Parser[T]) -> Parser[T]:
    """Make a parser that uses whichever of some parsers reads furthest. The first wins a tie.

    A parser's error is raised unless another reads beyond it: the 25 of "25 December" is no hour.
    """

    def parse(source: Source, position: int) -> tuple[T, int] | None:
        key = parse, position
        if key not in source.results:
            source.results[key] = longest(source, position)
        result: tuple[T, int] | None = source.results[key]
        return result

    def longest(source: Source, position: int) -> tuple[T, int] | None:
        best = None
        errors = []
        for parser in parsers:
            try:
                found = parser(source, position)
            except CronError as error:
                errors.append(error)
                continue
            if found and (best is None or found[1] > best[1]):
                best = found
        if errors:
            furthest = max(errors, key=_end_of)
            if best is None or _end_of(furthest) > source.tokens[best[1] - 1].position:
                raise furthest
        return best

    return parse


def _end_of(error: CronError) -> int:
    return error.position + len(error.token or "")


def optional(parser: Parser[T], default: U) -> Parser[T | U]:
    """Make a parser that returns `default` where another finds nothing."""
    return lambda source, position: parser(source, position) or (default, position)


def list_of(parser: Parser[T], separator: Item) -> Parser[list[T]]:
    """Make a parser for one or more values, with a separator between them."""
    between = _parser_of(separator)

    def parse(source: Source, position: int) -> tuple[list[T], int] | None:
        values = []
        found = parser(source, position)
        while found:
            value, position = found
            values.append(value)
            gap = between(source, position)
            found = gap and parser(source, gap[1])
        return (values, position) if values else None

    return parse


class _NotNext:
    def __init__(self, parser: Parser[Any]) -> None:
        self._parser = parser

    def __call__(self, source: Source, position: int) -> tuple[None, int] | None:
        furthest = source.furthest
        found = self._parser(source, position)
        source.furthest = furthest
        return None if found else (None, position)


def not_next(*items: Item) -> Parser[None]:
    """Make a parser that reads nothing, and fails if any of some items comes next."""
    return _NotNext(one_of(*map(_parser_of, items)))
