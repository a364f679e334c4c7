"""What `convert` writes for systemd, held against systemd itself."""

from datetime import datetime
from heapq import merge

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from toolz import unique

from cronfp import CronError, DagDefinition, convert, cron_parse, lint, next_fire
from tests.support.dialects import has_rules
from tests.support.model import crons
from tests.support.systemd import needs_systemd, systemd_fires

pytestmark = needs_systemd

COUNT = 150
# Shortly before the year's end and each clock change in Madrid.
STARTS = ["2027-12-31T21:30Z", "2027-03-27T22:30Z", "2027-10-30T22:30Z"]


def agrees_with_systemd(schedule, texts):
    for start in map(datetime.fromisoformat, STARTS):
        fires = next_fire(schedule, start)[:COUNT]
        ours = [fire.timestamp() for fire in fires if fire.year < 2100]
        theirs = unique(merge(*(systemd_fires(text, start, COUNT) for text in texts)))
        if list(theirs)[: len(ours)] != ours:
            return False
    return True


@st.composite
def with_steps(draw):
    """Steps are what systemd trips on, so there are more of them than people write."""
    words = []
    for low, high in [(0, 59), (0, 23), (1, 31), (1, 12)]:
        first = draw(st.integers(low, low + 3))
        step = draw(st.integers(2, high // 3))
        words.append(draw(st.sampled_from(["*", f"{first}", f"{first}/{step}"])))
    return " ".join([*words, "*"])


@settings(max_examples=settings().max_examples // 2)
@given(with_steps() | crons().map(lambda cron: cron.text))
@example("0 0 */7 * *")
@example("0 */5 * * *")
@example("*/7 * * * *")
@example("30 2/6 * * *")
def test_a_converted_schedule_has_the_same_fires_there(text):
    schedule = cron_parse(text, tz="Europe/Madrid", dst="first")
    try:
        texts = convert(schedule, "systemd")
    except CronError as error:
        assert "can't say" in str(error) or "never fires" in str(error)
        assert has_rules(schedule) or not schedule._days.ever
    else:
        assert agrees_with_systemd(schedule, texts), texts


def open_steps_in(schedule):
    findings = lint([DagDefinition("job", schedule, "job.timer")])
    return [finding for finding in findings if finding.code == "open-step"]


@pytest.mark.parametrize(
    "text", ["*:00/7", "00/5:00", "02/6:30", "08/6:00", "*-*-01/7", "*-01/5-01", "*:*:00/7"]
)
def test_the_fix_for_an_open_step_has_the_fires_that_were_meant(text):
    schedule = cron_parse(text, tz="Europe/Madrid", dialect="systemd")
    [finding] = open_steps_in(schedule)
    open_step = finding.message.split("'")[1]
    mend = finding.suggestion.split("'")[1]
    assert agrees_with_systemd(schedule, [f"{text.replace(open_step, mend)} Europe/Madrid"])


@pytest.mark.parametrize(
    "text", ["*:00/15", "*:03/7", "09..17:00/7", "00/6:00", "10/5:00", "*-*-01/2", "*-01/3-01"]
)
def test_an_open_step_that_systemd_gets_right_is_no_finding(text):
    schedule = cron_parse(text, tz="Europe/Madrid", dialect="systemd")
    assert agrees_with_systemd(schedule, [f"{text} Europe/Madrid"])
    assert open_steps_in(schedule) == []
