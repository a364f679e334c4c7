"""The command that `--exec` runs in place of a DAG's steps."""

import re
import shlex

from cronfp.core.errors import CronError, quote

_PLACEHOLDER = re.compile(r"\{(path|name|time|run_id)\}")


def split_template(template: str, option: str = "--exec") -> tuple[str, ...]:
    """The arguments of an `--exec` template. It is split once, before any value is filled in."""
    try:
        words = tuple(shlex.split(template))
    except ValueError as error:
        raise CronError(f"cannot split {quote(template)} into arguments: {error}") from None
    unknown = re.findall(r"(?<!\$)\{\w+\}", _PLACEHOLDER.sub("", template))
    if unknown or not words:
        problem = f"unknown placeholder {unknown[0]}" if unknown else "the command is empty"
        raise CronError(
            problem, field=option, remedy="write a command with {path}, {name}, {time} or {run_id}"
        )
    return words


def fill_template(words: tuple[str, ...], **values: str) -> tuple[str, ...]:
    """The arguments with their placeholders filled in, in one pass, so that a value is never read
    again.

    >>> fill_template(split_template("dagu start {path}"), path="/dags/a b.yaml")
    ('dagu', 'start', '/dags/a b.yaml')
    """
    return tuple(_PLACEHOLDER.sub(lambda found: values[found[1]], word) for word in words)


def read_fallback(template: str | None) -> tuple[str, ...] | None:
    """The arguments of a `--fallback` template: none if it is empty, and None for the default."""
    if template is None:
        return None
    return split_template(template, "--fallback") if template.strip() else ()
