"""Run with `uv run --group bench python -m tests.benchmarks [PART ...]`. Prints Markdown."""

import platform
import sys
from importlib import import_module
from importlib.metadata import version

PEERS = [
    "croniter-rs",
    "cronsim",
    "croniter",
    "apscheduler",
    "pycron",
    "oncalendar",
    "aws-croniter",
]

print(
    f"Python {platform.python_version()} on {platform.machine()};",
    ", ".join(f"{p} {version(p)}" for p in PEERS),
)
for name in sys.argv[1:] or [
    "peers",
    "algebra",
    "cliffs",
    "rules",
    "english",
    "calendars",
    "frames",
    "simulation",
    "scale",
    "shared",
    "jobs",
    "jobs_chaos",
    "scheduler",
    "runs",
    "dagu",
    "chaos",
]:
    import_module(f"tests.benchmarks.{name}").main()
