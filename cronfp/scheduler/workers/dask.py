"""Execute runs on a Dask cluster, at most once each.

Dask repeats a task when it loses a worker, even a task that had finished. So each run gets a permit
on the cluster, which the first worker to start it uses up. A repeat finds no permit, and does
nothing.
"""

import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self
from uuid import uuid4

from cronfp.core.dags.definition import Due
from cronfp.core.errors import CronError, missing_extra
from cronfp.infra.log import describe_error
from cronfp.scheduler.workers.actions import Action, perform
from cronfp.workflows.loaders.files import tail_of
from cronfp.workflows.runner.context import RunContext, RunFolders, make_run_folder
from cronfp.workflows.runner.resuming import progress_folder
from cronfp.workflows.steps.progress import Outcome

_LOG_TAIL = 1024 * 1024
_CONNECT_TIMEOUT = 10
NO_WORKER = Outcome("failed", "it timed out before any worker took it")
_WORKER_LOST = Outcome("interrupted", "the worker that ran it was lost")

_Files = dict[tuple[str, str, str], bytes]
"""Files to copy between hosts, by a field of `RunFolders`, a folder in that, and a name."""


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    """Provide an executor for the Dask cluster at an address."""
    with _connect(address) as client:
        yield client.get_executor(pure=False)


def _connect(address: str, security: object = None) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise missing_extra("--dask", "dask") from None
    try:
        return Client(address, timeout=_CONNECT_TIMEOUT, security=security, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CronError(f"cannot reach Dask at {address}: {error}") from None


def _flag(kind: str, key: str, client: Any = None) -> Any:
    from distributed import Event

    return Event(f"cronfp-{kind}-{key}", client)


class Cluster:
    """Executes runs on Dask's workers. Each call blocks, so each is made on its own thread."""

    def __init__(self, executor: Executor) -> None:
        self._given = vars(executor)["_client"]
        self._options = vars(executor)["_kwargs"]
        self._address = self._given.scheduler.address
        self._client = self._given
        self._connecting = threading.Lock()
        self._last_failure: CronError | None = None

    @classmethod
    def behind(cls, executor: Executor | None) -> Self | None:
        """Return the cluster behind an executor, or None if the executor is not Dask's."""
        if executor and type(executor).__module__.startswith("distributed"):
            return cls(executor)
        return None

    def close(self) -> None:
        """Close the client, if it is one that we made."""
        if self._client is not self._given:
            self._client.close()

    def _connected(self) -> Any:
        """Return a connected client. Dask's own gives up for good after a few seconds' outage."""
        earlier_failure = self._last_failure
        with self._connecting:
            if self._client.status == "running":
                return self._client
            # Another run has just tried.
            if self._last_failure and self._last_failure is not earlier_failure:
                raise self._last_failure
            try:
                client = _connect(self._address, self._given.security)
            except CronError as error:
                self._last_failure = error
                raise
            self.close()
            self._client = client
            return client

    def perform(self, action: Action, due: Due, context: RunContext) -> Outcome:
        """Execute a run at most once, forward any request to stop it, and fetch its files."""
        assert context.folders
        client = self._connected()
        key = uuid4().hex
        permit = _flag("permit", key, client)
        stop = _flag("stop", key, client)
        proof = context.live_folder / key  # a worker that can see this file shares our disk
        proof.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        proof.touch()
        permit.set()
        progress = _progress_of([each.id for each in context.earlier], context.folders)
        task = partial(_on_worker, action, due, replace(context), proof, progress)
        future: Future[tuple[Outcome, _Files]] = client.get_executor(**self._options).submit(
            task, key
        )
        try:
            _wait_for(future, context, permit, stop)
            if future.cancelled() and (context.cancelled or context.is_overdue):
                return Outcome("cancelled", context.cancelled) if context.cancelled else NO_WORKER
            outcome, files = future.result()
        except BaseException as error:
            return _WORKER_LOST if _is_loss(error) else Outcome("failed", describe_error(error))
        finally:
            with suppress(Exception):  # a cluster that is gone holds nothing
                permit.clear()
                if not future.cancelled():
                    stop.clear()
        with suppress(OSError):
            _save(files, context.folders)
        return outcome


def _wait_for(future: Future[Any], context: RunContext, permit: Any, stop: Any) -> None:
    """Wait until a run has ended or has been asked to stop. A worker enforces its own timeout."""
    woken = threading.Event()
    future.add_done_callback(lambda _: woken.set())
    context.on_cancel = context.on_overdue = woken.set
    while not future.done():
        if context.cancelled or (context.is_overdue and permit.is_set()):
            stop.set()
            if permit.is_set():  # no worker has started it, and now none will
                permit.clear()
                future.cancel()
            return
        woken.wait()
        woken.clear()


def _is_loss(error: BaseException) -> bool:
    return isinstance(error, CancelledError) or type(error).__name__ in (
        "KilledWorker",
        "FutureCancelledError",
    )


def _save(files: _Files, folders: RunFolders) -> None:
    for (field, subfolder, name), data in files.items():
        folder = getattr(folders, field) / Path(subfolder).name
        make_run_folder(folder)
        (folder / Path(name).name).write_bytes(data)


def _progress_of(run_ids: Iterable[str], folders: RunFolders) -> _Files:
    """Read the progress of some attempts, so that a retry on any host has their outputs."""
    files = (file for key in run_ids for file in progress_folder(folders.work, key).glob("*.json"))
    return {("work", file.parent.name, file.name): file.read_bytes() for file in files}


def _on_worker(
    action: Action, due: Due, context: RunContext, proof: Path, progress: _Files, key: str
) -> tuple[Outcome, _Files]:
    """Execute a run on a worker. Return its outcome and, on another host, its logs and progress."""
    permit = _flag("permit", key)
    stop = _flag("stop", key)
    done = threading.Event()
    if not permit.is_set():
        return _WORKER_LOST, {}
    permit.clear()

    def listen() -> None:
        # The cluster has gone, and the run continues under its own timeout.
        with suppress(Exception):
            while not stop.is_set():
                if done.wait(0.5):
                    return
            context.cancel("the run was cancelled")

    with ExitStack() as stack:
        stack.callback(done.set)
        is_remote = not proof.exists()
        if is_remote:
            scratch = stack.enter_context(
                TemporaryDirectory(prefix="cronfp-", ignore_cleanup_errors=True)
            )
            context.folders = RunFolders.beside(Path(scratch, "run"))
            _save(progress, context.folders)
        threading.Thread(target=listen, daemon=True).start()
        outcome = perform(action, due, context)
        if is_remote and context.folders:
            return outcome, _tails(context.folders.logs / context.id) | _progress_of(
                [context.id], context.folders
            )
        return outcome, {}


def _tails(folder: Path) -> _Files:
    logs = filter(Path.is_file, folder.glob("*"))
    return {("logs", folder.name, log.name): tail_of(log, _LOG_TAIL) for log in logs}
