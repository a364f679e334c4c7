"""A crontab is edited, under its scheduler or while that is down."""

from functools import partial

import pytest

from cronfp.scheduler.store.overview import overview
from tests.support.scenes import play, t

PRUNE = "* * * * * prune --days 30"
SYNC = "* * * * * sync"


@pytest.fixture(params=["live", "down"])
def edit(request, tmp_path, store):
    """Pause the job of a crontab's first line, save some later versions, and return what runs after
    the last.
    """
    tab = tmp_path / "tab"

    def edit(first, *later, pauses=True, minutes_between=1):
        tab.write_text(first)
        play(tab, store, "08:59", "08:59:30", crontab="user")
        with store._file.requests() as requests:
            paused = min(requests.dags_in(str(tmp_path)), key=lambda dag: dag.settings["line"])
            requests.set_paused(paused, pauses, t("08:59:40"))
        saves = [
            (f"09:{number * minutes_between:02}:20", text) for number, text in enumerate(later)
        ]
        if request.param == "live":
            cues = [(t(time), partial(tab.write_text, text)) for time, text in saves]
            play(tab, store, "08:59:50", "09:30:30", cues=cues, crontab="user")
        else:
            for (time, text), (end, _) in zip(saves, [*saves[1:], ("09:30:30", "")], strict=True):
                tab.write_text(text)
                play(tab, store, time, end, crontab="user")
        return launched_since(t("09:00:10"))

    def launched_since(time):
        with store._file.queries() as queries:
            lines = {dag.name: dag.settings["line"] for dag in queries.dags_in(str(tmp_path))}
        names = {run.dag for run in store.runs() if run.started and run.started > time}
        return sorted((lines[name], name.partition("-")[0]) for name in names)

    return edit


@pytest.mark.parametrize(
    "edited",
    [
        "* * * * * prune --days 60",
        "*/2 * * * * prune --days 30",
        "*/2 * * * * cd /srv && nice bin/prune --days 30 >> log",
        "# moved\n*/2 * * * * prune --all",
        f"# name: tidy\n{PRUNE}",
    ],
)
def test_a_pause_follows_an_edit_of_the_same_command(edit, edited):
    assert edit(PRUNE, edited) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("prune --days 30", "tidy --days 30"),
        ("python a.py >> log 2>&1", "python b.py >> log 2>&1"),
        ("curl -fsS https://a.example/run", "curl -fsS https://b.example/run"),
    ],
)
def test_a_pause_does_not_pass_to_an_unrelated_line(edit, old, new):
    assert edit(f"* * * * * {old}", f"* * * * * {new}") == [(1, new.split()[0])]


def test_a_named_line_stays_paused(edit):
    assert edit(f"# name: tidy\n{PRUNE}", "\n\n# name: tidy\n*/2 * * * * other") == []


def test_a_pause_outlasts_several_edits_and_their_undoing(edit):
    assert edit(PRUNE, "* * * * * prune --days 60", "* * * * * prune --days 90", PRUNE) == []


@pytest.mark.parametrize("minutes", [1, 10])
def test_a_pause_outlasts_a_typo(edit, minutes):
    edits = f"* * * * prune --days 60\n{SYNC}", f"* * * * * prune --days 60\n{SYNC}"
    assert edit(f"{PRUNE}\n{SYNC}", *edits, minutes_between=minutes) == [(2, "sync")]


def test_a_line_that_is_added_with_the_edit_is_not_paused(edit):
    assert edit(PRUNE, f"{SYNC}\n* * * * * prune --days 60") == [(1, "sync")]


def test_two_lines_of_one_program_are_distinguished_by_their_words(edit):
    before = "* * * * * prune /logs --days 30\n* * * * * prune /cache --days 30"
    after = "* * * * * prune /cache --days 60\n* * * * * prune /logs --days 60"
    assert edit(before, after) == [(1, "prune")]


def test_a_line_that_was_deleted_long_ago_pauses_no_other(edit):
    keep = "0 0 1 1 * yearly"
    assert edit(f"{PRUNE}\n{keep}", keep, f"{SYNC}\n{keep}", minutes_between=10) == [(1, "sync")]


def test_an_edit_is_no_loss(edit, store):
    edit(PRUNE, "* * * * * prune --days 60", pauses=False)
    [folder] = overview(store._file, t("09:31"))
    assert (len(folder.dags), folder.unscheduled) == (1, [])
