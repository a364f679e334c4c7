import sys
from datetime import timedelta

import pytest
from matplotlib import pyplot

from cronfp import (
    CronError,
    cron_parse,
    next_fire,
    plot_calendar,
    plot_load,
    plot_timeline,
    simulate,
)

HOSTILE = "<script>$\\bad{$\x1b"
SIMULATION = simulate(
    {HOSTILE: "0 * * * *"},
    "2027-01-01",
    "2027-01-02",
    outages=[("2027-01-01T02:30", "2027-01-01T06:30")],
    tz="Asia/Tokyo",
)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


def test_a_schedule_shows_its_description_fields_and_findings():
    html = cron_parse("*/7 9 * * mon")._repr_html_()
    assert [part for part in ("on Mondays", "day of week", "uneven-step") if part not in html] == []
    assert "except" in (cron_parse("@daily") - "@weekly")._repr_html_()


def test_showing_fires_consumes_none():
    fires = next_fire("@daily", "2027-01-01")
    assert "2027-01-09" in fires._repr_html_()
    assert next(fires).day == 2
    assert "No fires" in next_fire("0 0 31 2 *", "2027-01-01")._repr_html_()


def test_users_text_stays_text():
    assert "&lt;script&gt;" in SIMULATION._repr_html_()
    assert "<script>" not in SIMULATION._repr_html_()
    assert "\x1b" not in repr(SIMULATION)


def test_the_timeline_names_statuses_outages_and_the_zone():
    ax = plot_timeline(SIMULATION)
    ax.figure.canvas.draw()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [
        "success",
        "missed",
        "outage",
    ]
    assert "Asia/Tokyo" in ax.get_xlabel()
    assert plot_timeline([]).get_legend() is None


def test_the_calendar_counts_each_day():
    _, ax = pyplot.subplots()
    assert plot_calendar("0 * * * *", 2027, tz="Europe/Madrid", ax=ax) is ax
    counts = sorted(ax.collections[0].get_array().compressed())
    assert counts == [23, *[24] * 363, 25]
    assert "Europe/Madrid" in ax.get_xlabel()


def test_the_load_follows_the_durations():
    durations = dict.fromkeys("ab", timedelta(hours=12))
    ax = plot_load(
        {"a": "0 0 * * *", "b": "0 6 * * *"}, "2027-01-01", "2027-01-02", durations=durations
    )
    assert list(ax.patches[0].get_data().values[36::72]) == [1, 2, 1, 0]


def test_without_matplotlib_it_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(CronError, match=r"\[plot\]"):
        plot_calendar("@daily", 2027)
