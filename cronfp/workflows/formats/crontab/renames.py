"""Recognise a crontab job after its line is edited, which changes its default name."""

import re
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from typing import NamedTuple

from cronfp.core.dags.definition import DagDefinition

_REACH = 100
"""How far apart two changed jobs may be and still match. It keeps a huge rewrite fast."""

_WRAPPERS = ("chronic", "env", "flock", "ionice", "nice", "nohup", "sudo", "time", "timeout")
_GENERAL_PROGRAM = re.compile(
    r"(python|php|node|ruby|perl|java|(ba|z|da)?sh)[\d.]*|bundle|cat|cp|curl|docker|docker-compose"
    r"|echo|find|kubectl|make|manage\.py|mv|mysql|npm|printf|psql|rake|rm|rsync|run-parts|ssh"
    r"|systemctl|test|touch|uv|wget"
)
"""Programs that say nothing about what a job is, without their arguments."""


def fingerprint(command: str) -> tuple[str, ...]:
    """Return hashes of what a command runs and of each word, too short to leak a secret."""
    return (
        _short_hash(_what_it_runs(command), 6),
        *(_short_hash(word, 2) for word in command.split()),
    )


def _short_hash(text: str, length: int) -> str:
    return sha256(text.encode(errors="surrogateescape")).hexdigest()[:length]


def _what_it_runs(command: str) -> str:
    """Return the part of a command that stays the same when its options are edited.

    >>> _what_it_runs("cd /app && nice bin/prune --days 30"), _what_it_runs("python -u a.py > log")
    ('prune', 'python a.py')
    """
    first_command = re.split(r"\d?[<>|;]", re.sub(r"^\s*cd\s+\S+\s*(&&|;)", "", command))[0]
    words = [word for word in first_command.split() if not re.match(r"[-\d]|\w+=", word)]
    names = [word.rpartition("/")[2] for word in words]
    for index, name in enumerate(names):
        if _GENERAL_PROGRAM.fullmatch(name):
            return " ".join([name, *words[index + 1 :]])
        if name not in _WRAPPERS:
            return name
    return command


class _Likeness(NamedTuple):
    """What two jobs that run the same thing have in common, with the strongest evidence first."""

    words: float
    schedule: bool
    line: bool


def successors(gone: Iterable[DagDefinition], new: Iterable[DagDefinition]) -> dict[str, str]:
    """Map the name of each new job that replaces an old one to the old job's name.

    >>> from cronfp.core.dags.file_details import FileDetails
    >>> def job(name, schedule, command):
    ...     marks = fingerprint(command)
    ...     return DagDefinition(name, schedule, details=FileDetails(fingerprint=marks))
    >>> old = job("old", "@daily", "prune --days 30")
    >>> new = [job("other", "@daily", "sync"), job("edited", "@daily", "prune --days 60")]
    >>> successors([old], new)
    {'edited': 'old'}
    """
    new_jobs = [dag for dag in new if dag.details.fingerprint]
    pairs = sorted(
        _alike(_in_order(gone), _in_order(new_jobs)), key=lambda pair: pair[0], reverse=True
    )
    found: dict[str, str] = {}
    taken = set()
    for _, old_name, new_name in pairs:
        if new_name not in found and old_name not in taken:
            found[new_name] = old_name
            taken.add(old_name)
    return found


def _in_order(jobs: Iterable[DagDefinition]) -> list[DagDefinition]:
    return sorted(jobs, key=lambda job: job.line or 0)


def _alike(
    gone: Sequence[DagDefinition], new: Sequence[DagDefinition]
) -> Iterator[tuple[_Likeness, str, str]]:
    for place, old in enumerate(gone):
        middle = place * len(new) // len(gone)
        for job in new[max(0, middle - _REACH) : middle + _REACH]:
            if _run_the_same(old, job):
                yield _likeness(old, job), old.name, job.name


def _run_the_same(old: DagDefinition, new: DagDefinition) -> bool:
    before = old.details.fingerprint
    after = new.details.fingerprint
    # 0.3.0 stored the first item in another form, so equal words count too.
    return before[:1] == after[:1] or before[1:] == after[1:]


def _likeness(old: DagDefinition, new: DagDefinition) -> _Likeness:
    old_words = set(old.details.fingerprint)
    new_words = set(new.details.fingerprint)
    return _Likeness(
        words=len(old_words & new_words) / len(old_words | new_words),
        schedule=old.schedule is not None and old.schedule == new.schedule,
        line=old.line is not None and old.line == new.line,
    )
