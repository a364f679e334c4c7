"""What the page of guarantees says of a wrong clock, for each way to act on a schedule."""

import pytest

from cronfp import FakeClock, Jobs, SharedDags, Store, current_run, dag_ticker, run_scheduler

DAILY = "0 9 * * *"


def with_a_shared_ticker(file, clock, until, act):
    shared = SharedDags(f"sqlite:///{file}", clock=clock)
    shared["report"] = DAILY
    for _, time in dag_ticker(shared, clock, until=until):
        act(time)


def with_jobs(file, clock, until, act):
    jobs = Jobs(f"sqlite:///{file}", clock=clock)

    @jobs.schedule(DAILY)
    def report():
        act(current_run().scheduled)

    jobs.run(until=until)


def with_the_scheduler(file, clock, until, act):
    store = Store(file)
    dags = {"report": DAILY}
    run_scheduler(dags, lambda due: act(due.time), clock=clock, until=until, store=store, name="a")


@pytest.fixture(params=[with_a_shared_ticker, with_jobs, with_the_scheduler])
def days_run(request, tmp_path):
    """Start at one time in 2027 and stop at another. Return the days whose fires were run."""

    def days_run(start, until):
        fires = []
        clock = FakeClock(f"2027-{start}Z")
        request.param(tmp_path / "a.db", clock, f"2027-{until}Z", fires.append)
        return [fire.day for fire in fires]

    return days_run


def test_a_clock_that_is_set_back_repeats_no_fire(days_run):
    assert days_run("01-01T08:00", "01-03T08:00") == [1, 2]
    assert days_run("01-01T08:00", "01-04T08:00") == [3]


def test_a_job_carries_on_after_a_jump_forward_is_corrected(days_run):
    assert days_run("01-01T08:00", "01-02T08:00") == [1]
    assert days_run("01-20T08:59", "01-20T10:00")[-1] == 20
    assert days_run("01-02T08:00", "01-04T08:00") == [2, 3]
    assert 20 not in days_run("01-20T08:00", "01-21T08:00")


def test_a_job_carries_on_after_a_wrong_clock_with_many_outages(days_run):
    assert days_run("01-01T08:00", "01-02T08:00") == [1]
    for month in range(2, 13):
        days_run(f"{month:02}-01T08:00", f"{month:02}-02T08:00")
    assert days_run("01-02T08:00", "01-04T08:00") == [2, 3]


def test_a_new_schedule_fires_in_the_time_that_a_wrong_clock_had_passed(tmp_path):
    with_a_shared_ticker(tmp_path / "a.db", FakeClock("2027-01-01T08:00Z"), "2027-01-09", print)
    clock = FakeClock("2027-01-02T08:00Z")
    shared = SharedDags(f"sqlite:///{tmp_path}/a.db", clock=clock)
    shared["report"] = "0 12 * * *"
    assert next(dag_ticker(shared, clock)).time.day == 2
