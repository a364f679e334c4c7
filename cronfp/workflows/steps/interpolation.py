"""Interpolate values into commands so that they stay text. Dagu interpolates them as code."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from operator import itemgetter
from pathlib import PurePosixPath
from typing import Literal

from cronfp.core.errors import CronError
from cronfp.workflows.steps.variables import (
    ResolvedReference,
    Scope,
    escaped,
    fill_in,
    fully_expanded,
)

_INERT = re.compile(r"[\w./:=@%+,~-]*").fullmatch
_MEANINGFUL = re.compile(r"[^\w ./:=@%+,~\-\xa1-\u2027\u2030-\ud7ff\ue000-\U0010ffff]")
_READS_ESCAPES = re.compile(r"(python|pypy|node)[\d.]*").fullmatch
_TOKENS = re.compile(
    r"""\\.|\$\(|[()'"`\n]|(?<![^\s;])\#
    |(?<!<)<<(?!<)-?[ \t]*(?P<quote>['"\\]?)(?P<word>[A-Za-z_][\w.-]*)(?:(?<=\w)(?P=quote))?""",
    re.VERBOSE | re.DOTALL,
)
_CODE = ("", "(", "`")
_OPENERS = {'"': ("$(", "`")} | dict.fromkeys(_CODE, ("$(", "(", "'", '"', "`", "#"))
# A comment counts as a plain string: an escape does no harm there.
_STRING = r"""(?P<quote>{})(?:\\.|(?!(?P=quote)).)*+(?P=quote)?"""
_PYTHON_TOKENS = re.compile(
    r"#[^\n]*|(?P<raw>\b(?i:[rb]f?|fr|rb|br))?" + _STRING.format("'''|\"\"\"|['\"]"), re.DOTALL
)
_JAVASCRIPT_TOKENS = re.compile(
    r"//[^\n]*|(?P<raw>String\.raw)?" + _STRING.format("['\"`]"), re.DOTALL
)

StringKind = Literal["plain", "raw"]


def _contexts(text: str) -> Iterator[tuple[int, str]]:
    """Yield each position in shell text where the quoting changes, and the new quoting.

    That is a quote, `(`, `#` for a comment, `<<` for a here-document, or `<<WORD` for a
    here-document in which nothing expands.
    """
    stack = [""]
    at = 0
    waiting: list[re.Match[str]] = []  # the here-documents that start on the next line
    while found := _TOKENS.search(text, at):
        token = found[0]
        inside = stack[-1]
        at = found.end()
        if (inside, token) in (
            ("'", "'"),
            ("'", "\\'"),
            ('"', '"'),
            ("`", "`"),
            ("(", ")"),
            ("#", "\n"),
        ):
            stack.pop()
        elif token in _OPENERS.get(inside, ()):
            stack.append(token[-1])
        elif inside in _CODE and found["word"]:
            waiting.append(found)
        elif found["word"]:
            at = found.start() + 2  # its quotes belong to the text round it
        while token == "\n" and stack[-1] in _CODE and waiting:
            opening = waiting.pop(0)
            yield at, "<<" + opening["word"] * bool(opening["quote"])
            indent = "\t*" if opening[0].startswith("<<-") else ""
            closing = re.compile(f"^{indent}{re.escape(opening['word'])}$", re.MULTILINE).search(
                text, at
            )
            at = closing.end() if closing else len(text)
        yield at, stack[-1]


def quoting_in(text: str) -> Callable[[int], str]:
    """Return a function that gives the quoting at any position in some shell text."""
    changes = [(0, "")]
    if "$" in text:
        changes += _contexts(text)
    return lambda place: changes[bisect_right(changes, place, key=itemgetter(0)) - 1][1]


def is_code(quoting: str) -> bool:
    """Return whether a shell interprets operators and quotes under this quoting."""
    return quoting in _CODE


def is_expanded(quoting: str) -> bool:
    """Return whether a shell expands references under this quoting."""
    return is_code(quoting) or quoting in ('"', "<<")


def for_shell(text: str, scope: Scope) -> tuple[str, dict[str, str]]:
    """Fill Dagu's references into shell text. Return the text and the variables that it needs.

    A value that a shell could take for code is passed in a variable. `$X` is left to the shell,
    except where only Dagu would expand it.

    >>> scope = Scope({}, bindings={"params.A": "a.txt", "params.B": "$(reboot)"})
    >>> for_shell("echo ${params.A} ${params.B}", scope)
    ('echo a.txt ${CRONFP_VALUE_0}', {'CRONFP_VALUE_0': '$(reboot)'})
    """
    quoting_at = quoting_in(text)
    carried: dict[str, str] = {}

    def write(found: ResolvedReference) -> str | None:
        reference = found.reference
        inside = quoting_at(reference.start)
        is_literal = inside == "'" or inside.startswith("<<")
        is_home = (
            reference.name in scope.own
            and found.value.partition("/")[0] == "~"
            and _INERT(found.value)
        )
        if is_home and not reference.in_single_quotes:
            return found.value  # a shell would not expand the ~ in a variable
        value = fully_expanded(found, scope) if is_expanded(inside) else found.value
        is_argument_to_finish = reference.name.isdigit() and value != found.value
        if not (found.anywhere or is_argument_to_finish) or inside == "#":
            return None
        if found.is_quoted and is_literal:
            value = escaped(value)
        if word := inside[2:]:
            if word in map(str.strip, value.split("\n")):
                raise CronError(
                    f"a value for {text[reference.start : reference.end]} would end its "
                    "here-document"
                )
            return value
        if _INERT(value) and not re.search(
            r"\$\w*$", text[max(0, reference.start - 200) : reference.start]
        ):
            return value
        carried[name := f"CRONFP_VALUE_{len(carried)}"] = value
        return f"'\"${{{name}}}\"'" if inside == "'" else f"${{{name}}}"

    return fill_in(text, scope, write), carried


def reads_escapes(program: Sequence[str]) -> bool:
    """Return whether a program is Python or JavaScript, whose strings can escape any character."""
    return any(_READS_ESCAPES(PurePosixPath(word).name) for word in program[:2])


def is_meaningful(value: str) -> bool:
    """Return whether a value has a character that some language could take for code."""
    return _MEANINGFUL.search(value) is not None


def strings_in(text: str, program: Sequence[str]) -> Callable[[int], StringKind | None]:
    """Return a function that gives the kind of string at a position in Python or JavaScript."""
    is_javascript = any(PurePosixPath(word).name.startswith("node") for word in program[:2])
    tokens = list((_JAVASCRIPT_TOKENS if is_javascript else _PYTHON_TOKENS).finditer(text))

    def kind_at(place: int) -> StringKind | None:
        index = bisect_right(tokens, place, key=re.Match.start) - 1
        if index < 0 or place >= tokens[index].end():
            return None
        return "raw" if tokens[index]["raw"] else "plain"

    return kind_at


def for_program(text: str, scope: Scope, program: Sequence[str], with_variables: bool) -> str:
    r"""Fill references into a script in a language other than shell.

    For Python and JavaScript, each character that could end a string is escaped. In any other
    language, and in a raw string, such a value is refused.

    >>> scope = Scope({}, bindings={"params.A": "it's"})
    >>> print(for_program("print('${params.A}')", scope, ["python3"], False))
    print('it\u0027s')
    """
    kind_at = strings_in(text, program)

    def write(found: ResolvedReference) -> str | None:
        reference = found.reference
        is_wanted = reference.name.isdigit() or (with_variables and reference.name in scope.own)
        if not (found.anywhere or (is_wanted and not reference.in_single_quotes)):
            return None
        can_escape = reads_escapes(program) and kind_at(reference.start) != "raw"
        if is_meaningful(found.value) and not can_escape:
            problem = (
                f"the value of {text[reference.start : reference.end]} could be taken for code by "
                f"{program[0]}"
            )
            raise CronError(problem, remedy="have the script read it from an environment variable")
        return _MEANINGFUL.sub(lambda character: f"\\u{ord(character[0]):04x}", found.value)

    return fill_in(text, scope, write)
