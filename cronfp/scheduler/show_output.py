"""Copy the output of running steps to the scheduler's own, which is a container's log."""

import threading
from contextlib import suppress
from queue import Empty, SimpleQueue

from cronfp.core.errors import printable
from cronfp.core.records import Run
from cronfp.scheduler.listener import IterationReport, Listener
from cronfp.scheduler.state_machine.events import Launch
from cronfp.scheduler.store.state_file import StateFile
from cronfp.workflows.runner.logs import LogReader, as_plain_text

_POLL = 0.1
_CLOSE_TIMEOUT = 5
_DESCRIPTORS = {".out": 1, ".err": 2}


class OutputCopier(Listener):
    """Follows the logs of launched runs on a thread, so that a slow reader delays no job."""

    def __init__(self, store: StateFile) -> None:
        self._store = store
        self._changes: SimpleQueue[Run | None] = SimpleQueue()
        self._running: dict[str, tuple[Run, LogReader]] = {}
        self._thread = threading.Thread(target=self._work, name="cronfp-output", daemon=True)
        self._thread.start()

    def on_iteration(self, report: IterationReport) -> None:
        for decision in report.decisions:
            if isinstance(decision, Launch):
                self._changes.put(decision.run)
            elif isinstance(decision, Run) and decision.started:
                self._changes.put(decision)

    def close(self) -> None:
        self._changes.put(None)
        self._thread.join(_CLOSE_TIMEOUT)

    def _work(self) -> None:
        while self._take_changes():
            for run, reader in self._running.values():
                self._copy(run, reader, is_complete=False)

    def _take_changes(self) -> bool:
        """Wait briefly for runs to start or end. Return False once the scheduler has stopped."""
        with suppress(Empty):
            change = self._changes.get(timeout=_POLL if self._running else None)
            while change is not None:
                _, reader = self._running.pop(change.id, (change, LogReader()))
                if change.status == "running":
                    self._running[change.id] = change, reader
                else:
                    self._copy(change, reader, is_complete=True)
                change = self._changes.get_nowait()
            return False
        return True

    def _copy(self, run: Run, reader: LogReader, is_complete: bool) -> None:
        prefix = f"[{printable(run.dag)}] "
        for file in self._store.log_files(run.id):
            # `sys.stdout` has a lock, which a blocked write would hold when the process exits.
            with suppress(OSError), open(_DESCRIPTORS[file.suffix], "wb", closefd=False) as stream:
                for block in reader.new_blocks(file, is_complete):
                    lines = as_plain_text(block).split("\n")[:-1]
                    stream.write("".join(f"{prefix}{line}\n" for line in lines).encode())
