"""Cron schedules as lazy streams, and a scheduler for Dagu's DAGs.

>>> from cronfp import next_fire
>>> next_fire("0 9 * * mon-fri", "2027-01-01T12:00")[:2]
Fires(2027-01-04 09:00, 2027-01-05 09:00)

Text becomes a `Schedule`, a schedule gives `Fires`, and a ticker waits for each as it falls due.

Make a schedule    cron_parse, parse_schedule, at, interval, rrule, load_calendar, Dialect
Combine            a | b, a & b, a - b, union, and the methods of Schedule
Ask when           next_fire, prev_fire, between, windows, cron_next, cron_floor, cron_ceil,
                   cron_match
Understand one     explain, why, lint, gaps, diff, dst_report, plot_calendar
Store or carry     dumps, loads, convert
Many DAGs          DagDefinition, load_dags, load_crontab, find_schedules, timeline
Study them         simulate, durations_from, busiest, spread, reconcile, to_pandas, plot_timeline,
                   plot_load
Act on time        dag_ticker, async_ticker, LiveDags, SharedDags, FakeClock, SystemClock, now
Run functions      Jobs, current_run
Run DAG files      run_scheduler, run_dag, Store, Run

Every error is a `CronError`. The parsers of single fields are in `cronfp.core.fields`.
"""

from importlib import import_module

TYPE_CHECKING = False  # importing `typing` would take longer than all the rest of this file

__version__ = "0.4.0"

# Type checkers and PyInstaller read these imports. They never run.
if TYPE_CHECKING:
    from cronfp.audit.finding import find_schedules as find_schedules
    from cronfp.core.algebra.serialize import dumps as dumps
    from cronfp.core.algebra.serialize import loads as loads
    from cronfp.core.algebra.union import union as union
    from cronfp.core.convert.convert import convert as convert
    from cronfp.core.cron.abilities import Abilities as Abilities
    from cronfp.core.cron.abilities import Notation as Notation
    from cronfp.core.cron.dialect import DayRule as DayRule
    from cronfp.core.cron.dialect import Dialect as Dialect
    from cronfp.core.cron.dialect import Dst as Dst
    from cronfp.core.cron.dialect import Layout as Layout
    from cronfp.core.cron.dialect import Refusal as Refusal
    from cronfp.core.cron.dialects import AnyDialect as AnyDialect
    from cronfp.core.dags.definition import DagDefinition as DagDefinition
    from cronfp.core.dags.definition import DagList as DagList
    from cronfp.core.dags.definition import Dags as Dags
    from cronfp.core.dags.definition import Due as Due
    from cronfp.core.dags.definition import OverlapPolicy as OverlapPolicy
    from cronfp.core.dags.definition import Schedules as Schedules
    from cronfp.core.dags.findings import DagFinding as DagFinding
    from cronfp.core.dags.findings import Finding as Finding
    from cronfp.core.dags.timeline import timeline as timeline
    from cronfp.core.errors import CronError as CronError
    from cronfp.core.fields import Field as Field
    from cronfp.core.fields import Parser as Parser
    from cronfp.core.records import Run as Run
    from cronfp.core.records import Status as Status
    from cronfp.core.records import Trigger as Trigger
    from cronfp.core.schedules.expression import CronExpression as CronExpression
    from cronfp.core.schedules.fires import Fires as Fires
    from cronfp.core.schedules.lookups import cron_ceil as cron_ceil
    from cronfp.core.schedules.lookups import cron_floor as cron_floor
    from cronfp.core.schedules.lookups import cron_match as cron_match
    from cronfp.core.schedules.parse import cron_parse as cron_parse
    from cronfp.core.schedules.parse import parse_schedule as parse_schedule
    from cronfp.core.schedules.queries import Window as Window
    from cronfp.core.schedules.queries import between as between
    from cronfp.core.schedules.queries import cron_next as cron_next
    from cronfp.core.schedules.queries import next_fire as next_fire
    from cronfp.core.schedules.queries import prev_fire as prev_fire
    from cronfp.core.schedules.queries import windows as windows
    from cronfp.core.schedules.rrule.recurrence import rrule as rrule
    from cronfp.core.schedules.schedule import Dates as Dates
    from cronfp.core.schedules.schedule import Schedule as Schedule
    from cronfp.core.schedules.simple import at as at
    from cronfp.core.schedules.simple import interval as interval
    from cronfp.core.times.durations import Duration as Duration
    from cronfp.core.times.instants import When as When
    from cronfp.core.times.periods import Period as Period
    from cronfp.core.times.zones import Zone as Zone
    from cronfp.explore.checks.dst import DagDstEffect as DagDstEffect
    from cronfp.explore.checks.dst import DstEffect as DstEffect
    from cronfp.explore.checks.dst import Effect as Effect
    from cronfp.explore.checks.dst import dst_report as dst_report
    from cronfp.explore.checks.lint import lint as lint
    from cronfp.explore.checks.measure import GapStats as GapStats
    from cronfp.explore.checks.measure import ScheduleDiff as ScheduleDiff
    from cronfp.explore.checks.measure import diff as diff
    from cronfp.explore.checks.measure import gaps as gaps
    from cronfp.explore.display.frames import to_pandas as to_pandas
    from cronfp.explore.display.plots.calendar import plot_calendar as plot_calendar
    from cronfp.explore.display.plots.load import plot_load as plot_load
    from cronfp.explore.display.plots.timeline import plot_timeline as plot_timeline
    from cronfp.explore.english.explain import explain as explain
    from cronfp.explore.english.why import why as why
    from cronfp.explore.fleet.chance import Failures as Failures
    from cronfp.explore.fleet.chance import RecordedDurations as RecordedDurations
    from cronfp.explore.fleet.chance import durations_from as durations_from
    from cronfp.explore.fleet.concurrency import Durations as Durations
    from cronfp.explore.fleet.concurrency import Peak as Peak
    from cronfp.explore.fleet.concurrency import busiest as busiest
    from cronfp.explore.fleet.reconcile import Reconciled as Reconciled
    from cronfp.explore.fleet.reconcile import reconcile as reconcile
    from cronfp.explore.fleet.simulation import Simulation as Simulation
    from cronfp.explore.fleet.simulation import simulate as simulate
    from cronfp.explore.fleet.spread import spread as spread
    from cronfp.explore.fleet.summary import Tally as Tally
    from cronfp.infra.calendar_files import load_calendar as load_calendar
    from cronfp.infra.clock import Clock as Clock
    from cronfp.infra.clock import FakeClock as FakeClock
    from cronfp.infra.clock import SystemClock as SystemClock
    from cronfp.infra.clock import now as now
    from cronfp.infra.shared.dags import SharedDags as SharedDags
    from cronfp.infra.shared.errors import DatabaseUnavailable as DatabaseUnavailable
    from cronfp.infra.tickers.async_ticker import async_ticker as async_ticker
    from cronfp.infra.tickers.live import LiveDags as LiveDags
    from cronfp.infra.tickers.ticker import OnMissed as OnMissed
    from cronfp.infra.tickers.ticker import dag_ticker as dag_ticker
    from cronfp.jobs.calls import current_run as current_run
    from cronfp.jobs.jobs import Jobs as Jobs
    from cronfp.jobs.running import RunningJobs as RunningJobs
    from cronfp.jobs.store.job_rows import Job as Job
    from cronfp.scheduler.loop.loop import OnStop as OnStop
    from cronfp.scheduler.run import run_scheduler as run_scheduler
    from cronfp.scheduler.store.store import Store as Store
    from cronfp.scheduler.workers.actions import Action as Action
    from cronfp.workflows.loaders.crontab import load_crontab as load_crontab
    from cronfp.workflows.loaders.dagu import load_dags as load_dags
    from cronfp.workflows.runner.run import run_dag as run_dag
    from cronfp.workflows.steps.progress import StepResult as StepResult

# Each name is imported on first use, so `import cronfp` loads no YAML, SQL or plotting library.
_NAMES_BY_MODULE = {
    "audit.finding": "find_schedules",
    "core.algebra.serialize": "dumps loads",
    "core.algebra.union": "union",
    "core.convert.convert": "convert",
    "core.cron.abilities": "Abilities Notation",
    "core.cron.dialect": "DayRule Dialect Dst Layout Refusal",
    "core.cron.dialects": "AnyDialect",
    "core.dags.definition": "DagDefinition DagList Dags Due OverlapPolicy Schedules",
    "core.dags.findings": "DagFinding Finding",
    "core.dags.timeline": "timeline",
    "core.errors": "CronError",
    "core.fields": "Field Parser",
    "core.records": "Run Status Trigger",
    "core.schedules.expression": "CronExpression",
    "core.schedules.fires": "Fires",
    "core.schedules.lookups": "cron_ceil cron_floor cron_match",
    "core.schedules.parse": "cron_parse parse_schedule",
    "core.schedules.queries": "Window between cron_next next_fire prev_fire windows",
    "core.schedules.rrule.recurrence": "rrule",
    "core.schedules.schedule": "Dates Schedule",
    "core.schedules.simple": "at interval",
    "core.times.durations": "Duration",
    "core.times.instants": "When",
    "core.times.periods": "Period",
    "core.times.zones": "Zone",
    "explore.checks.dst": "DagDstEffect DstEffect Effect dst_report",
    "explore.checks.lint": "lint",
    "explore.checks.measure": "GapStats ScheduleDiff diff gaps",
    "explore.display.frames": "to_pandas",
    "explore.display.plots.calendar": "plot_calendar",
    "explore.display.plots.load": "plot_load",
    "explore.display.plots.timeline": "plot_timeline",
    "explore.english.explain": "explain",
    "explore.english.why": "why",
    "explore.fleet.chance": "Failures RecordedDurations durations_from",
    "explore.fleet.concurrency": "Durations Peak busiest",
    "explore.fleet.reconcile": "Reconciled reconcile",
    "explore.fleet.simulation": "Simulation simulate",
    "explore.fleet.spread": "spread",
    "explore.fleet.summary": "Tally",
    "infra.calendar_files": "load_calendar",
    "infra.clock": "Clock FakeClock SystemClock now",
    "infra.shared.dags": "SharedDags",
    "infra.shared.errors": "DatabaseUnavailable",
    "infra.tickers.async_ticker": "async_ticker",
    "infra.tickers.live": "LiveDags",
    "infra.tickers.ticker": "OnMissed dag_ticker",
    "jobs.calls": "current_run",
    "jobs.jobs": "Jobs",
    "jobs.running": "RunningJobs",
    "jobs.store.job_rows": "Job",
    "scheduler.loop.loop": "OnStop",
    "scheduler.run": "run_scheduler",
    "scheduler.store.store": "Store",
    "scheduler.workers.actions": "Action",
    "workflows.loaders.crontab": "load_crontab",
    "workflows.loaders.dagu": "load_dags",
    "workflows.runner.run": "run_dag",
    "workflows.steps.progress": "StepResult",
}
_MODULES = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names.split()}

# Hidden from type checkers, which would otherwise accept any misspelt name.
if not TYPE_CHECKING:
    __all__ = sorted(_MODULES)

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'cronfp' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"cronfp.{_MODULES[name]}"), name)
        _attach_displays()
        return value


def __dir__() -> list[str]:
    return sorted(_MODULES)


def _attach_displays() -> None:
    """Give schedules and fires what Jupyter shows.

    It is done here because `core` knows nothing of `explore`.
    """
    from cronfp.core.schedules.fires import Fires
    from cronfp.core.schedules.schedule import Schedule

    Schedule._repr_html_ = Fires._repr_html_ = _repr_html_  # type: ignore[attr-defined]


def _repr_html_(self: object) -> str:
    from cronfp.explore.display.html import to_html

    return to_html(self)  # type: ignore[arg-type]
