"""Where a run came from: who asked for it, with which params, and after which failure."""

from typing import NamedTuple

from cronfp.core.records import Params, Run


class Failure(NamedTuple):
    """An attempt that has failed.

    It `handler_pending` if the DAG's failure handler was held back for a retry.
    """

    run: Run
    handler_pending: bool


class RunOrigin(NamedTuple):
    """What a run brings with it besides its record, and hands on to its retries.

    A run that a person asked for goes ahead even if its DAG is paused or suspended. `failure` is
    the attempt that an automatic retry follows.
    """

    params: Params = ()
    is_requested: bool = False
    failure: Failure | None = None


BY_SCHEDULE = RunOrigin()
