"""The command that lists every schedule in a repository, whichever system runs it."""

import os
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from cronfp.audit.finding import Survey, survey
from cronfp.cli.files import findings_by_dag, next_line, next_start
from cronfp.cli.options import AsJson, Tz
from cronfp.cli.output import show, show_error, show_info, show_json, show_wrapped
from cronfp.core.dags.definition import DagDefinition
from cronfp.core.dags.findings import Finding
from cronfp.core.english.words import counted
from cronfp.core.times.instants import format_time, shift
from cronfp.explore.english.explain import explain
from cronfp.explore.fleet.concurrency import Peak, collisions
from cronfp.infra.clock import now

_LOOKED_AT = timedelta(days=7)
_PEAKS_SHOWN = 3
_JOBS_SHOWN = 4

Findings = Mapping[str, Sequence[Finding]]


def audit(
    paths: Annotated[
        list[Path] | None,
        Argument(metavar="[PATH]...", help="Folders or files, or - for standard input."),
    ] = None,
    exclude: Annotated[
        list[str] | None, Option(metavar="GLOB", help="Leave out these paths. Repeatable.")
    ] = None,
    strict: Annotated[bool, Option("--strict", help="Also exit 1 on a likely mistake.")] = False,
    tz: Tz = None,
    as_json: AsJson = False,
) -> None:
    """List the schedules in a repository, whichever system runs them.

    Exit 1 if a system would refuse one. Tests and docs are left out unless you name them.

    Example: cronfp audit . --exclude 'vendor/*'
    """
    found = survey(paths or [Path()], tz, exclude or ())
    start = now(tz)
    findings = findings_by_dag(found.dags, start)
    peaks = collisions(found.dags, start, shift(start, _LOOKED_AT), _PEAKS_SHOWN)
    if as_json:
        _show_as_json(found, findings, peaks, start)
    else:
        _show_as_text(found, findings, peaks, start)
    for error in found.errors:
        show_error(error)
    if found.examples:
        examples = counted(found.examples, "example")
        show_info(f"left out {examples} in tests and docs; name a folder or file to include it")
    show_info(_summary(found, findings))
    raise Exit(1 if found.errors or (strict and findings) else 0)


def _summary(found: Survey, findings: Findings) -> str:
    counts = [
        counted(len(found.dags), "schedule"),
        counted(sum(map(len, findings.values())), "finding"),
        counted(len(found.errors), "error"),
    ]
    if found.unread:
        counts.append(f"{len(found.unread):,} not read")
    return ", ".join(counts)


def _show_as_text(
    found: Survey, findings: Findings, peaks: Sequence[Peak], start: datetime
) -> None:
    for dag in found.dags:
        show(_heading(dag))
        if dag.schedule or not dag.details.findings:
            show_wrapped(_description(dag), indent="  ")
        show_wrapped(next_line(dag, next_start(dag, start)), indent="  ")
        for finding in findings.get(dag.name, ()):
            show_wrapped(str(finding), indent="  ")
    for path, line, reason in found.unread:
        show(f"{_place(path, line)}: not read: {reason}")
    if peaks:
        show("Busiest moments of the next 7 days:")
    by_name = {dag.name: dag for dag in found.dags}
    for time, count, names in peaks:
        show(f"  {count:,} jobs start on {time:%a} {format_time(time)}")
        for name in names[:_JOBS_SHOWN]:
            show(f"    {_heading(by_name[name])}")
        if count > _JOBS_SHOWN:
            show(f"    and {count - _JOBS_SHOWN:,} more")


def _show_as_json(
    found: Survey, findings: Findings, peaks: Sequence[Peak], start: datetime
) -> None:
    for dag in found.dags:
        row = {
            "kind": "schedule",
            "name": dag.name,
            "path": dag.path,
            "line": dag.line,
            "description": _description(dag),
            "next": next_start(dag, start),
            "suspended": dag.suspended,
            "findings": [finding._asdict() for finding in findings.get(dag.name, ())],
        }
        show_json(row)
    for time, count, names in peaks:
        show_json({"kind": "peak", "time": time, "count": count, "dags": names})
    for path, line, reason in found.unread:
        show_json({"kind": "unread", "path": path, "line": line, "message": reason})
    for error in found.errors:
        show_json(
            {"kind": "error", "path": error.path, "line": error.line, "message": error.message}
        )


def _description(dag: DagDefinition) -> str:
    return explain(dag.schedule) if dag.schedule else "No start schedule"


def _heading(dag: DagDefinition) -> str:
    """Return a DAG's file, line and name, without repeating the first two in the name."""
    name = dag.name.removeprefix(f"{dag.line}: ")
    short, _, file = name.rpartition(" (")
    if short and dag.path and dag.path.name in file:
        name = short
    return f"{_place(dag.path or Path(), dag.line)}: {name}"


def _place(path: Path, line: int | None) -> str:
    shown = os.path.relpath(path)
    return f"{shown}:{line}" if line else shown
