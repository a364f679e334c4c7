"""Seeded chaos on a fake clock: crashes, failures, edits and pauses, across several workers."""

import random
from collections import Counter
from contextlib import suppress
from datetime import timedelta
from itertools import pairwise

import pytest
from toolz import groupby

from cronfp import current_run
from tests.support.scenes import t

POLICIES = ["skip", "all", "latest", "allow"]


class Crash(BaseException):
    pass


@pytest.mark.parametrize("seed", range(3))
def test_every_fire_ends_in_a_final_record(seed, new_jobs, clock):
    chance = random.Random(seed)
    calls = Counter()
    is_calm = False

    def work():
        calls[current_run().id] += 1
        if is_calm:
            return
        clock.advance(timedelta(seconds=chance.choice([0, 0, 5, 100])))
        if chance.random() < 0.1:
            raise Crash
        assert chance.random() < 0.8

    def new_worker():
        jobs = new_jobs()
        for policy in POLICIES:
            options = {
                "retries": chance.randrange(3),
                "retry_wait": "90s",
                "overlap_policy": policy,
            }
            jobs.schedule("* * * * *", name=policy, **options)(work)
        return jobs

    for _ in range(25):
        jobs = new_worker()
        chance.choice([jobs.pause, jobs.resume, jobs.resume])(chance.choice(POLICIES))
        with suppress(Crash):
            jobs.run(until=clock.now() + timedelta(minutes=2), grace=0)
        clock.advance(timedelta(seconds=chance.choice([0, 10, 200])))
    is_calm = True
    for policy in POLICIES:
        jobs.resume(policy)
    jobs.run(until=clock.now().replace(second=59) + timedelta(minutes=5))

    runs = jobs.runs()
    assert not [run for run in runs if run.status in ("pending", "running")]
    assert calls == Counter(run.id for run in runs if run.started)
    for of_job in groupby(lambda run: run.dag, runs).values():
        firsts = [run for run in of_job if run.attempt == 1]
        assert firsts[0].scheduled == t("09:00")
        assert {b.scheduled - a.last for a, b in pairwise(firsts)} == {timedelta(minutes=1)}
        for earlier, later in pairwise(of_job):
            assert later.attempt == 1 or earlier.status in ("failed", "interrupted")
            assert earlier.status != "interrupted" or later.scheduled == earlier.scheduled
