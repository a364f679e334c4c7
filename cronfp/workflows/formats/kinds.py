"""Tell from its top-level keys which system a YAML document belongs to."""

from collections.abc import Collection

from cronfp.core.errors import CronError, did_you_mean
from cronfp.workflows.formats.dagu.schedule import SCHEDULE_KEYS


def is_kubernetes(keys: Collection[str]) -> bool:
    """Return whether the keys are those of a Kubernetes manifest."""
    return "kind" in keys and ("apiVersion" in keys or "spec" in keys) and "steps" not in keys


def is_github(keys: Collection[str]) -> bool:
    """Return whether the keys are those of a GitHub workflow."""
    return ("on" in keys or "true" in keys) and "steps" not in keys


def is_scheduled_dag(keys: Collection[str]) -> bool:
    """Return whether the keys are those of a DAG with a schedule, even a misspelt one.

    A `schedule` key alone is not enough, because many other files have one.
    """
    if "steps" in keys:
        return any(
            key not in ("schedules", "scheduler") and did_you_mean(key, ["schedule"], cutoff=0.8)
            for key in keys
        )
    return "schedule" in keys and set(keys) <= {*SCHEDULE_KEYS, "name", "description"}


def check_is_dag_file(keys: Collection[str]) -> None:
    """Raise a `CronError` for another system's file, which would load as a DAG with no schedule."""
    if is_kubernetes(keys) or (is_github(keys) and "jobs" in keys):
        if is_kubernetes(keys):
            what = "a Kubernetes manifest, such as a CronJob"
        else:
            what = "a GitHub workflow"
        raise CronError(
            f"this is {what}, not a Dagu DAG",
            line=1,
            remedy="read it with find_schedules or `cronfp audit`",
            cli_remedy="read it with `cronfp audit`",
        )
