"""Cron schedules as lazy streams, and a scheduler for Dagu's DAGs.

>>> next_fire("0 9 * * mon-fri", "2027-01-01T12:00")[:2]
Fires(2027-01-04 09:00, 2027-01-05 09:00)
"""

from importlib import import_module
from typing import TYPE_CHECKING

from cronfp.core.errors import CronError
from cronfp.core.expression import CronExpression
from cronfp.core.fires import Fires
from cronfp.core.parser import cron_parse
from cronfp.core.queries import between, cron_match, cron_next, next_fire, prev_fire
from cronfp.core.schedule import Schedule

if TYPE_CHECKING:
    from cronfp.core.algebra import at
    from cronfp.core.dag import DagDefinition, Due
    from cronfp.core.runs import Run
    from cronfp.core.timeline import timeline
    from cronfp.explore.analysis import DstEffect, GapStats, ScheduleDiff, diff, dst_report, gaps
    from cronfp.explore.explain import explain
    from cronfp.explore.lint import Finding, lint
    from cronfp.explore.load import Peak, busiest
    from cronfp.explore.plots import plot_calendar, plot_load, plot_timeline
    from cronfp.explore.simulation import Simulation, Tally, simulate
    from cronfp.explore.spread import spread
    from cronfp.explore.why import why
    from cronfp.infra.clock import Clock, FakeClock, SystemClock, now
    from cronfp.infra.crontab import load_crontab
    from cronfp.infra.dag_files import load_dags
    from cronfp.infra.runner import run_dag
    from cronfp.infra.scheduler import run_scheduler
    from cronfp.infra.store import Store
    from cronfp.infra.ticker import dag_ticker
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'cronfp' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"cronfp.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return __all__


# These load on first use, so that `import cronfp` brings in no YAML, SQLite, plotting or CLI library.
_LAZY = {
    "core.algebra": "at",
    "core.dag": "DagDefinition Due",
    "core.runs": "Run",
    "core.timeline": "timeline",
    "explore.analysis": "ScheduleDiff DstEffect GapStats diff dst_report gaps",
    "explore.explain": "explain",
    "explore.lint": "Finding lint",
    "explore.load": "Peak busiest",
    "explore.plots": "plot_calendar plot_load plot_timeline",
    "explore.simulation": "Simulation Tally simulate",
    "explore.spread": "spread",
    "explore.why": "why",
    "infra.clock": "Clock FakeClock SystemClock now",
    "infra.crontab": "load_crontab",
    "infra.dag_files": "load_dags",
    "infra.runner": "run_dag",
    "infra.scheduler": "run_scheduler",
    "infra.store": "Store",
    "infra.ticker": "dag_ticker",
}
_HOMES = {name: module for module, names in _LAZY.items() for name in names.split()}

__all__ = [
    "Clock",
    "CronError",
    "CronExpression",
    "DagDefinition",
    "DstEffect",
    "Due",
    "FakeClock",
    "Finding",
    "Fires",
    "GapStats",
    "Peak",
    "Run",
    "Schedule",
    "ScheduleDiff",
    "Simulation",
    "Store",
    "SystemClock",
    "Tally",
    "at",
    "between",
    "busiest",
    "cron_match",
    "cron_next",
    "cron_parse",
    "dag_ticker",
    "diff",
    "dst_report",
    "explain",
    "gaps",
    "lint",
    "load_crontab",
    "load_dags",
    "next_fire",
    "now",
    "plot_calendar",
    "plot_load",
    "plot_timeline",
    "prev_fire",
    "run_dag",
    "run_scheduler",
    "simulate",
    "spread",
    "timeline",
    "why",
]
