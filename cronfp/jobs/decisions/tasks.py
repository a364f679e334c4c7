"""Tasks: the functions that jobs call, and the arguments that they are given."""

import inspect
import json
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from cronfp.core.errors import CronError, quote

LARGEST_KWARGS = 256 * 1024
"""The limit on a job's arguments, in bytes of JSON."""

_JSON_REMEDY = "pass only text, numbers, lists and dicts with text keys, such as an object's ID"


class Task(NamedTuple):
    """A registered function, and its default policies as JSON."""

    name: str
    function: Callable[..., object]
    policies: str


def task_key(name: str, is_declared: bool) -> str:
    """Return the key by which a worker knows that a job is for it.

    A declared job has its own kind of key, so that only the workers that declare it claim it.
    """
    return f"declared:{name}" if is_declared else f"task:{name}"


def check_function(function: object) -> None:
    """Raise a `CronError` for something that calling would not run."""
    if not callable(function):
        remedy = "decorate a function, and give any other argument by its name"
        raise CronError(f"{quote(function)} is not a function", remedy=remedy)
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise CronError("calling a generator function runs nothing", remedy="remove its yield")


def kwargs_text(task: Task, kwargs: Mapping[str, Any]) -> str:
    """Check some arguments against a task's function, and return them as JSON.

    Raises:
        CronError: They are not JSON, are too large, or don't fit the function.

    >>> kwargs_text(Task("remind", lambda user: None, "{}"), {"user": 42})
    '{"user": 42}'
    """
    if not isinstance(kwargs, Mapping):
        raise CronError(f"a {type(kwargs).__name__} is not a mapping", field="kwargs")
    try:
        text = json.dumps(dict(kwargs), allow_nan=False)
        _check_keys(kwargs)
    except (TypeError, ValueError, RecursionError) as error:
        raise CronError(f"not JSON: {error}", field="kwargs", remedy=_JSON_REMEDY) from None
    if len(text) > LARGEST_KWARGS:
        problem = f"they have {len(text):,} bytes, and the limit is {LARGEST_KWARGS:,}"
        raise CronError(problem, field="kwargs", remedy="store the data, and pass its ID")
    try:
        inspect.signature(task.function).bind(**kwargs)
    except TypeError as error:
        raise CronError(f"they don't fit {task.name}: {error}", field="kwargs") from None
    return text


def _check_keys(value: object) -> None:
    """Refuse a key that JSON would silently turn into text."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            if not isinstance(key, str):
                raise TypeError(f"the key {quote(key)} is not text")
            _check_keys(item)
    elif isinstance(value, list | tuple):
        for item in value:
            _check_keys(item)
