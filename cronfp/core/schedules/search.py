"""Limit the work that a combination of schedules does to find its next fire.

Some combinations never fire, and only searching can show that. So all their parts count their work
together, and give up after about half a second with no fire. The count uses a table of costs and
not a clock, so the result is the same on every host.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence, Sized
from datetime import datetime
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

    COMPARED_FIRE = 0.2
    """Merging or filtering one fire among many, the first time that its kind of day is seen."""

    RECOGNISED_FIRE = 0.02
    """The same fire, once the result is cached."""


_MOST_WORK = 550_000.0
_MOST_AT_ONCE = 2 * _MOST_WORK
_EXTENSION = 20_000
_MOST_ANSWERS = 32
_MOST_FIRES_REMEMBERED = 1_000_000


class Search:
    """The work counter and the cache that all the parts of a combination share during one walk."""

    def __init__(self) -> None:
        self._spent = 0.0
        self._limit = _MOST_WORK
        self.bookmarks: dict[Hashable, Any] = {}
        """Where a part can save its position, for when it is restarted further on."""

        self._answers: dict[Hashable, Any] = {}
        self._fires_remembered = 0

    def watched(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        """Yield the batches of the whole combination, and reset the counter at each."""
        for batch in batches:
            self._spent = 0
            self._limit = _MOST_WORK
            yield batch

    def count_work(self, work: float, near: Batch | datetime) -> None:
        """Count work that is about to be done near a time.

        Raises:
            CronError: The search has passed its limit.
        """
        if self._spent > self._limit or work > _MOST_AT_ONCE:
            time = near if isinstance(near, datetime) else first_of(near)
            problem = f"gave up at {time.date()}, after a long search for the schedule's next fire"
            remedy = "it seems to leave out all of its fires, or to be too intricate"
            raise CronError(problem, remedy=remedy)
        self._spent += work

    def extend_limit(self) -> None:
        """Allow a little more work, to return a fire found before the search gave up."""
        if self._limit == _MOST_WORK:
            self._limit = self._spent + _EXTENSION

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
            self._spent += fires * Cost.COMPARED_FIRE
            return function(*arguments)

        self._spent += hashed * Cost.RECOGNISED_FIRE
        return self.recall((function, arguments), fires, work_out)

    def _make_room(self, fires: int) -> None:
        is_full = len(self._answers) >= _MOST_ANSWERS
        if is_full or self._fires_remembered + fires > _MOST_FIRES_REMEMBERED:
            self._answers.clear()
            self._fires_remembered = 0
        self._fires_remembered += fires
