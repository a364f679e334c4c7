import inspect
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import yaml

import cronfp
from cronfp.cli.registry.cards import cards
from cronfp.cli.registry.index import write_registry

CARDS = cards({name: getattr(cronfp, name) for name in cronfp.__all__}, "1.0.0")
ROOT = Path(__file__).parents[2]


def test_cards_are_whole_and_their_references_resolve():
    fronts = {
        "{name}_{lang}_{domain}".format(**f): f
        for f in (next(yaml.safe_load_all(t)) for t in CARDS.values())
    }
    things = [getattr(cronfp, name) for name in cronfp.__all__]
    assert len(fronts) == sum(inspect.isfunction(each) or inspect.isclass(each) for each in things)
    for front in fronts.values():
        named = [
            *front["uses_types"],
            *front.get("uses_functions", ()),
            *front.get("returns", ()),
            front.get("error_type"),
        ]
        assert {*filter(None, named)} <= fronts.keys()
        assert (ROOT / front["file_path"]).is_file()
        if "purity" in front:
            assert front["tested"]
            assert bool(front["error_type"]) == (front["purity"] == "impure")
    required = [
        "cron_parse_py_core",
        "cron_next_py_core",
        "cron_match_py_core",
        "dag_ticker_py_infra",
    ]
    assert [fronts[key]["purity"] for key in required] == ["pure", "pure", "pure", "impure"]
    assert fronts["cron_parse_py_core"]["returns"] == ["cron_expression_py_core"]


def test_the_index_is_searchable_and_a_second_run_changes_nothing(tmp_path):
    write_registry(
        tmp_path,
        CARDS
        | {"python/types/core/gone.md": CARDS["python/types/core/due.md"].replace("due", "gone")},
    )
    assert {path.name for path in write_registry(tmp_path, CARDS)} == {"gone.md", "registry.db"}
    assert write_registry(tmp_path, CARDS) == []
    with closing(sqlite3.connect(tmp_path / "registry.db")) as db:
        assert db.execute("SELECT id FROM functions_fts('heat map')").fetchall() == [
            ("plot_calendar_py_infra",)
        ]


@pytest.mark.parametrize("name", ["registry.db", "python/functions/core/cron_next.md"])
@pytest.mark.parametrize("once_ours", [False, True])
def test_it_overwrites_nothing_of_anyone_elses(tmp_path, name, once_ours):
    if once_ours:
        write_registry(tmp_path, CARDS)
    else:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    if name.endswith(".db"):
        with closing(sqlite3.connect(tmp_path / name)) as db:
            db.execute("CREATE TABLE mine (a)")
    else:
        with (tmp_path / name).open("a") as card:
            card.write("my notes\n")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    with pytest.raises(cronfp.CronError, match="did not write"):
        write_registry(tmp_path, CARDS)
    assert {path: path.read_bytes() for path in tmp_path.rglob("*.*")} == before
