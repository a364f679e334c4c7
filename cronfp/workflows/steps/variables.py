"""Hold the values that a step sees, and expand references to them.

A value is substituted once, and never scanned for references again.
"""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from cronfp.core.errors import CronError, printable, quote
from cronfp.workflows.steps.operators import apply_operator
from cronfp.workflows.steps.references import CONTEXT_GROUPS, Reference, references
from cronfp.workflows.steps.workflow import Pairs

_LONGEST_EXPANSION = 1024 * 1024
JSON_PATH = re.compile(r"(?:\.[A-Za-z_]\w*|\.?\[\d{1,9}\])+", re.ASCII)
_GO_ESCAPES = dict(zip('"\\\a\b\f\n\r\t\v', '"\\abfnrtv', strict=True))


@dataclass(frozen=True)
class Scope:
    """The values that references can name.

    `env` is what a process gets. The DAG set the variables named in `own`, and the rest came from
    the host. `bindings` are the dotted names, such as `params.X`. `arguments` are `$1`, `$2` and so
    on. `unexpanded` has the original text of each value that the DAG's author wrote and that still
    holds a `$`.
    """

    env: Mapping[str, str]
    own: frozenset[str] = frozenset()
    bindings: Mapping[str, str] = field(default_factory=dict)
    arguments: tuple[str, ...] = ()
    unexpanded: Mapping[str, "UnexpandedText"] = field(default_factory=dict)

    def plus(self, variables: Mapping[str, str], **bindings: str) -> "Scope":
        """Return this scope with more variables and bindings, which take precedence."""
        return Scope(
            {**self.env, **variables},
            self.own.union(variables),
            {**self.bindings, **bindings},
            self.arguments,
            {
                name: each
                for name, each in self.unexpanded.items()
                if name not in variables and name not in bindings
            },
        )

    def as_written(self, name: str, value: str, written: "UnexpandedText") -> "Scope":
        """Return this scope with a value's original text, if the value still holds a `$`."""
        if "$" not in value:
            return self
        return replace(self, unexpanded={**self.unexpanded, name: written})

    def over(self, host: Mapping[str, str]) -> "Scope":
        """Return this scope with the host's variables added, at the lowest precedence."""
        return replace(self, env={**host, **self.env})

    def binding(self, reference: Reference) -> str | None:
        """Return the value of a dotted name such as `${params.X}`."""
        name = reference.name + reference.rest
        if reference.name == "env":
            return self.env.get(name.removeprefix("env."))
        return self.bindings.get(full_name(name))

    def variable(self, name: str) -> str | None:
        """Return the value of `$NAME` or `$1`."""
        if name.isdigit():
            if 0 < int(name[:9]) <= len(self.arguments):
                return self.arguments[int(name) - 1] or None
            return None
        return self.env.get(name)


class UnexpandedText(NamedTuple):
    """A value as the DAG's author wrote it, and the scope in which it was written."""

    text: str
    scope: Scope


def name_of(reference: Reference) -> str:
    """Return the name of the variable, argument or binding that a reference refers to."""
    if reference.is_binding:
        return (reference.name + reference.rest).removeprefix("env.")
    return reference.name


def full_name(binding: str) -> str:
    """Expand a short context name, such as `run.id`, to its full name."""
    if binding == "run.started_at":
        return "context.attempt.started_at"
    return f"context.{binding}" if binding.partition(".")[0] in CONTEXT_GROUPS else binding


class ResolvedReference(NamedTuple):
    """A reference and its value. Dagu substitutes it `anywhere`, or only where a shell would."""

    reference: Reference
    value: str
    anywhere: bool
    is_quoted: bool  # Dagu escapes the value as in a quoted string
    is_whole: bool = False  # it is neither a JSON field nor an operator's result


def _find(reference: Reference, scope: Scope, operators: bool) -> ResolvedReference | None:
    name = reference.name
    rest = reference.rest
    if reference.is_binding and (value := scope.binding(reference)) is not None:
        return ResolvedReference(reference, value, anywhere=True, is_quoted=False, is_whole=True)
    is_own = name in scope.own or name.isdigit()
    if is_own and (value := _json_field(scope.env.get(name, ""), rest)) is not None:
        if reference.is_braced:
            whole = reference
        else:
            whole = reference._replace(end=reference.end + len(rest))
        return ResolvedReference(whole, value, anywhere=True, is_quoted=reference.in_double_quotes)
    if (value := scope.variable(name)) is None:
        return None
    if not (reference.is_braced and rest):
        is_quoted = is_own and reference.in_double_quotes
        return ResolvedReference(
            reference, value, anywhere=is_quoted, is_quoted=is_quoted, is_whole=True
        )
    if operators and not reference.in_single_quotes:
        result = apply_operator(name, reference.operator, {**scope.env, name: value})
        return (
            None
            if result is None
            else ResolvedReference(reference, result, anywhere=False, is_quoted=False)
        )
    return None


class NoSuchField(CronError):
    """A reference names a field that some JSON lacks."""


def _json_field(text: str, path: str) -> str | None:
    """Return the value at a path such as `.files[0]` in some JSON, formatted as Dagu does."""
    if not (JSON_PATH.fullmatch(path) and text.lstrip().startswith(("{", "["))):
        return None
    try:
        value = json.loads(text)
        for key, index in re.findall(r"\.(\w+)|\[(\d+)\]", path):
            value = value[key or int(index)]
    except (ValueError, TypeError, RecursionError):
        return None
    except LookupError:
        raise NoSuchField(f"a variable holds JSON that has nothing at {path}") from None
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return value if isinstance(value, str) else compact_json(value)


def compact_json(value: object) -> str:
    """Serialize JSON as Dagu does."""
    text = json.dumps(value, separators=(",", ":"), sort_keys=True, ensure_ascii=False)
    return re.sub("[<>&]", lambda found: f"\\u{ord(found[0]):04x}", text)


def escaped(value: str) -> str:
    r"""Escape a value for double quotes in Go, which also suits JSON and Python.

    >>> print(escaped('say "hi"\n'))
    say \"hi\"\n
    """
    return "".join(f"\\{_GO_ESCAPES[c]}" if c in _GO_ESCAPES else printable(c) for c in value)


def fill_in(
    text: str,
    scope: Scope,
    write: Callable[[ResolvedReference], str | None],
    is_plain: bool = False,
) -> str:
    r"""Replace each reference in a text by what `write` returns. None leaves it unchanged.

    Operators and `\$` are only processed if the text `is_plain`. Otherwise they are left to the
    program that reads it.
    """
    pieces = []
    done = 0
    room = _LONGEST_EXPANSION
    for reference in references(text):
        if reference.start < done:
            continue
        if reference.is_escaped:
            if is_plain or reference.is_binding:
                pieces.append(text[done : reference.start - 1])
                done = reference.start
        elif (found := _find(reference, scope, is_plain)) and (written := write(found)) is not None:
            if (room := room - len(written)) < 0:
                raise CronError(f"{quote(text)} expands to more than the limit of 1 MB")
            pieces += [text[done : reference.start], written]
            done = found.reference.end
    return "".join([*pieces, text[done:]])


def expand(text: str, scope: Scope) -> str:
    r"""Expand the references in a variable's value, a path or the like.

    Unknown references, and those in single quotes, stay as they are written.

    >>> expand(r"$A/${A:+set}/$B/'$A'/\$A", Scope({"A": "1"}))
    "1/set/$B/'$A'/$A"
    """

    def write(found: ResolvedReference) -> str | None:
        if found.reference.in_single_quotes and not found.anywhere:
            return None
        value = fully_expanded(found, scope)
        return escaped(value) if found.is_quoted else value

    return fill_in(text, scope, write, is_plain=True)


def fully_expanded(found: ResolvedReference, scope: Scope) -> str:
    """Return a value with any references expanded that the DAG's author left in it.

    In Dagu the shell does that. Only the author's own text is scanned again, never a substituted
    value.

    >>> scope = Scope({"HOME": "/home/me"}, bindings={"params.DIR": "$HOME/in"})
    >>> written = UnexpandedText("$HOME/in", Scope({}))
    >>> expand("${params.DIR}", scope.as_written("params.DIR", "$HOME/in", written))
    '/home/me/in'
    """
    written = scope.unexpanded.get(name_of(found.reference))
    if written is None or not found.is_whole:
        return found.value
    text, earlier = written
    with_defaults = {each.name: "" for each in references(text) if each.operator.startswith(":-")}
    both = Scope(
        {**with_defaults, **scope.env, **earlier.env},
        scope.own | earlier.own,
        {**scope.bindings, **earlier.bindings},
        unexpanded=earlier.unexpanded,
    )
    return expand(text, both)


def with_env(pairs: Pairs, scope: Scope, host: Mapping[str, str] | None = None) -> Scope:
    """Add the variables of an `env` to a scope. Each may use those above it, and the host's."""
    for name, text in pairs:
        earlier = scope.over(host) if host else scope
        value = expand(text, earlier)
        scope = scope.plus({name: value}).as_written(name, value, UnexpandedText(text, earlier))
    return scope
