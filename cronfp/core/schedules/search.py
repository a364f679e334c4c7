"""`Search`: the work that a combination does on its way to the next fire.

Some combinations never fire, and nothing short of looking can tell. So all their parts count their
work together, and give up after about half a second with no fire. The count is made from a table
of prices, and so gives the same answer on every machine.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence, Sized
from datetime import datetime
from typing import Any, TypeVar

from cronfp.core.errors import CronError
from cronfp.core.schedules.batches import Batch, first_of

T = TypeVar("T")


class Cost:
    """What each kind of work takes, roughly in microseconds."""

    COUNTED_DAY = 0.7
    SKIPPED_DAY = 2.5
    FILTERED_DAY = 6
    CUT_DAY = 16
    JITTERED_FIRE = 8
    MERGED_PIECE = 10
    START = 12
    """Of a walk, as when a mask is asked about one fire or one day."""

    CUT_TIME = 0.008
    YEAR_OF_CHANGES = 150

    COMPARED_FIRE = 0.2
    """Of one among many that are merged or sifted, the first time that their day is met."""

    RECOGNISED_FIRE = 0.02
    """The same, once it is remembered."""


_MOST_WORK = 550_000.0
_MOST_AT_ONCE = 2 * _MOST_WORK
_EXTENSION = 20_000
_MOST_ANSWERS = 32
_MOST_FIRES_REMEMBERED = 1_000_000


class Search:
    """Shared by all the parts of a combination for the length of one walk."""

    def __init__(self) -> None:
        self._spent = 0.0
        self._limit = _MOST_WORK
        self.bookmarks: dict[Hashable, Any] = {}
        """Where a part may keep its place, for when it is started again further on."""

        self._answers: dict[Hashable, Any] = {}
        self._fires_remembered = 0

    def watched(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        """The batches of the whole combination. With each, the count starts again."""
        for batch in batches:
            self._spent = 0
            self._limit = _MOST_WORK
            yield batch

    def count_work(self, work: float, near: Batch | datetime) -> None:
        """Count some work that is about to be done near a time, unless there has been too much."""
        if self._spent > self._limit or work > _MOST_AT_ONCE:
            time = near if isinstance(near, datetime) else first_of(near)
            problem = f"gave up at {time.date()}, after a long search for the schedule's next fire"
            remedy = "it seems to leave out all of its fires, or to be too intricate"
            raise CronError(problem, remedy=remedy)
        self._spent += work

    def extend_limit(self) -> None:
        """Let a fire that was found before the search gave up make its way out."""
        if self._limit == _MOST_WORK:
            self._limit = self._spent + _EXTENSION

    def recall(self, key: Hashable, fires: int, work_out: Callable[[], T]) -> T:
        """The answer to a question about so many fires, which is worked out only once."""
        answer: T | None = self._answers.get(key)
        if answer is None:
            answer = work_out()
            self._make_room(fires)
            self._answers[key] = answer
        return answer

    def remembered(
        self, function: Callable[..., T], *arguments: Hashable, over: Sequence[Sized]
    ) -> T:
        """The same for a pure function. The fires that it works `over` set its price."""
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
