"""The command that lists what became of each fire."""

import re
import shlex
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, tzinfo
from itertools import islice
from typing import Annotated, get_args

from typer import Argument, Option

from cronfp.cli import completion
from cronfp.cli.options import AsJson, Name, State, Tz
from cronfp.cli.output import TableRow, show_info, show_json, show_table, show_wrapped, wall_time
from cronfp.cli.stores import commands_of, existing_store, selected_dags
from cronfp.core.dags.definition import with_command
from cronfp.core.errors import CronError, did_you_mean, quote
from cronfp.core.records import Params, Run, Status, short_id
from cronfp.core.times.durations import roughly, to_timedelta
from cronfp.core.times.instants import instant, shift, to_datetime
from cronfp.core.times.zones import zone_of
from cronfp.infra.clock import local_zone, now


def history(
    dag: Annotated[
        str | None,
        Argument(metavar="DAG", help="Show only this DAG.", autocompletion=completion.dag_names),
    ] = None,
    statuses: Annotated[
        list[str] | None,
        Option(
            "--status",
            metavar="STATUS",
            help="Show only this status. Repeatable.",
            autocompletion=completion.statuses,
        ),
    ] = None,
    since: Annotated[
        str | None,
        Option(
            metavar="AGO|TIME",
            help="Show only the last 12h or 7d, say, or the records since a date.",
        ),
    ] = None,
    count: Annotated[
        int | None, Option("-n", min=1, metavar="N", help="Show only the latest N records.")
    ] = None,
    state: State = None,
    name: Name = None,
    tz: Tz = None,
    as_json: AsJson = False,
) -> None:
    """List past runs, and skipped or missed fires, oldest first.

    Example: cronfp history --status failed --since 12h
    """
    store = existing_store(state)
    zone = zone_of(tz)
    wanted = _statuses(statuses or [])
    start = _since(since, zone) if since else None
    with store.queries() as queries:
        runs = list(
            islice(queries.newest_runs(selected_dags(queries, dag, name), wanted, start), count)
        )
        runs.reverse()
        commands = commands_of(queries, runs)
        params = {run.id: queries.params_of(run) for run in runs if run.trigger != "schedule"}
    if not runs:
        show_info("no runs match" if wanted or since else f"no runs in {store.path}")
    elif as_json:
        for run in runs:
            show_json(_in_zone(run, zone) | {"params": _words(params.get(run.id, ()))})
    else:
        _show_runs(runs, params, zone or runs[-1].scheduled.tzinfo)
        for job in sorted({run.dag for run in runs}):
            if commands.get(job):
                show_wrapped(with_command(job, commands[job]))


def _statuses(options: Sequence[str]) -> set[str]:
    known = get_args(Status)
    wanted = {word.strip().lower() for option in options for word in option.split(",")}
    for word in wanted - set(known):
        remedy = did_you_mean(word, known) or f"choose from {', '.join(known)}"
        raise CronError(f"there is no status {quote(word)}", field="--status", remedy=remedy)
    return wanted


def _since(text: str, zone: tzinfo | None) -> datetime:
    if re.match(r"\d{4}-", text):
        return to_datetime(text, zone or local_zone())
    return shift(now(UTC), -to_timedelta(text, "--since"))


def _in_zone(run: Run, zone: tzinfo | None) -> dict[str, object]:
    fields = run._asdict()
    times = {key: value for key, value in fields.items() if isinstance(value, datetime)}
    return fields | {key: to_datetime(time, zone) for key, time in times.items()}


def _words(params: Params) -> list[str]:
    """Format params as they were given to `cronfp start`."""
    return [f"{name}={value}" if name else value for name, value in params]


def _show_runs(runs: Sequence[Run], params: Mapping[str, Params], zone: tzinfo | None) -> None:
    has_triggers = any(run.trigger != "schedule" for run in runs)
    headings = ["DAG", f"SCHEDULED ({_short_name(zone)})", "STATUS"]
    if has_triggers:
        headings.append("TRIGGER")
    rows = [_row(run, params.get(run.id, ()), zone, has_triggers) for run in runs]
    show_table([*headings, "TOOK", "ID"], rows)


def _short_name(zone: tzinfo | None) -> str:
    """Shorten `Europe/Madrid` to `Madrid`. An abbreviation would be wrong across a clock change."""
    return str(zone).rpartition("/")[2]


def _row(run: Run, params: Params, zone: tzinfo | None, has_triggers: bool) -> TableRow:
    cells = [run.dag, wall_time(to_datetime(run.scheduled, zone)), run.status]
    if has_triggers:
        cells.append(run.trigger)
    reason = run.reason or ""
    if run.count > 1:
        reason = f"{run.count:,} fires, to {wall_time(to_datetime(run.last, zone))}: {reason}"
    if run.status == "skipped" and not run.started:
        return TableRow(cells, rest=reason)  # it has no logs, so its ID is of no use
    took = ""
    if run.started and run.finished:
        took = roughly(instant(run.finished) - instant(run.started))
    notes = [reason] if reason else []
    if params:
        notes.append(f"with {shlex.join(_words(params))}")
    return TableRow([*cells, took, short_id(run.id)], "; ".join(notes))
