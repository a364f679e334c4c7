"""The little that running on Dask needs beyond its `Executor`.

Dask runs the tasks of a lost worker again. A marker on the cluster, set before a run starts, turns the
second go into an `interrupted` outcome. Another carries the request to stop.
"""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from typing import Any

from cronfp.core.errors import CronError
from cronfp.core.steps.progress import Outcome
from cronfp.infra.runner.context import RunContext


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    """An executor on the Dask cluster at an address."""
    try:
        from distributed import Client
    except ImportError:
        raise CronError("--dask needs Dask", remedy='install the dask extra: pip install ".[dask]"') from None
    try:
        client = Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise CronError(f"cannot reach Dask at {address}: {error}") from None
    with client:
        yield client.get_executor(pure=False)


def dask_client(executor: Executor | None) -> Any:
    """The client behind an executor, if it is Dask's."""
    return getattr(executor, "_client", None) if type(executor).__module__.startswith("distributed") else None


def _markers(context: RunContext, client: Any = None) -> list[Any]:
    from distributed import Event

    return [Event(f"cronfp-{kind}-{context.id}", client) for kind in ("started", "cancel")]


def at_most_once(perform: Callable[[RunContext], Outcome], context: RunContext) -> Outcome:
    """On a worker: perform a run, unless another worker has begun it."""
    started, cancel = _markers(context)
    if started.is_set():
        return Outcome("interrupted", "the worker that ran it was lost")
    started.set()
    done = threading.Event()

    def listen() -> None:
        while not (done.wait(0.5) or context.cancelled):
            context.cancelled = cancel.is_set()

    threading.Thread(target=listen, daemon=True).start()
    try:
        return perform(context)
    finally:
        done.set()


def cancel_remotely(client: Any, context: RunContext) -> None:
    """Ask whichever worker has a run to stop it."""
    with suppress(Exception):  # a cluster that is gone has stopped it
        _markers(context, client)[1].set()


def forget(client: Any, context: RunContext) -> None:
    """Free the markers of a run that has ended."""
    with suppress(Exception):
        for marker in _markers(context, client):
            marker.clear()
