"""Parse and fill in the command templates of `--exec` and `--fallback`."""

import re
import shlex

from cronfp.core.errors import CronError, quote

_PLACEHOLDER = re.compile(r"\{(path|name|time|run_id)\}")


def split_template(template: str, option: str = "--exec") -> tuple[str, ...]:
    """Split a template into arguments. That happens once, before any value is filled in."""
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
    """Fill in the placeholders, in one pass, so that no value is taken for a placeholder.

    >>> fill_template(split_template("dagu start {path}"), path="/dags/a b.yaml")
    ('dagu', 'start', '/dags/a b.yaml')
    """
    return tuple(_PLACEHOLDER.sub(lambda found: values[found[1]], word) for word in words)


def read_fallback(template: str | None) -> tuple[str, ...] | None:
    """Split a `--fallback` template. An empty one gives no words, and None stays None."""
    if template is None:
        return None
    return split_template(template, "--fallback") if template.strip() else ()
