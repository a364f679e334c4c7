"""Recognise a crontab job after its line is edited, which changes its default name."""

from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from typing import NamedTuple

from cronfp.core.dags.definition import DagDefinition

_REACH = 100
"""How far apart two changed jobs may be and still match. It keeps a huge rewrite fast."""


def fingerprint(program: str, command: str) -> tuple[str, ...]:
    """Return a job's program and a hash of each word, too short to leak a secret."""
    words = (word.encode(errors="surrogateescape") for word in command.split())
    return (program, *(sha256(word).hexdigest()[:2] for word in words))


class _Likeness(NamedTuple):
    """What two jobs have in common, with the strongest evidence first."""

    program: bool
    words: float
    schedule: bool
    line: bool


def successors(gone: Iterable[DagDefinition], new: Iterable[DagDefinition]) -> dict[str, str]:
    """Map the name of each new job that replaces an old one to the old job's name.

    >>> from cronfp.core.dags.file_details import FileDetails
    >>> def job(name, schedule, command):
    ...     marks = fingerprint(command.split()[0], command)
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
            likeness = _likeness(old, job)
            if likeness.program or likeness.schedule or likeness.line:
                yield likeness, old.name, job.name


def _likeness(old: DagDefinition, new: DagDefinition) -> _Likeness:
    old_words = set(old.details.fingerprint)
    new_words = set(new.details.fingerprint)
    return _Likeness(
        program=old.details.fingerprint[:1] == new.details.fingerprint[:1],
        words=len(old_words & new_words) / len(old_words | new_words),
        schedule=old.schedule is not None and old.schedule == new.schedule,
        line=old.line is not None and old.line == new.line,
    )
