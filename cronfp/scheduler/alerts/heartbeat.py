"""Fetch a URL once a minute, so that an outside monitor notices when the scheduler stops."""

import logging
import re
from base64 import b64encode
from collections.abc import Callable
from urllib.parse import unquote, urlsplit
from urllib.request import Request, urlopen

from cronfp.core.errors import CronError
from cronfp.core.times.durations import ONE_MINUTE
from cronfp.core.times.instants import Instant
from cronfp.infra.log import log_line
from cronfp.scheduler.listener import BackgroundCalls, IterationReport, Listener

_TIMEOUT = 10


class Heartbeat(Listener):
    """Fetches the URL while the scheduler leads, can write to its store, and delivers alerts.

    The URL is a secret, so no message shows it.
    """

    def __init__(self, url: str, alerts_get_through: Callable[[], bool] | None = None) -> None:
        self._request = _request_for(url.strip())
        self._alerts_get_through = alerts_get_through
        self._fetches: BackgroundCalls[Instant] = BackgroundCalls(self._fetch, "heartbeat")
        self._last: Instant | None = None
        self._is_failing = False
        self.is_fetching = False

    @property
    def needs_polling(self) -> bool:
        return True

    def on_iteration(self, report: IterationReport) -> None:
        is_due = self._last is None or abs(report.at - self._last) >= ONE_MINUTE
        alerts_get_through = self._alerts_get_through is None or self._alerts_get_through()
        if is_due and alerts_get_through and not (report.is_standing_by or self.is_fetching):
            self._last = report.at
            self.is_fetching = True
            self._fetches.put(report.at)

    def _fetch(self, _: Instant) -> None:
        try:
            urlopen(self._request, timeout=_TIMEOUT).close()
            self._is_failing = False
        except Exception as error:
            if not self._is_failing:
                log_line(
                    logging.WARNING,
                    "cannot fetch the heartbeat URL: "
                    f"{getattr(error, 'code', type(error).__name__)}",
                )
            self._is_failing = True
        self.is_fetching = False

    def close(self) -> None:
        self._fetches.close(timeout=1)


def _request_for(url: str) -> Request:
    try:
        parts = urlsplit(url)
        is_usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_usable = False
    if not is_usable or not re.fullmatch("[!-~]+", url):
        raise CronError("this is not an http or https URL", field="heartbeat")
    login, _, host = parts.netloc.rpartition("@")
    request = Request(parts._replace(netloc=host).geturl(), headers={"User-Agent": "cronfp"})
    if login:
        credentials = b64encode(unquote(login).encode()).decode()
        request.add_unredirected_header("Authorization", f"Basic {credentials}")
    return request
