"""Set-up shared by the tests and by the examples in docstrings."""

import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from cronfp import Store
from cronfp.scheduler.store.state_file import StateFile

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile(
    "thorough", settings.get_profile("quick"), derandomize=False, max_examples=3000
)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))
os.environ["MPLBACKEND"] = "Agg"

if sys.dont_write_bytecode:
    # Hundreds of commands are run, and each would take four times as long if it compiled its own
    # imports.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ["PYTHONPYCACHEPREFIX"] = str(Path(__file__).parent / ".pytest_cache" / "bytecode")


@pytest.fixture(scope="session")
def path_without_dagu(tmp_path_factory):
    """`PATH`, with links to its other programs in place of each folder that holds a `dagu`."""
    folders = []
    for folder in map(Path, os.get_exec_path()):
        if (folder / "dagu").exists():
            others = [program for program in folder.iterdir() if program.name != "dagu"]
            folder = tmp_path_factory.mktemp("bin")
            for program in others:
                (folder / program.name).symlink_to(program)
        folders.append(str(folder))
    return os.pathsep.join(folders)


@pytest.fixture(autouse=True)
def _private_home(tmp_path_factory, monkeypatch, doctest_namespace, path_without_dagu):
    """No test sees the user's own state file, Dagu's folders or, unless it asks for that, Dagu
    itself.
    """
    monkeypatch.setenv("PATH", path_without_dagu)
    for name in [
        name
        for name in os.environ
        if name.startswith(("DAGU_", "XDG_", "CRONFP_NOTIFY", "CRONFP_HEARTBEAT"))
    ]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.setenv("SHELL", "/bin/sh")
    doctest_namespace["folder"] = tmp_path_factory.mktemp("example")


class ImpatientFile(StateFile):
    """Waits only a moment for another writer: a fake clock's scheduler would wait in real time."""

    def connect(self, timeout=10):
        return super().connect(timeout=0.01)


@pytest.fixture
def impatient_store(store):
    impatient = Store(store.path)
    impatient._file = ImpatientFile(store.path)
    return impatient


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "state" / "state.db")
