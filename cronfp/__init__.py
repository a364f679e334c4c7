"""Cron schedules as lazy streams, and a scheduler for Dagu's DAGs.

>>> next_fire("0 9 * * mon-fri", "2027-01-01T12:00")[:2]
Fires(2027-01-04 09:00, 2027-01-05 09:00)
"""

from importlib import import_module
from typing import TYPE_CHECKING

from cronfp.core.errors import CronError
from cronfp.core.schedules.expression import CronExpression
from cronfp.core.schedules.fires import Fires
from cronfp.core.cron.grammar import cron_parse
from cronfp.core.schedules.queries import between, cron_match, cron_next, next_fire, prev_fire
from cronfp.core.schedules.schedule import Schedule

if TYPE_CHECKING:
    from cronfp.core.schedules.algebra import at
    from cronfp.core.dags.definition import DagDefinition, Due
    from cronfp.core.scheduling.records import Run
    from cronfp.core.dags.timeline import timeline
    from cronfp.explore.checks.measure import DstEffect, GapStats, ScheduleDiff, diff, dst_report, gaps
    from cronfp.explore.english.explain import explain
    from cronfp.explore.checks.lint import Finding, lint
    from cronfp.explore.fleet.concurrency import Peak, busiest
    from cronfp.explore.display.plots import plot_calendar, plot_load, plot_timeline
    from cronfp.explore.fleet.simulation import Simulation, Tally, simulate
    from cronfp.explore.fleet.spread import spread
    from cronfp.explore.english.why import why
    from cronfp.infra.clock import Clock, FakeClock, SystemClock, now
    from cronfp.infra.loaders.crontab import load_crontab
    from cronfp.infra.loaders.dagu import load_dags
    from cronfp.infra.runner.run import run_dag
    from cronfp.infra.scheduler.run import run_scheduler
    from cronfp.infra.store.store import Store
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
    "core.schedules.algebra": "at",
    "core.dags.definition": "DagDefinition Due",
    "core.scheduling.records": "Run",
    "core.dags.timeline": "timeline",
    "explore.checks.measure": "ScheduleDiff DstEffect GapStats diff dst_report gaps",
    "explore.english.explain": "explain",
    "explore.checks.lint": "Finding lint",
    "explore.fleet.concurrency": "Peak busiest",
    "explore.display.plots": "plot_calendar plot_load plot_timeline",
    "explore.fleet.simulation": "Simulation Tally simulate",
    "explore.fleet.spread": "spread",
    "explore.english.why": "why",
    "infra.clock": "Clock FakeClock SystemClock now",
    "infra.loaders.crontab": "load_crontab",
    "infra.loaders.dagu": "load_dags",
    "infra.runner.run": "run_dag",
    "infra.scheduler.run": "run_scheduler",
    "infra.store.store": "Store",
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
