"""The heartbeat, notified of iterations directly."""

from contextlib import closing

from cronfp.core.times.instants import instant
from cronfp.scheduler.alerts.heartbeat import Heartbeat
from cronfp.scheduler.listener import IterationReport
from tests.support.processes import eventually
from tests.support.scenes import t


def iteration(heartbeat, time, store_error=None, is_standing_by=False):
    if store_error:
        heartbeat.on_store_error(instant(t(time)), store_error)
    else:
        heartbeat.on_iteration(IterationReport(instant(t(time)), is_standing_by))


def beats(web, *turns, login="", alerts_get_through=None):
    """How many fetches some iterations cause, if each fetch ends before the next one."""
    with closing(Heartbeat(f"http://{login}{web.host}/s3cret", alerts_get_through)) as heartbeat:
        for each in turns:
            iteration(heartbeat, *each)
            eventually(lambda: not heartbeat.is_fetching)
    return len(web.got) + len(web.refused)


def test_it_beats_once_a_minute(web):
    assert beats(web, ["09:00:00"], ["09:00:59"], ["09:01:00"], ["09:01:30"]) == 2


def test_it_keeps_beating_when_the_clock_goes_back(web):
    assert beats(web, ["09:00"], ["08:00"]) == 2


def test_it_is_silent_while_the_store_cannot_be_written(web):
    assert beats(web, ["09:00", "disk is full"], ["09:05", "disk is full"]) == 0


def test_it_is_silent_while_it_only_stands_by(web):
    assert beats(web, ["09:00", None, True]) == 0


def test_it_is_silent_while_alerts_are_not_getting_through(web):
    assert beats(web, ["09:00"], alerts_get_through=lambda: False) == 0


def test_a_login_in_the_url_is_sent_as_a_header(web):
    beats(web, ["09:00"], login="me:p%40ss@")
    assert web.headers["Authorization"] == "Basic bWU6cEBzcw=="


def test_a_monitor_that_fails_is_logged_once_without_its_url(web, caplog):
    web.status = 503
    assert beats(web, ["09:00"], ["09:01"]) == 2
    assert caplog.messages == ["cannot fetch the heartbeat URL: 503"]


def test_fetches_do_not_pile_up_behind_a_monitor_that_hangs(web):
    web.answering.clear()
    with closing(Heartbeat(f"http://{web.host}")) as heartbeat:
        for minute in range(5):
            iteration(heartbeat, f"09:0{minute}")
        web.answering.set()
        eventually(lambda: not heartbeat.is_fetching)
    assert len(web.got) == 1
