"""What Apprise would post to some services."""

import json

import pytest
import requests

from cronfp import CronError
from cronfp.scheduler.alerts.channel import PartlyDelivered
from cronfp.scheduler.alerts.decisions.policy import Alert
from cronfp.scheduler.alerts.formatter import MessageFormatter
from cronfp.scheduler.alerts.notify import receivers_of

SLACK = "slack://T1JJ3T3L2/A1BRTD4JD/TIiajkdnlazkcOXrIdevi7FQ"
FAILED = Alert("failed", "backup", "failed", "<!channel> <@U1> @everyone")
RECOVERED = Alert("failed", "backup", "recovered", "its latest run succeeded")


@pytest.fixture
def posted(monkeypatch):
    """Send some alerts to a URL, and return the bodies of the requests. None leaves the process."""

    def keep(session, request, **_):
        bodies.append(json.dumps(json.loads(request.body), ensure_ascii=False))
        response = requests.Response()
        response.status_code = 500 if "down" in bodies[-1] else 200
        response._content = b"ok"
        return response

    def posted(url, *alerts):
        [receiver] = receivers_of([url], MessageFormatter(None))
        receiver.send(alerts)
        return bodies

    bodies = []
    monkeypatch.setattr(requests.Session, "send", keep)
    return posted


@pytest.mark.parametrize("url", [SLACK, f"{SLACK}?blocks=yes", "mmost://localhost/token"])
def test_a_mention_in_a_reason_stays_text(url, posted):
    [body] = posted(url, FAILED)
    assert "channel" in body
    assert "<!channel>" not in body
    assert "<@U1>" not in body
    assert url.startswith("slack") or "@everyone" not in body


def test_a_recovery_opens_no_incident(posted):
    assert posted("pagerduty://key@key", RECOVERED) == []
    [body] = posted("pagerduty://key@key", RECOVERED, FAILED)
    assert "recovered" not in body


@pytest.mark.parametrize(
    ("topics", "kind"),
    [("down1/down2", CronError), ("up/down", PartlyDelivered), ("down/up", PartlyDelivered)],
)
def test_a_failure_says_whether_any_target_got_the_message(topics, kind, posted):
    with pytest.raises(CronError) as raised:
        posted(f"ntfy://localhost/{topics}?mode=private", FAILED)
    assert raised.type is kind
