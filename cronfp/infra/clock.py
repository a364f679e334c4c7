"""Clocks: the real one, and a fake one for tests. All scheduling code gets its time from one."""

import logging
import threading
from datetime import datetime, timedelta, tzinfo
from pathlib import Path
from typing import Protocol

from cronfp.core.due.clock_steps import SMALL_STEP
from cronfp.core.errors import CronError, quote
from cronfp.core.times.durations import format_duration
from cronfp.core.times.instants import When, given_time, instant, shift, to_datetime
from cronfp.core.times.zones import Zone, zone_of
from cronfp.infra.log import log_line

_LONGEST_SLEEP = 1.0
"""The longest that `SystemClock` sleeps before it reads the wall clock again, in seconds."""


class Clock(Protocol):
    """A source of time, and a way to wait for it.

    A clock that jumps ahead when it is slept on must have the attribute `simulated = True`.
    """

    def now(self) -> datetime:
        """Return the current time, with a zone. Schedules that have no zone use this one."""

    def sleep_until(self, when: datetime, wake: threading.Event | None = None) -> None:
        """Wait until `when`, or until `wake` is set. It may return early or late."""


def local_zone() -> tzinfo:
    """Return this host's IANA time zone.

    Raises:
        CronError: The zone can't be determined.
    """
    from tzlocal import reload_localzone  # `import cronfp` need not pay for this

    try:
        return zone_of(reload_localzone())
    except (LookupError, ValueError) as error:
        set_the_variable = "set TZ to a name such as Europe/Madrid"
        raise CronError(
            f"cannot determine this host's time zone: {error}",
            remedy=f"{set_the_variable}, or pass tz=",
            cli_remedy=f"{set_the_variable}, or pass --tz",
        ) from None


def now(tz: Zone | None = None) -> datetime:
    """Return the current time, with a zone.

    Args:
        tz: The zone to give it in. By default, the host's IANA zone.

    Returns:
        The time.

    Raises:
        CronError: The zone is unknown.

    >>> now("Asia/Tokyo").utcoffset()
    datetime.timedelta(seconds=32400)
    """
    return SystemClock(tz).now()


def clock_time(clock: Clock) -> datetime:
    """Return a clock's time as a plain `datetime`, whatever type the clock uses."""
    return to_datetime(clock.now(), None)


class SystemClock:
    """The host's wall clock. Its zone is `tz`, or else the host's.

    Raises:
        CronError: The zone is unknown.
    """

    simulated = False

    def __init__(self, tz: Zone | None = None) -> None:
        self.tz = local_zone() if tz is None else zone_of(tz)

    def now(self) -> datetime:
        """Return the current time, with a zone."""
        return datetime.now(self.tz)

    def sleep_until(self, when: datetime, wake: threading.Event | None = None) -> None:
        """Sleep until `when`, or until `wake` is set, or until the clock goes back.

        It reads the clock every second, so it notices a suspend or a change of the time.
        """
        wake = wake or threading.Event()
        target = instant(when)
        began = previous = current = instant(self.now())
        while previous <= current < target and not wake.wait(
            min(_LONGEST_SLEEP, (target - current).total_seconds())
        ):
            previous = current
            current = instant(self.now())
        # The caller only saw `began`, so it can't detect this step itself.
        if began - SMALL_STEP <= current < previous - SMALL_STEP:
            log_line(
                logging.WARNING, f"the clock went back by {format_duration(previous - current)}"
            )


class FakeClock:
    """A clock for tests, which jumps ahead instead of sleeping.

    Raises:
        CronError: `start` can't be read, or has no zone.

    >>> clock = FakeClock("2027-01-01T09:00+01:00")
    >>> clock.advance(timedelta(minutes=-5))
    >>> print(clock.now())
    2027-01-01 08:55:00+01:00
    """

    simulated = True

    def __init__(self, start: When, tz: Zone | None = None) -> None:
        self._now = given_time(start, tz)
        if self._now.tzinfo is None:
            raise CronError(
                f"{quote(start)} has no zone", remedy="pass tz=, or a time with an offset"
            )

    def now(self) -> datetime:
        """Return the current time, in the zone that the clock started in."""
        return self._now

    def sleep_until(self, when: datetime, wake: threading.Event | None = None) -> None:
        """Jump to `when`, unless that is past or `wake` is set."""
        when = to_datetime(when, self._now.tzinfo)
        if instant(when) > instant(self._now) and not (wake and wake.is_set()):
            self._now = when

    def advance(self, by: timedelta) -> None:
        """Move the clock by real time, forwards or back."""
        self._now = shift(self._now, by)


def is_real(clock: Clock) -> bool:
    """Return whether time passes by itself on a clock.

    A simulated clock jumps ahead when it is slept on, so nothing can run in the meantime.
    """
    return not getattr(clock, "simulated", False)


def boot_id() -> str:
    """Return text that changes whenever the host or the container restarts.

    Setting the clock does not change it.
    """
    try:
        first_process_started = Path("/proc/1/stat").read_text().rpartition(")")[2].split()[19]
    except OSError:
        return host_boot_id()
    return f"{host_boot_id()} {first_process_started}"


def host_boot_id() -> str:
    """Return text that changes whenever the host restarts."""
    try:
        return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    except OSError:
        import psutil

        return str(round(psutil.boot_time(), -2))
