"""Where a run came from: who asked for it, with which params, and after which failure."""

from typing import NamedTuple

from cronfp.core.records import Params, Run


class Failure(NamedTuple):
    """An attempt that has failed.

    It `owes_handler` if the DAG's failure handler was held back for a retry.
    """

    run: Run
    owes_handler: bool


class RunOrigin(NamedTuple):
    """What a run brings with it besides its record, and hands on to its retries.

    A run that a person asked for goes ahead even if its DAG is paused or suspended. `failure` is
    the attempt that an automatic retry follows.
    """

    params: Params = ()
    was_asked_for: bool = False
    failure: Failure | None = None


BY_SCHEDULE = RunOrigin()
