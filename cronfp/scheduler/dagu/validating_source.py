"""A source of DAGs that has Dagu judge them on other threads, so that no fire is delayed."""

import threading
import time
from collections import deque
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.dags.file_details import Handover
from cronfp.core.errors import CronError
from cronfp.scheduler.sources.source import Source
from cronfp.workflows.dagu.command import Dagu, dagu_for
from cronfp.workflows.dagu.validate import (
    ask_for_verdict,
    calls_dagu,
    edition_of,
    judged_without_dagu,
    known_verdict,
)
from cronfp.workflows.formats.dagu.validation import as_handed_over, needs_a_verdict, with_verdict
from cronfp.workflows.loaders.files import Snapshot
from cronfp.workflows.steps.dagu_template import DAGU_START

_ASKERS = 2
_FIRST_WAIT = 1
"""How many seconds a scheduler that starts gives Dagu, so that most folders are judged before their
first fire.
"""
_LOOK_AGAIN_EVERY = 10
_REST_FOR_EACH_SECOND_OF_WORK = 20

_Question = tuple[Dagu, DagDefinition, Hashable]


class Judging:
    """A `Source`.

    `template` and `takes_all` are as for `judged`. An `eager` one waits for each verdict. Until the
    verdict on an edit is in, a DAG that ran here goes on as it was. Any other is for Dagu to refuse
    when it is launched.
    """

    may_change = True
    has_files = True

    def __init__(
        self,
        source: Source,
        template: tuple[str, ...] | None,
        takes_all: bool,
        eager: bool,
        wake: threading.Event,
    ) -> None:
        self._hands_over_any = False
        self._source = source
        self._template = template
        self._takes_all = takes_all and calls_dagu(template)
        self._is_eager = eager
        self._wake = wake
        self._snapshot: Snapshot | None = None
        self._given: dict[Path | None, DagDefinition] = {}
        self._questions: deque[_Question] = deque()
        self._askers: list[threading.Thread] = []
        self._has_answers = False
        self._lacks_verdicts = False  # a question may have come to nothing, and is then asked again
        self._sample: Handover | None = None  # that of some DAG which needs a verdict
        self._edition: Hashable = None
        self._looked = self._rests_until = time.monotonic()

    def hands_over_any(self) -> bool:
        """Whether Dagu has agreed to take some DAG."""
        return self._hands_over_any

    def changes(self) -> Snapshot | None:
        is_first = self._snapshot is None
        if snapshot := self._source.changes():
            self._snapshot = snapshot
        elif not self._has_news():
            return None
        judged = self._judge_all()
        if is_first and self._askers:
            deadline = time.monotonic() + _FIRST_WAIT
            for asker in self._askers:
                asker.join(max(0, deadline - time.monotonic()))
            self._given = {}
            judged = self._judge_all()
        return judged

    def _has_news(self) -> bool:
        """Dagu may also be installed, upgraded or removed while we run."""
        now = time.monotonic()
        if self._has_answers and now >= self._rests_until:
            return True
        if self._sample is None or now - self._looked < _LOOK_AGAIN_EVERY:
            return False
        self._looked = now
        _, edition = self._find(self._sample)
        return self._lacks_verdicts or edition != self._edition

    def _find(self, handover: Handover) -> tuple[Dagu | None, Hashable]:
        with suppress(CronError):  # its settings may be broken for now
            if dagu := dagu_for(DAGU_START if self._template is None else self._template, handover):
                return dagu, edition_of(dagu)
        return None, None

    def _judge_all(self) -> Snapshot:
        assert self._snapshot
        began = time.monotonic()
        self._has_answers = False
        self._questions.clear()
        dags = self._snapshot.dags
        if self._takes_all:
            dags = list(map(as_handed_over, dags))
        self._sample = next((dag.details.handover for dag in dags if needs_a_verdict(dag)), None)
        dagu, self._edition = self._find(self._sample) if self._sample else (None, None)

        judged = [self._judge(dag, dagu) if needs_a_verdict(dag) else dag for dag in dags]
        self._hands_over_any = any(map(self._is_taken, judged))
        self._given = {dag.path: dag for dag in judged}
        self._lacks_verdicts = bool(self._questions)
        self._start_askers()
        self._rests_until = (
            time.monotonic() + (time.monotonic() - began) * _REST_FOR_EACH_SECOND_OF_WORK
        )
        return self._snapshot._replace(dags=judged)

    def _judge(self, dag: DagDefinition, dagu: Dagu | None) -> DagDefinition:
        if dagu is None:
            return judged_without_dagu(dag, self._template)
        if self._is_eager:
            verdict = ask_for_verdict(dagu, dag, self._edition)
        else:
            verdict = known_verdict(dag, self._edition)
        if verdict:
            return with_verdict(dag, verdict)
        if self._is_eager:
            return dag

        former = self._given.get(dag.path)
        is_held_back = (
            former is not None and dag.unsupported and (former.invalid or not former.unsupported)
        )
        if is_held_back or dag.invalid:
            self._questions.appendleft((dagu, dag, self._edition))
        else:
            self._questions.append((dagu, dag, self._edition))
        return replace(former, suspended=dag.suspended) if former and is_held_back else dag

    def _is_taken(self, dag: DagDefinition) -> bool:
        if (
            not (dag.details.handover and dag.unsupported and self._edition)
            or dag.invalid
            or dag.details.handover.obstacle
        ):
            return False
        return known_verdict(dag, self._edition) is not None

    def _start_askers(self) -> None:
        self._askers = [asker for asker in self._askers if asker.is_alive()]
        while self._questions and len(self._askers) < _ASKERS:
            self._askers.append(
                threading.Thread(target=self._ask_all, name="cronfp-dagu-verdicts", daemon=True)
            )
            self._askers[-1].start()

    def _ask_all(self) -> None:
        with suppress(IndexError):
            while True:
                if ask_for_verdict(*self._questions.popleft()):
                    self._has_answers = True
                    self._wake.set()

    def is_stale(self, dag: DagDefinition) -> bool:
        return self._source.is_stale(dag)

    def close(self) -> None:
        self._questions.clear()
        self._source.close()
