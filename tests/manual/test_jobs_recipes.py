"""The manual's recipes for `Jobs`, each under its real server."""

import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

from cronfp import Jobs
from tests.support.manual import blocks, file_named_in
from tests.support.processes import eventually, lines


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """Save the recipes' files in a folder, and work there."""
    (tmp_path / "mysite").mkdir()
    for _, text in [*blocks("jobs.md", "python"), *blocks("web-services.md", "python")]:
        if name := file_named_in(text):
            (tmp_path / name).write_text(text)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DATABASE_URL", f"sqlite:///{tmp_path}/jobs.db")


@pytest.fixture
def jobs():
    return Jobs(os.environ["DATABASE_URL"])


def python(*arguments):
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True, timeout=120)


@contextmanager
def serving(*arguments):
    """Run a program on a listening socket, and stop it as a deploy would."""
    with socket.create_server(("127.0.0.1", 0)) as listener, Path("out").open("w") as out:
        argv = [sys.executable, *(word.format(fd=listener.fileno()) for word in arguments)]
        with subprocess.Popen(argv, stdout=out, pass_fds=[listener.fileno()]) as server:
            try:
                yield f"http://127.0.0.1:{listener.getsockname()[1]}"
            finally:
                server.send_signal(signal.SIGTERM)


def run_three_times(jobs, name):
    eventually(lambda: jobs.get(name))
    for _ in range(3):
        jobs.run_now(name)
    eventually(lambda: sum(run.trigger == "manual" for run in jobs.runs(name, "success")) == 3)


def test_the_script(jobs):
    with serving("script.py"):
        run_three_times(jobs, "report")
    assert len(lines("out")) == len(jobs.runs())


def test_the_unit_test():
    python("-m", "pytest", "test_report.py")


def test_fastapi(jobs):
    with serving(
        "-m", "uvicorn", "service:app", "--workers=3", "--fd={fd}", "--no-access-log"
    ) as url:
        for schedule, status in (("0 24 * * *", 422), ("@every 1s", 200)):
            answer = httpx.put(
                f"{url}/reminders/42", json={"schedule": schedule}, timeout=60, trust_env=False
            )
            assert answer.status_code == status
        eventually(lambda: len(jobs.runs(status="success")) >= 3)
    assert lines("out") == ["reminding 42"] * len(
        {run.scheduled for run in jobs.runs(status="success")}
    )


def test_django(jobs):
    database = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "site.db"}}
    settings = f"INSTALLED_APPS = ['django.contrib.sessions']\nDATABASES = {database}"
    Path("mysite/settings.py").write_text(settings)
    Path("gunicorn.conf.py").unlink()  # that is Flask's
    python("-m", "django", "migrate", "--settings=mysite.settings")
    with serving("-m", "gunicorn", "mysite.wsgi", "--workers=2", "--bind=fd://{fd}"):
        run_three_times(jobs, "clear_sessions")
    assert lines("out") == ["cleared 0 sessions"] * len(jobs.runs())


def test_flask_with_preload(jobs):
    with serving("-m", "gunicorn", "--preload", "--workers=3", "--bind=fd://{fd}", "shop:app"):
        run_three_times(jobs, "sync_stock")
    assert lines("out") == ["syncing the stock"] * len(jobs.runs())


def test_alembic_creates_the_tables_and_then_keeps_them(jobs):
    python("-m", "alembic", "init", "migrations")
    [recipe] = [
        text for _, text in blocks("web-services.md", "python") if "target_metadata" in text
    ]
    own = "from sqlalchemy import orm\nfrom script import jobs\nBase = orm.declarative_base()\n"
    url = "config.set_main_option('sqlalchemy.url', 'sqlite:///jobs.db')"
    env = Path("migrations/env.py")
    env.write_text(env.read_text().replace("target_metadata = None", own + recipe + url))
    python("-m", "alembic", "revision", "--autogenerate")
    python("-m", "alembic", "upgrade", "head")
    with serving("script.py"):
        run_three_times(jobs, "report")
    python("-m", "alembic", "check")
