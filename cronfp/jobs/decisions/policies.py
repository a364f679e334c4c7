"""A job's policies: how it is retried, timed out, and kept from overlapping itself."""

import json
from collections.abc import Mapping
from copy import copy
from datetime import timedelta
from functools import lru_cache
from typing import Any, NamedTuple, TypedDict

from cronfp.core.dags.definition import DagDefinition, OverlapPolicy
from cronfp.core.errors import CronError, did_you_mean, quote
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.times.durations import MICROSECOND, Duration, to_timedelta


class PolicyArguments(TypedDict, total=False):
    """The keyword arguments that set a job's policies."""

    retries: int
    retry_wait: Duration
    retry_backoff: float
    retry_max_wait: Duration | None
    overlap_policy: OverlapPolicy
    catchup_window: Duration | None
    timeout: Duration | None
    expires: Duration | None
    recover: bool


_DURATIONS = ("retry_wait", "retry_max_wait", "catchup_window", "timeout", "expires")


class Policies(NamedTuple):
    """A job's policies. `dag` holds those that a DAG has too."""

    dag: DagDefinition
    expires: timedelta | None
    recover: bool

    def as_dag(self, name: str, schedule: Schedule | None) -> DagDefinition:
        """Return a job with these policies as a DAG."""
        dag = copy(self.dag)  # `replace` would check each policy again, for every job of a burst
        vars(dag).update(name=name, schedule=schedule)
        return dag


def policies_text(given: Mapping[str, Any]) -> str:
    """Check some keyword arguments, and return them as JSON with durations in microseconds.

    Raises:
        CronError: One is not a policy, or has an invalid value.

    >>> policies_text({"retries": 3, "timeout": "2s"})
    '{"retries": 3, "timeout": 2000000}'
    """
    known = list(PolicyArguments.__annotations__)
    for name in given:
        if name not in known:
            remedy = did_you_mean(name, known) or f"choose from {', '.join(known)}"
            raise CronError(f"a job has no policy {quote(name)}", remedy=remedy)
    policies = _checked(given)
    values = vars(policies.dag) | policies._asdict()
    stored = {name: values[name] for name in sorted(given)}
    return json.dumps(stored, default=lambda length: length // MICROSECOND)


@lru_cache(maxsize=1024)
def read_policies(*texts: str) -> Policies:
    """Read the results of `policies_text`. A later one overrides an earlier one."""
    values = {name: value for text in texts for name, value in json.loads(text).items()}
    for name in _DURATIONS:
        if values.get(name) is not None:
            values[name] *= MICROSECOND
    return _checked(values)


def _checked(given: Mapping[str, Any]) -> Policies:
    others = dict(given)
    expires = others.pop("expires", None)
    recover = others.pop("recover", True)
    if not isinstance(recover, bool):
        raise CronError(f"{quote(recover)} is not True or False", field="recover")
    dag = DagDefinition("policies", None, **others)
    return Policies(dag, None if expires is None else to_timedelta(expires, "expires"), recover)
