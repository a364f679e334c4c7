"""The real systemd's answers, where `systemd-analyze` is installed."""

import re
import shutil
import subprocess
from datetime import datetime

import pytest

PROGRAM = shutil.which("systemd-analyze")
needs_systemd = pytest.mark.skipif(PROGRAM is None, reason="systemd-analyze is not installed")


def systemd_fires(text, after, count):
    """The timestamps of an event's next fires. Where systemd fails, there are fewer."""
    options = [f"--iterations={count}", f"--base-time=@{after.timestamp():.0f}"]
    done = subprocess.run(
        [PROGRAM, "calendar", *options, "--", text],
        capture_output=True,
        text=True,
        env={"TZ": "UTC"},
    )
    times = re.findall(r"(?:elapse|#\d+): \w+ (\S+ \S+) UTC", done.stdout)
    return [datetime.fromisoformat(f"{time}Z").timestamp() for time in times]
