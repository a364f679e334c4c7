"""Following files as they change.

The system says when to look (inotify, through watchfiles). Where it can't, as on a network disk, a
rationed look at every file catches the edit later. Either way, a DAG's own file is looked at just
before each launch.
"""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any, Protocol

from cronfp.core.dags.definition import DagDefinition
from cronfp.infra.log import say
from cronfp.workflows.loaders.files import Snapshot, signature_of

# How many seconds to rest for each that looking at every file takes.
_USUAL_REST = 3000
_REST_WITHOUT_NOTICES = 250
_LEAST_REST = 5


class Files(Protocol):
    """A folder or a file of DAGs that can be read repeatedly.

    `DagFolder` says what each method does.
    """

    def glance(self) -> object: ...
    def places(self) -> set[str]: ...
    def concerns(self, path: str) -> bool: ...
    def is_stale(self, dag: DagDefinition) -> bool: ...
    def refresh(self) -> bool: ...
    def contents(self) -> Snapshot: ...


class Watcher:
    """A source of DAGs.

    An `eager` one looks at every file whenever it is asked, as a fake clock needs.
    """

    may_change = has_files = True

    def __init__(self, files: Files, eager: bool, wake: threading.Event) -> None:
        self._files = files
        self._eager = eager
        self._wake = wake
        self._notices: _Notices | None = None
        self._glance: object = None
        self._is_first = self._must_look = True
        self._looked = self._cost = 0.0

    def changes(self) -> Snapshot | None:
        if not (self._eager or self._must_look or self._is_time_to_look()):
            return None
        if self._notices:
            self._notices.heard.clear()
        self._glance = self._files.glance()
        self._must_look = False
        began = time.thread_time()
        changed = self._files.refresh() or self._is_first
        self._looked = time.monotonic()
        self._cost = 0 if changed else time.thread_time() - began
        self._is_first = False
        if not self._eager:
            self._listen()
        return self._files.contents() if changed else None

    def _is_time_to_look(self) -> bool:
        rested = time.monotonic() - self._looked
        if self._files.glance() != self._glance or (self._notices and self._notices.heard.is_set()):
            # Steps that write into the folder must not keep us looking.
            return rested > self._cost * _LEAST_REST
        is_told = self._notices and self._notices.is_alive()
        return rested > self._cost * (_USUAL_REST if is_told else _REST_WITHOUT_NOTICES)

    def _listen(self) -> None:
        """Watch the folders that hold the files now.

        One that has been replaced is a new one, whatever its name.
        """
        places = {
            place: found[-1] for place in self._files.places() if (found := signature_of(place))
        }
        if self._notices is None or self._notices.places != places:
            self.close()
            self._notices = _Notices(places, self._files.concerns, self._wake)
            self._notices.start()

    def is_stale(self, dag: DagDefinition) -> bool:
        self._must_look = self._must_look or self._files.is_stale(dag)
        return self._must_look

    def close(self) -> None:
        if self._notices:
            self._notices.stop.set()
            self._notices.join()


class _Notices(threading.Thread):
    """Sets `heard` and `wake` when a file that matters changes in one of some folders."""

    def __init__(
        self, places: Mapping[str, int], concerns: Callable[[str], bool], wake: threading.Event
    ) -> None:
        super().__init__(name="cronfp-watch", daemon=True)
        self.places = places
        self._concerns = concerns
        self._wake = wake
        self.heard = threading.Event()
        self.stop = threading.Event()

    def run(self) -> None:
        from watchfiles import watch  # only a scheduler pays for this import

        if not self.places:
            return
        options: dict[str, Any] = {
            "step": 200,
            "debounce": 400,
            "rust_timeout": 1000,
            "yield_on_timeout": True,
        }
        try:
            batches = watch(
                *self.places, watch_filter=None, stop_event=self.stop, recursive=False, **options
            )
            for number, changes in enumerate(batches):
                # The first covers its start-up.
                if number == 0 or any(self._concerns(path) for _, path in changes):
                    self.heard.set()
                    self._wake.set()
        except (OSError, RuntimeError) as error:
            say(
                logging.WARNING,
                f"cannot watch the DAG files, so an edit may take longer to show: {error}",
            )
