"""A channel, with a receiver that is a function."""

import time
from queue import SimpleQueue

import pytest

from cronfp.core.times.instants import Instant
from cronfp.scheduler.alerts.channel import Channel, PartlyDelivered
from cronfp.scheduler.alerts.decisions.pacing import Pacing
from cronfp.scheduler.alerts.decisions.policy import Alert, PendingNotification


def notification(name, subject=None):
    return PendingNotification(
        name, "ops", Alert("failed", subject or name, "failed", "why"), Instant()
    )


@pytest.fixture
def tries():
    return SimpleQueue()


@pytest.fixture
def open_channel(tries):
    def open_channel(send=len, **pace):
        def on_tried(notifications, error):
            tries.put(("".join(each.id for each in notifications), error))

        return Channel("ops", send, on_tried, Pacing(**pace))

    return open_channel


def close(channel):
    channel.begin_closing()
    channel.join(time.monotonic() + 60)


def test_alerts_that_come_together_share_a_message(open_channel, tries):
    channel = open_channel(quiet=3600)
    for name in "abc":
        channel.put(notification(name))
    channel.withdraw(notification("b"))
    close(channel)
    assert tries.get_nowait() == ("ac", None)


def test_once_the_allowance_is_spent_a_repeat_waits_and_goes_with_the_next_first(
    open_channel, tries
):
    channel = open_channel(quiet=0)
    for name in "abcdefg":
        channel.put(notification(name, "flaps"))
        tries.get(timeout=60)
    channel.put(notification("h", "flaps"))
    time.sleep(0.1)  # time in which a channel with no limit would send it
    channel.put(notification("i", "backup"))
    assert tries.get(timeout=60) == ("hi", None)


def test_a_message_is_sent_until_it_is_taken_and_its_error_is_logged_once_unquoted(
    open_channel, tries, caplog
):
    errors = [OSError("https://s3cret")] * 9

    def send(alerts):
        if errors:
            raise errors.pop()

    open_channel(send, quiet=0, retry_waits=[0]).put(notification("a"))
    assert [tries.get(timeout=60) for _ in range(10)] == [("a", "ops: OSError")] * 9 + [("a", None)]
    assert caplog.messages == ["cannot send an alert to ops: OSError"]


def test_repeats_to_several_targets_end_and_delay_no_newer_alert(tries):
    def send(alerts):
        sent.append("".join(alert.subject for alert in alerts))
        raise PartlyDelivered("one target refused it")

    sent = []
    channel = Channel("ops", send, lambda *tried: tries.put(tried), Pacing(quiet=0), [0, 0.05])
    channel.put(notification("a"))
    while tries.get(timeout=60)[1]:
        pass
    assert sent == ["a"] * 3
    channel = Channel("ops", send, lambda *tried: tries.put(tried), Pacing(quiet=0), [3600])
    for name in "bc":
        channel.put(notification(name))
        tries.get(timeout=60)
    close(channel)
    assert sent[3:] == ["b", "c"]
