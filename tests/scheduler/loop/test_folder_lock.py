"""Two schedulers on one folder, with different state files."""

import sys
from contextlib import closing

import pytest

from cronfp import CronError
from cronfp.scheduler.loop.folder_lock import FolderLock
from cronfp.scheduler.sources.source import DagLocation
from tests.support.processes import cronfp
from tests.support.site import stop

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the locks are Linux's")


@pytest.fixture
def lock(tmp_path):
    def lock(state, name=None, file=None, folder=tmp_path):
        return FolderLock(
            folder, DagLocation(folder, name, file and frozenset([file])), tmp_path / state
        )

    return lock


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({}, {}),
        ({"name": "a"}, {"name": "a"}),
        ({"name": "a"}, {}),
        ({"file": "a"}, {}),
        ({}, {"file": "a"}),
    ],
)
def test_the_second_is_refused_until_the_first_has_gone(lock, first, second):
    with closing(lock("one.db", **first)), pytest.raises(CronError, match="another state file"):
        lock("two.db", **second)
    lock("two.db", **second).close()


def test_a_competitor_is_found_among_many_other_lock_holders(lock):
    others = [lock("one.db"), *(lock(f"{name}.db", name) for name in "abcdef")]
    for name in "abcdef":
        with pytest.raises(CronError):
            lock("two.db", name)
    for other in others:
        other.close()


def test_those_of_different_files_or_of_one_state_file_do_not_compete(lock):
    held = [lock("one.db", file="a"), lock("two.db", file="b"), lock("one.db", file="a")]
    with pytest.raises(CronError):
        lock("two.db", file="a")
    for each in held:
        each.close()


def test_the_lock_follows_a_link_that_is_repointed(lock, tmp_path):
    for release in "12":
        (tmp_path / release).mkdir()
    (tmp_path / "current").symlink_to("1")
    with closing(lock("one.db", folder=tmp_path / "current")) as first:
        (tmp_path / "current").unlink()
        (tmp_path / "current").symlink_to("2")
        first.on_iteration(None)
        with pytest.raises(CronError):
            lock("two.db", folder=tmp_path / "2")


def test_the_command_refuses_unless_it_has_a_name(site):
    site.write("a", "true")
    site.serve()
    done = cronfp("run", site.root, "--dialect", "seconds", "--state", site.root / "other.db")
    assert (done.returncode, "--name" in done.stderr) == (1, True)
    site.state = site.root / "other.db"
    assert stop(site.serve("--name", "staging")) == 0
