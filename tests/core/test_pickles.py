"""Pickled schedules outlive a release, because APScheduler's job stores keep them for years."""

import json
import pickle
import pickletools
import subprocess
import sys
import zlib
from base64 import b64decode
from pathlib import Path

import holidays
import pytest

import cronfp
from cronfp import Schedule, cron_parse, next_fire

# What 0.3.0 made of each expression: once when it was new, and once with its caches filled.
STORED = json.loads(Path(__file__).with_name("pickles-0.3.0.json").read_text())
SCHEDULES = [source for source in STORED if not source.startswith("next_fire")]


MIXED = 'at("2027-01-02T09:00+01:00") | at("2027-01-03T09:00+01:00") | "0 9 * * *" | "30 17 * * *"'


def evaluate(source):
    return eval(
        source, {name: getattr(cronfp, name) for name in dir(cronfp)}, {"holidays": holidays}
    )


def stored(source):
    return [zlib.decompress(b64decode(text)) for text in STORED[source]]


def first_fires(schedule):
    return list(next_fire(schedule, "2027-01-01T00:00Z")[:50])


@pytest.mark.parametrize("source", [source for source in SCHEDULES if source != MIXED])
def test_a_schedule_that_0_3_0_pickled_loads_and_fires(source):
    for schedule in map(pickle.loads, stored(source)):
        assert schedule == evaluate(source)
        assert first_fires(schedule) == first_fires(evaluate(source))


def test_a_stored_union_keeps_its_parts_with_no_zone_in_the_callers():
    for schedule in map(pickle.loads, stored(MIXED)):
        for each in (schedule, cronfp.loads(cronfp.dumps(schedule))):
            times = [f"{fire:%d %H:%M%z}" for fire in first_fires(each)[:4]]
            assert times == ["01 09:00+0000", "01 17:30+0000", "02 09:00+0100", "02 09:00+0000"]


def test_a_stream_that_0_3_0_pickled_loads():
    [source] = STORED.keys() - set(SCHEDULES)
    assert list(pickle.loads(stored(source)[0])) == list(evaluate(source))


def test_old_pickles_load_in_a_process_that_has_not_imported_cronfp():
    program = "import pickle, sys; print(repr(pickle.load(sys.stdin.buffer)))"
    [source] = (source for source in SCHEDULES if "&" in source)
    output = subprocess.check_output([sys.executable, "-c", program], input=stored(source)[-1])
    assert output.decode().strip() == repr(evaluate(source))


@pytest.mark.parametrize("source", SCHEDULES)
def test_a_new_pickle_names_only_loads(source):
    data = pickle.dumps(evaluate(source), protocol=3)
    names = [argument for code, argument, _ in pickletools.genops(data) if code.name == "GLOBAL"]
    assert names == ["cronfp loads"]
    assert pickle.loads(data) == evaluate(source)


class Noon(Schedule):
    def fires(self, start, *, reverse=False):
        return cron_parse("0 12 * * *").fires(start, reverse=reverse)


def test_a_combination_with_a_users_own_class_can_be_pickled():
    schedule = (Noon() | "0 9 * * *") - "* * * * sun"
    expected = first_fires(schedule)
    assert first_fires(pickle.loads(pickle.dumps(schedule))) == expected
