"""Read the tasks of Ansible's `cron` module, and validate them as cron would."""

import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import tzinfo
from pathlib import Path

from cronfp.audit.formats.cronie import validate_crontab
from cronfp.audit.formats.found import Found, Unread
from cronfp.audit.formats.templates import has_tags, without_templates
from cronfp.core.dags.definition import DagDefinition, with_details
from cronfp.core.document import Node, Table
from cronfp.core.errors import CronError, printable

_MODULE_NAMES = ("cron", "ansible.builtin.cron", "ansible.legacy.cron")
_FIELDS = (("minute",), ("hour",), ("day", "dom"), ("month",), ("weekday", "dow"))
"""The names of each field's option."""
_TRUE = ("true", "yes", "on", "1")

may_have_cron_tasks = re.compile(r"(?m)^[ -]+(?:ansible\.\w+\.)?cron:").search


def cron_tasks(node: Node, path: Path, tz: tzinfo) -> Iterator[Found]:
    """Yield the job of each `cron` task, at any depth of a playbook."""
    if isinstance(node, list):
        for item in node:
            yield from cron_tasks(item, path, tz)
    elif isinstance(node, Table):
        for key, value in node.items():
            if key in _MODULE_NAMES:
                options = _options(value) | _options(node.get("args"))
                yield from _job(options, path, node.lines[key], tz)
            else:
                yield from cron_tasks(value, path, tz)


def _options(node: Node) -> dict[str, str]:
    """Return a task's options, from a map or from text such as `minute=5 job="a b"`."""
    if isinstance(node, Table):
        return {key: value for key, value in node.items() if isinstance(value, str)}
    with suppress(ValueError):  # a quote is not closed
        if isinstance(node, str):
            pairs = (word.partition("=") for word in shlex.split(without_templates(node)))
            return {key: value for key, equals, value in pairs if equals}
    return {}


def _job(options: Mapping[str, str], path: Path, line: int, tz: tzinfo) -> Iterator[Found]:
    is_a_variable = options.get("env", "").lower() in _TRUE
    if not options.keys() & {"job", "value"} or options.get("state") == "absent" or is_a_variable:
        return
    fields = [next((options[name] for name in names if name in options), "*") for names in _FIELDS]
    times = f"@{options['special_time']}" if "special_time" in options else " ".join(fields)
    if has_tags(times):
        yield Unread(path, line)
        return
    if "special_time" in options and set(fields) != {"*"}:
        problem = "Ansible refuses special_time together with a time or a day"
        yield CronError(problem, path=path, line=line, remedy="keep one of them")
        return
    for found in validate_crontab(f"{times} job\n", path, tz, system=False):
        if isinstance(found, DagDefinition):
            name = printable(options.get("name") or f"{line}: cron")
            is_disabled = options.get("disabled", "").lower() in _TRUE
            yield with_details(
                replace(found, name=name, suspended=is_disabled), line=line, command=None
            )
        elif isinstance(found, Unread):
            yield found._replace(line=line)
        else:
            found.line = line
            yield found
