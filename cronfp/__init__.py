"""Cron schedules as lazy streams, and a scheduler for Dagu's DAGs.

>>> from cronfp import next_fire
>>> next_fire("0 9 * * mon-fri", "2027-01-01T12:00")[:2]
Fires(2027-01-04 09:00, 2027-01-05 09:00)

Text becomes a `Schedule`, a schedule gives `Fires`, and a ticker waits for each as it falls due.

Make a schedule    cron_parse, parse_schedule, at, interval, rrule, Dialect
Combine            a | b, a & b, a - b, union, and the methods of Schedule
Ask when           next_fire, prev_fire, between, windows, cron_next, cron_floor, cron_ceil,
                   cron_match
Understand one     explain, why, lint, gaps, diff, dst_report, plot_calendar
Store or carry     dumps, loads, convert
Many DAGs          DagDefinition, load_dags, load_crontab, find_schedules, timeline
Study them         simulate, durations_from, busiest, spread, reconcile, to_pandas, plot_timeline,
                   plot_load
Act on time        dag_ticker, async_ticker, LiveDags, SharedDags, FakeClock, SystemClock, now
Run and record     run_scheduler, run_dag, Store, Run

Every error is a `CronError`. The parsers of single fields are in `cronfp.core.fields`.
"""

from importlib import import_module

__version__ = "0.3.0"

# Each name loads on first use, so that importing brings in no YAML, SQLite or plotting library.
_STUB = __spec__.loader.get_data(f"{__file__}i").decode()
# From MODULE import NAME as NAME.
_IMPORTS = [line.split() for line in _STUB.splitlines() if line.startswith("from ")]
_MODULES = {words[3]: words[1] for words in _IMPORTS}

__all__ = sorted(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'cronfp' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(_MODULES[name], __name__), name)
    _attach_displays()
    return value


def __dir__() -> list[str]:
    return __all__


def _attach_displays() -> None:
    """Give schedules and fires what Jupyter shows.

    It is done here because `core` knows nothing of `explore`.
    """
    from cronfp.core.schedules.fires import Fires
    from cronfp.core.schedules.schedule import Schedule

    Schedule._repr_html_ = Fires._repr_html_ = _repr_html_


def _repr_html_(self: object) -> str:
    from cronfp.explore.display.html import to_html

    return to_html(self)
