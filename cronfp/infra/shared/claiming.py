"""Find the fires that are due in a shared table, and claim them one at a time."""

import logging
import random
import time
from collections import deque
from datetime import datetime, timedelta
from typing import NamedTuple

from cronfp.core.due.claims import Claims
from cronfp.core.due.clock_steps import SMALL_STEP
from cronfp.core.due.sharing import Progress, Taken, next_fire_of, rewound, take
from cronfp.core.errors import CronError
from cronfp.core.times.durations import ONE_DAY
from cronfp.core.times.instants import Instant, instant
from cronfp.infra.log import log_line, log_schedule_failure
from cronfp.infra.shared.dags import SharedDags
from cronfp.infra.shared.errors import RowLocked
from cronfp.infra.shared.rows import (
    DagRow,
    new_revision,
    progress_of,
    revised,
    revisions_of,
    to_number,
)

_PAGE = 32
_PAGES_TO_SPREAD_OVER = 16
_PAUSE_FOR_A_LOCKED_ROW = 30
_WRONG_CLOCK_MARGIN = ONE_DAY
"""If another host's clock was this far ahead of ours, it was wrong and not merely fast."""


class Claim(NamedTuple):
    """An update of a row. Whoever writes it successfully owns the fire in `taken`."""

    old: DagRow
    new: DagRow
    taken: Taken | None


class Claimer:
    """Claims due fires for one ticker.

    Each method may raise `DatabaseUnavailable`, and is then safe to call again.
    """

    def __init__(self, dags: SharedDags, processed: Claims) -> None:
        self._table = dags._table
        self._processed = processed
        self._page: deque[DagRow] = deque()
        self._offset = 0
        self._unreadable: set[str] = set()
        self._locked: dict[str, float] = {}  # the revisions of locked rows, and when to try again
        self._unconfirmed: Claim | None = None
        self._latest = Instant.min
        self._has_gone_back = False
        self._random = random.Random()

    def next(self, now: datetime) -> Claim | Instant | None:
        """Claim and return the next due fire.

        If none is due, return the time of the next, or None if there is none.
        """
        self._check_clock(instant(now))
        if claim := self._confirm_claim():
            return claim
        while True:
            if not self._page:
                soonest = self._read_page(now)
                if not self._page:
                    return soonest
            claim = self._claim_of(self._page.popleft(), now)
            if claim and self._write_claim(claim, now) and claim.taken:
                return claim

    def release(self, claim: Claim) -> bool:
        """Undo a claim whose fire was never yielded. Return False if its row has changed since."""
        restored = claim.old._replace(revision=new_revision())
        return self._table.compare_and_swap(claim.new, restored)

    def _check_clock(self, at: Instant) -> None:
        if self._latest > at + SMALL_STEP:
            log_line(logging.WARNING, "the clock went back, or was corrected; no fire comes twice")
            self._has_gone_back = True
            self._page.clear()
        self._latest = at

    def _read_page(self, now: datetime) -> Instant | None:
        """Read a page of due rows, and return the time of the table's earliest fire."""
        at = to_number(instant(now))
        self._locked = {key: end for key, end in self._locked.items() if end > time.monotonic()}
        excluded = self._unreadable | self._locked.keys()
        offset = self._offset
        self._offset = 0
        if offset:
            self._page += _due_among(self._table.soonest(_PAGE, offset, excluded), at)
            if self._page:
                return None
        self._rewind(now)
        rows = self._table.soonest(_PAGE, 0, excluded)
        self._page += _due_among(rows, at)
        return Instant(microseconds=rows[0].next_fire or 0) if rows else None

    def _claim_of(self, row: DagRow, now: datetime) -> Claim | None:
        """Prepare a claim on a row. Skip an unreadable row, which a newer cronfp may understand."""
        try:
            taken, progress = take(row.name, progress_of(row, now.tzinfo), now, self._processed)
        except CronError as error:
            self._skip_unreadable(row, error)
            return None
        return Claim(row, _with_progress(row, progress), taken)

    def _skip_unreadable(self, row: DagRow, error: CronError) -> None:
        self._unreadable.add(row.revision)
        log_line(logging.ERROR, f"{row.name}: disabled, because {error.summary}")

    def _write_claim(self, claim: Claim, now: datetime) -> bool:
        self._unconfirmed = claim
        try:
            is_ours = self._table.compare_and_swap(claim.old, claim.new)
        except RowLocked as error:
            log_line(logging.WARNING, f"{claim.old.name}: its row is locked: {error.summary}")
            self._locked[claim.old.revision] = time.monotonic() + _PAUSE_FOR_A_LOCKED_ROW
            is_ours = False
        self._unconfirmed = None
        if not is_ours:
            # Another ticker is claiming these rows, so try a later page.
            self._page.clear()
            self._offset = _PAGE * self._random.randrange(_PAGES_TO_SPREAD_OVER)
        elif _due_among([claim.new], to_number(instant(now))):
            self._page.clear()  # its next fire is due too, and may precede the rest of the page
        return is_ours

    def _confirm_claim(self) -> Claim | None:
        """Return the claim that a database error interrupted, if it did succeed.

        The write is repeated first, in case the original is still in flight.
        """
        claim = self._unconfirmed
        if claim is None:
            return None
        row = self._table.get(claim.old.name)
        if row and row.revision == claim.old.revision:
            self._table.compare_and_swap(claim.old, claim.new)
            row = self._table.get(claim.old.name)
        self._unconfirmed = None
        is_ours = row and row.removed is None and claim.new.revision in revisions_of(row)
        return claim if is_ours and claim.taken else None

    def _rewind(self, now: datetime) -> None:
        """Make fires due again that were marked as missed by a clock that was wrongly ahead."""
        margin = timedelta(0) if self._has_gone_back else _WRONG_CLOCK_MARGIN
        beyond = to_number(instant(now) + margin)
        while rows := self._table.missed_after(beyond, self._unreadable):
            for row in rows:
                try:
                    progress = rewound(progress_of(row, now.tzinfo), now)
                except CronError as error:
                    self._skip_unreadable(row, error)
                else:
                    self._table.compare_and_swap(row, _with_progress(row, progress))
        self._has_gone_back = False


def _due_among(rows: list[DagRow], at: int) -> list[DagRow]:
    return [row for row in rows if row.next_fire is not None and row.next_fire <= at]


def _with_progress(row: DagRow, progress: Progress) -> DagRow:
    try:
        return revised(row, progress, next_fire_of(progress))
    except CronError as error:  # the search gave up, as it would on any other host
        log_schedule_failure(row.name, error)
        return revised(row, progress, None)
