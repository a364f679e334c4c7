"""A source of DAGs that has Dagu validate them on other threads, so that no fire is delayed."""

import threading
import time
from collections import deque
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.dags.file_details import Delegation
from cronfp.core.errors import CronError
from cronfp.scheduler.sources.source import DagSource
from cronfp.workflows.dagu.command import Dagu, dagu_for
from cronfp.workflows.dagu.validate import (
    cached_validation,
    calls_dagu,
    installation_key,
    validate_with_dagu,
    validated_without_dagu,
)
from cronfp.workflows.formats.dagu.validation import as_delegated, needs_validation, with_validation
from cronfp.workflows.loaders.files import Snapshot
from cronfp.workflows.steps.dagu_template import DAGU_START

_THREADS = 2
_FIRST_WAIT = 1
"""How many seconds to wait for validation at the start. That is enough for most folders."""
_RECHECK_EVERY = 10
_PAUSE_PER_SECOND_OF_WORK = 20

_Request = tuple[Dagu, DagDefinition, Hashable]


class DaguNeeds(NamedTuple):
    """Whether Dagu has accepted any DAG, and whether its scheduler would catch any up."""

    delegates_any: bool = False
    catches_any_up: bool = False


class ValidatingSource:
    """Wraps a `DagSource`, and applies Dagu's validation to its DAGs.

    `template` and `delegates_all` are as for `validated`. An `eager` source waits for each result.
    While an edit is being validated, a DAG that ran here keeps its old version. Any other DAG is
    launched, and Dagu refuses it then if it is invalid.
    """

    may_change = True
    has_files = True

    def __init__(
        self,
        source: DagSource,
        template: tuple[str, ...] | None,
        delegates_all: bool,
        eager: bool,
        wake: threading.Event,
    ) -> None:
        self._needs = DaguNeeds()
        self._source = source
        self._template = template
        self._delegates_all = delegates_all and calls_dagu(template)
        self._is_eager = eager
        self._wake = wake
        self._snapshot: Snapshot | None = None
        self._last_supplied: dict[Path | None, DagDefinition] = {}
        self._queue: deque[_Request] = deque()
        self._threads: list[threading.Thread] = []
        self._has_new_results = False
        self._lacks_results = False  # a validation may give no result, and is then repeated
        self._sample: Delegation | None = None  # that of any DAG which needs validation
        self._installation: Hashable = None
        self._checked_at = self._not_before = time.monotonic()

    def needs(self) -> DaguNeeds:
        """Return what the current DAGs need of Dagu."""
        return self._needs

    def changes(self) -> Snapshot | None:
        is_first = self._snapshot is None
        if snapshot := self._source.changes():
            self._snapshot = snapshot
        elif not self._needs_revalidation():
            return None
        results = self._validate_all()
        if is_first and self._threads:
            deadline = time.monotonic() + _FIRST_WAIT
            for thread in self._threads:
                thread.join(max(0, deadline - time.monotonic()))
            self._last_supplied = {}
            results = self._validate_all()
        return results

    def _needs_revalidation(self) -> bool:
        """Return whether results have arrived, or Dagu was installed, upgraded or removed."""
        now = time.monotonic()
        if self._has_new_results and now >= self._not_before:
            return True
        if self._sample is None or now - self._checked_at < _RECHECK_EVERY:
            return False
        self._checked_at = now
        _, installation = self._find(self._sample)
        return self._lacks_results or installation != self._installation

    def _find(self, delegation: Delegation) -> tuple[Dagu | None, Hashable]:
        with suppress(CronError):  # its settings may be broken for now
            if dagu := dagu_for(
                DAGU_START if self._template is None else self._template, delegation
            ):
                return dagu, installation_key(dagu)
        return None, None

    def _validate_all(self) -> Snapshot:
        assert self._snapshot
        began = time.monotonic()
        self._has_new_results = False
        self._queue.clear()
        dags = self._snapshot.dags
        if self._delegates_all:
            dags = list(map(as_delegated, dags))
        self._sample = next((dag.details.delegation for dag in dags if needs_validation(dag)), None)
        dagu, self._installation = self._find(self._sample) if self._sample else (None, None)

        results = [self._validate(dag, dagu) if needs_validation(dag) else dag for dag in dags]
        delegates_any = any(map(self._is_accepted, results))
        self._needs = DaguNeeds(delegates_any, any(dag.catchup_window for dag in results))
        self._last_supplied = {dag.path: dag for dag in results}
        self._lacks_results = bool(self._queue)
        self._start_threads()
        self._not_before = time.monotonic() + (time.monotonic() - began) * _PAUSE_PER_SECOND_OF_WORK
        return self._snapshot._replace(dags=results)

    def _validate(self, dag: DagDefinition, dagu: Dagu | None) -> DagDefinition:
        if dagu is None:
            return validated_without_dagu(dag, self._template)
        if self._is_eager:
            result = validate_with_dagu(dagu, dag, self._installation)
        else:
            result = cached_validation(dag, self._installation)
        if result:
            return with_validation(dag, result)
        if self._is_eager:
            return dag

        former = self._last_supplied.get(dag.path)
        is_held_back = (
            former is not None and dag.unsupported and (former.invalid or not former.unsupported)
        )
        if is_held_back or dag.invalid:
            self._queue.appendleft((dagu, dag, self._installation))
        else:
            self._queue.append((dagu, dag, self._installation))
        return replace(former, suspended=dag.suspended) if former and is_held_back else dag

    def _is_accepted(self, dag: DagDefinition) -> bool:
        if (
            not (dag.details.delegation and dag.unsupported and self._installation)
            or dag.invalid
            or dag.details.delegation.obstacle
        ):
            return False
        return cached_validation(dag, self._installation) is not None

    def _start_threads(self) -> None:
        self._threads = [thread for thread in self._threads if thread.is_alive()]
        while self._queue and len(self._threads) < _THREADS:
            self._threads.append(
                threading.Thread(
                    target=self._validate_queued, name="cronfp-dagu-validate", daemon=True
                )
            )
            self._threads[-1].start()

    def _validate_queued(self) -> None:
        with suppress(IndexError):
            while True:
                if validate_with_dagu(*self._queue.popleft()):
                    self._has_new_results = True
                    self._wake.set()

    def is_stale(self, dag: DagDefinition) -> bool:
        return self._source.is_stale(dag)

    def close(self) -> None:
        self._queue.clear()
        self._source.close()
