"""The random parts of a simulation: how long each run takes, and whether it fails."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from hashlib import sha256
from typing import NamedTuple, Protocol

from cronfp.core.dags.definition import DagDefinition, Due
from cronfp.core.errors import CronError, quote
from cronfp.core.records import Run
from cronfp.core.times.instants import instant
from cronfp.explore.fleet.concurrency import Durations, check_names, checked_durations, duration_of
from cronfp.scheduler.state_machine.events import Launch

Failures = float | Mapping[str, float] | Callable[[Due], float] | None
_RUNS_KEPT = 1000


def _draw(*about: object) -> float:
    """Hash some values to a number from 0 up to 1, so that changing one DAG affects no other."""
    return int.from_bytes(sha256(repr(about).encode()).digest()[:6]) / 2**48


class RunFate(NamedTuple):
    """How long one launch takes, and whether it fails."""

    length: timedelta
    fails: bool


class RunFates:
    """Decides each launch's fate. A user's functions may be random, so their answers are cached."""

    def __init__(
        self, dags: Sequence[DagDefinition], durations: Durations, failures: Failures, seed: int
    ) -> None:
        if isinstance(durations, RecordedDurations):
            durations = replace(durations, seed=seed)
        names = [dag.name for dag in dags]
        self._length = duration_of(checked_durations(durations, dags))
        self._failures = _read_failures(failures, names)
        self._seed = seed
        check_names(failures, names, "failures")
        self._keeps_answers = callable(durations) or callable(failures)
        self._answers: list[RunFate] = []
        self.constant: dict[str, RunFate] = {}
        """The fate of every run of a DAG, if that is always the same."""
        if not (callable(durations) or callable(self._failures)):
            sure = [dag for dag in dags if not self._failures.get(dag.name)]
            self.constant = {
                dag.name: RunFate(self._length(dag, datetime.min), False) for dag in sure
            }

    def of(self, number: int, launch: Launch) -> RunFate:
        """Return the fate of a launch, given how many launches came before it."""
        if number < len(self._answers):
            return self._answers[number]
        fate = RunFate(self._length(launch.dag, launch.run.scheduled), self._fails(launch))
        if self._keeps_answers:
            self._answers.append(fate)
        return fate

    def _fails(self, launch: Launch) -> bool:
        run = launch.run
        if callable(self._failures):
            chance = _checked(run.dag, self._failures(Due(launch.dag, run.scheduled)))
        else:
            chance = self._failures.get(run.dag, 0)
        if not chance:
            return False
        return _draw("fails", self._seed, run.dag, instant(run.scheduled), run.attempt) < chance


def _read_failures(
    failures: Failures, names: Sequence[str]
) -> Mapping[str, float] | Callable[[Due], float]:
    if failures is None:
        return {}
    if isinstance(failures, int | float):
        return dict.fromkeys(names, _checked("every DAG", failures))
    if isinstance(failures, Mapping):
        return {name: _checked(name, chance) for name, chance in failures.items()}
    if callable(failures):
        return failures
    remedy = "pass a probability, or map names to some"
    raise CronError(f"cannot use {quote(failures)}", field="failures", remedy=remedy)


def _checked(name: str, chance: float) -> float:
    with suppress(TypeError):
        if 0 <= chance <= 1:
            return chance
    raise CronError(
        f"{quote(chance)}, for {quote(name)}, is not a probability from 0 to 1", field="failures"
    )


class HasRuns(Protocol):
    """Anything that has runs, such as a `Store`."""

    def runs(self) -> Iterable[Run]: ...


@dataclass(frozen=True)
class RecordedDurations:
    """Gives each fire the length of one of its DAG's real runs.

    A DAG that has had none takes no time.
    """

    lengths: Mapping[str, Sequence[timedelta]]
    seed: int = 0

    def __call__(self, due: Due) -> timedelta:
        lengths = self.lengths.get(due.dag.name) or [timedelta(0)]
        return lengths[
            int(_draw("takes", self.seed, due.dag.name, instant(due.time)) * len(lengths))
        ]


def durations_from(store: HasRuns) -> RecordedDurations:
    """Return durations for a simulation, drawn from how long real runs took.

    Args:
        store: A `Store`. Of each DAG, its latest thousand runs that ran to their end are used.

    Returns:
        A function of the `Due`, to pass as `durations`. Its draws follow the `seed` of a
        simulation.

    Raises:
        CronError: `store` is not a store, or can't be read.

    >>> from cronfp import Store, simulate
    >>> recorded = durations_from(Store(":memory:"))
    >>> week = simulate({"a": "@daily"}, "2027-01-04", "2027-01-11", durations=recorded)
    >>> week.summary[0].success
    7
    """
    if not callable(getattr(store, "runs", None)):
        raise CronError(f"{quote(store)} is not a store", remedy="pass Store(path)")
    lengths: defaultdict[str, deque[timedelta]] = defaultdict(lambda: deque(maxlen=_RUNS_KEPT))
    for run in store.runs():
        if run.started and run.finished and run.status in ("success", "partial", "failed"):
            lengths[run.dag].append(max(instant(run.finished) - instant(run.started), timedelta(0)))
    return RecordedDurations({name: list(some) for name, some in lengths.items()})
