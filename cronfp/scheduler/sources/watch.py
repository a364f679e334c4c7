"""Watch DAG files for changes.

File system events (through watchfiles) trigger a scan. Where there are none, as on a network disk,
an occasional scan finds the edit later. Either way, a DAG's own file is checked just before each
launch.
"""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any, Protocol

from cronfp.core.dags.definition import DagDefinition
from cronfp.infra.log import log_line
from cronfp.workflows.loaders.files import Snapshot, signature_of

# How many seconds to pause for each second that a scan takes.
_USUAL_PAUSE = 3000
_PAUSE_WITHOUT_EVENTS = 250
_SHORTEST_PAUSE = 5


class Files(Protocol):
    """A folder or a file of DAGs that can be read repeatedly. `DagFolder` documents the methods."""

    def quick_signature(self) -> object: ...
    def watched_folders(self) -> set[str]: ...
    def concerns(self, path: str) -> bool: ...
    def is_stale(self, dag: DagDefinition) -> bool: ...
    def refresh(self) -> bool: ...
    def contents(self) -> Snapshot: ...


class Watcher:
    """A `DagSource` for files. An `eager` one scans on every call, as a fake clock needs."""

    may_change = has_files = True

    def __init__(self, files: Files, eager: bool, wake: threading.Event) -> None:
        self._files = files
        self._eager = eager
        self._wake = wake
        self._watch_thread: _WatchThread | None = None
        self._last_signature: object = None
        self._is_first = self._must_scan = True
        self._scanned_at = self._cost = 0.0

    def changes(self) -> Snapshot | None:
        if not (self._eager or self._must_scan or self._is_time_to_scan()):
            return None
        if self._watch_thread:
            self._watch_thread.has_changed.clear()
        self._last_signature = self._files.quick_signature()
        self._must_scan = False
        began = time.thread_time()
        changed = self._files.refresh() or self._is_first
        self._scanned_at = time.monotonic()
        self._cost = 0 if changed else time.thread_time() - began
        self._is_first = False
        if not self._eager:
            self._listen()
        return self._files.contents() if changed else None

    def _is_time_to_scan(self) -> bool:
        elapsed = time.monotonic() - self._scanned_at
        if self._files.quick_signature() != self._last_signature or (
            self._watch_thread and self._watch_thread.has_changed.is_set()
        ):
            # Steps that write into the folder must not cause constant scanning.
            return elapsed > self._cost * _SHORTEST_PAUSE
        is_watched = self._watch_thread and self._watch_thread.is_alive()
        return elapsed > self._cost * (_USUAL_PAUSE if is_watched else _PAUSE_WITHOUT_EVENTS)

    def _listen(self) -> None:
        """Watch the folders that hold the files now. A replaced folder needs a new watch."""
        watched_folders = {
            place: found[-1]
            for place in self._files.watched_folders()
            if (found := signature_of(place))
        }
        if self._watch_thread is None or self._watch_thread.watched_folders != watched_folders:
            self.close()
            self._watch_thread = _WatchThread(watched_folders, self._files.concerns, self._wake)
            self._watch_thread.start()

    def is_stale(self, dag: DagDefinition) -> bool:
        self._must_scan = self._must_scan or self._files.is_stale(dag)
        return self._must_scan

    def close(self) -> None:
        if self._watch_thread:
            self._watch_thread.stop.set()
            self._watch_thread.join()


class _WatchThread(threading.Thread):
    """Sets `has_changed` and `wake` when a relevant file changes in one of some folders."""

    def __init__(
        self,
        watched_folders: Mapping[str, int],
        concerns: Callable[[str], bool],
        wake: threading.Event,
    ) -> None:
        super().__init__(name="cronfp-watch", daemon=True)
        self.watched_folders = watched_folders
        self._concerns = concerns
        self._wake = wake
        self.has_changed = threading.Event()
        self.stop = threading.Event()

    def run(self) -> None:
        from watchfiles import watch  # only a scheduler pays for this import

        if not self.watched_folders:
            return
        options: dict[str, Any] = {
            "step": 200,
            "debounce": 400,
            "rust_timeout": 1000,
            "yield_on_timeout": True,
        }
        try:
            batches = watch(
                *self.watched_folders,
                watch_filter=None,
                stop_event=self.stop,
                recursive=False,
                **options,
            )
            for number, changes in enumerate(batches):
                # The first batch stands for changes made while the watch was starting.
                if number == 0 or any(self._concerns(path) for _, path in changes):
                    self.has_changed.set()
                    self._wake.set()
        except (OSError, RuntimeError) as error:
            log_line(
                logging.WARNING,
                f"cannot watch the DAG files, so an edit may take longer to show: {error}",
            )
