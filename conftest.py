"""Set-up shared by the tests and by the examples in docstrings."""

import os

import pytest
from hypothesis import HealthCheck, settings

from cronfp import Store

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("thorough", settings.get_profile("quick"), derandomize=False, max_examples=3000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))
os.environ["MPLBACKEND"] = "Agg"


@pytest.fixture(autouse=True)
def _private_home(tmp_path_factory, monkeypatch, doctest_namespace):
    """No test sees the user's own Dagu folders or state file."""
    for name in [
        name for name in os.environ if name.startswith(("DAGU_", "XDG_", "CRONFP_NOTIFY", "CRONFP_HEARTBEAT"))
    ]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.setenv("SHELL", "/bin/sh")
    doctest_namespace["folder"] = tmp_path_factory.mktemp("example")


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "state" / "state.db")
