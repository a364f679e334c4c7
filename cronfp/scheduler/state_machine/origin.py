"""Where a run came from: who asked for it, with which params, and after which failure."""

from typing import NamedTuple

from cronfp.core.records import Params, Run


class Failure(NamedTuple):
    """A failed attempt.

    `handler_pending` says that its failure handler was held back for a retry.
    """

    run: Run
    handler_pending: bool


class RunOrigin(NamedTuple):
    """The context of a run that its record lacks, and that its retries inherit.

    A run that a person requested starts even if its DAG is paused or suspended. `failure` is the
    attempt that an automatic retry follows.
    """

    params: Params = ()
    is_requested: bool = False
    failure: Failure | None = None


BY_SCHEDULE = RunOrigin()
