"""Limit the work that is done to build a schedule, and to find its next fire.

Some schedules never fire, and only searching can show that. So all the parts of a schedule count
their work together, and give up after about half a second with no fire. The count uses a table of
costs and not a clock, so the result is the same on every host.

`Schedule._batches` starts a `Search` for any schedule that does not opt out, and counts each batch.
While it runs, it is the *current* search. So a loop that yields nothing can call `count_work` from
any depth, and a query that one part makes of another shares the limit.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence, Sized
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from datetime import date
from typing import Any, TypeVar

from cronfp.core.errors import CronError
from cronfp.core.schedules.batches import Batch, first_of

T = TypeVar("T")


class Cost:
    """The cost of each kind of work, roughly in microseconds."""

    COUNTED_DAY = 0.7
    SKIPPED_DAY = 2.5
    FILTERED_DAY = 6
    CUT_DAY = 16
    JITTERED_FIRE = 8
    MERGED_PIECE = 10
    START = 12
    """Starting a walk, as when a mask is tested against one fire or one day."""

    CUT_TIME = 0.008
    YEAR_OF_CHANGES = 150

    COMPARED_FIRE = 0.28
    """Merging or filtering one fire among many, the first time that its kind of day is seen."""

    RECOGNISED_FIRE = 0.02
    """The same fire, once the result is cached."""

    PERIOD_OF_A_RULE = 2.5
    DAY_OF_A_RULE = 3
    TIME_OF_A_RULE = 1
    YEAR_OF_HOLIDAYS = 1000
    TIME_OF_DAY = 0.27
    """Listing one of an expression's times. It stands for its memory too."""
    CHARACTER_OF_ENGLISH = 20
    EXPRESSION_FROM_ENGLISH = 150
    CHARACTER_OF_A_CALENDAR = 1.3
    STORED_EVENT = 30


MOST_WORK = 550_000.0
_MOST_WORK_TO_BUILD = 350_000.0
_MOST_AT_ONCE = 2 * MOST_WORK
_EXTENSION = 20_000
_MOST_ANSWERS = 32
_MOST_FIRES_REMEMBERED = 1_000_000


class SearchLimit(CronError):
    """The work of building a schedule, or of finding its next fire, has passed its limit."""


class Search:
    """The work counter and the cache that all the parts of a schedule share during one walk."""

    def __init__(self, limit: float = MOST_WORK) -> None:
        self.spent = 0.0
        self._limit = limit
        self.bookmarks: dict[Hashable, Any] = {}
        """Where a part can save its position, for when it is restarted further on."""

        self._answers: dict[Hashable, Any] = {}
        self._fires_remembered = 0

    def watched(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        """Yield the batches of the whole schedule, and reset the counter at each."""
        while True:
            outer = _CURRENT.set(self)
            try:
                batch = next(batches, None)
            finally:
                _CURRENT.reset(outer)
            if batch is None:
                return
            self.spent = 0
            self._limit = MOST_WORK
            yield batch

    def count_work(self, work: float, near: Batch | date | None) -> None:
        """Count work that is about to be done near a time.

        Raises:
            CronError: The search has passed its limit.
        """
        if self.spent > self._limit or work > _MOST_AT_ONCE:
            raise self._giving_up(near)
        self.spent += work

    def _giving_up(self, near: Batch | date | None) -> SearchLimit:
        time = first_of(near) if isinstance(near, tuple) else near
        where = f" at {time.isoformat()[:10]}," if time else ""
        problem = f"gave up{where} after a long search for the schedule's next fire"
        remedy = "it seems to leave out all of its fires, or to be too intricate"
        return SearchLimit(problem, remedy=remedy)

    def extend_limit(self) -> None:
        """Allow a little more work, to return a fire found before the search gave up."""
        if self._limit == MOST_WORK:
            self._limit = self.spent + _EXTENSION

    def recall(self, key: Hashable, fires: int, work_out: Callable[[], T]) -> T:
        """Return the cached answer for a key, or work it out. `fires` is its size in the cache."""
        answer: T | None = self._answers.get(key)
        if answer is None:
            answer = work_out()
            self._make_room(fires)
            self._answers[key] = answer
        return answer

    def remembered(
        self, function: Callable[..., T], *arguments: Hashable, over: Sequence[Sized]
    ) -> T:
        """Call a pure function through the cache.

        Its cost depends on the fires that it works `over`.
        """
        fires = sum(map(len, over))
        hashed = sum(len(some) for some in over if not isinstance(some, range))

        def work_out() -> T:
            self.spent += fires * Cost.COMPARED_FIRE
            return function(*arguments)

        self.spent += hashed * Cost.RECOGNISED_FIRE
        return self.recall((function, arguments), fires, work_out)

    def _make_room(self, fires: int) -> None:
        is_full = len(self._answers) >= _MOST_ANSWERS
        if is_full or self._fires_remembered + fires > _MOST_FIRES_REMEMBERED:
            self._answers.clear()
            self._fires_remembered = 0
        self._fires_remembered += fires


class _Building(Search):
    def _giving_up(self, near: Batch | date | None) -> SearchLimit:
        remedy = "split it, or use fewer or simpler parts"
        return SearchLimit("the schedule is too large or too intricate to build", remedy=remedy)


_CURRENT: ContextVar[Search | None] = ContextVar("search", default=None)
current_search = _CURRENT.get


def count_work(work: float, near: date | None = None) -> None:
    """Count some work towards the limit of the current search, if there is one."""
    if search := _CURRENT.get():
        search.count_work(work, near)


def count_once(work: float, key: Hashable) -> None:
    """Count some work once in the current search, even if a cache has spared it this time."""
    search = _CURRENT.get()
    if search and key not in search.bookmarks:
        search.bookmarks[key] = True
        search.count_work(work, None)


@contextmanager
def counted_by(search: Search) -> Iterator[None]:
    """Make a search the current one for the length of a block."""
    outer = _CURRENT.set(search)
    try:
        yield
    finally:
        _CURRENT.reset(outer)


def building(extra: float = 0) -> AbstractContextManager[None]:
    """Limit the work of a block that builds a schedule, unless it is part of a larger build."""
    return counted_by(_CURRENT.get() or _Building(_MOST_WORK_TO_BUILD + extra))
