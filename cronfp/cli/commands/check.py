"""The command that says what a folder or a crontab would do."""

import os
from collections import Counter
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from typing import Annotated, NamedTuple

from typer import Exit, Option

from cronfp.audit.comments.finding import with_comments_checked
from cronfp.audit.finding import overlooked_dags
from cronfp.cli.files import findings_by_dag, load_files, next_line, next_start
from cronfp.cli.options import (
    AsJson,
    Crontab,
    DaguHomeOption,
    DialectOption,
    Fallback,
    Folder,
    System,
    Tz,
)
from cronfp.cli.output import show, show_error, show_info, show_json
from cronfp.core.dags.definition import DagDefinition
from cronfp.core.dags.findings import Finding
from cronfp.core.english.words import counted, listing
from cronfp.core.errors import CronError, printable
from cronfp.explore.english.explain import explain
from cronfp.infra.clock import now
from cronfp.workflows.dagu.command import fallback_for
from cronfp.workflows.dagu.validate import validated
from cronfp.workflows.loaders.crontab import CrontabFile
from cronfp.workflows.loaders.dagu import DagFolder
from cronfp.workflows.loaders.files import read_text
from cronfp.workflows.runner.preflight import findings_on_this_host, why_not_runnable
from cronfp.workflows.runner.run import NOT_RUNNABLE_REMEDY
from cronfp.workflows.steps.dagu_template import dagu_template
from cronfp.workflows.steps.exec_template import read_fallback

_CANNOT_RUN = "can't run"
_NAMES_SHOWN = 3
_IN_A_SUBFOLDER = Finding(
    "subfolder",
    "It has a schedule, but lies in a subfolder and is not loaded.",
    "Move it up, or link to it from there.",
)


class _Checked(NamedTuple):
    dag: DagDefinition
    next: datetime | None
    findings: Sequence[Finding]
    verdict: str
    reason: str | None


def check(
    path: Folder = None,
    strict: Annotated[bool, Option("--strict", help="Also exit 1 on a likely mistake.")] = False,
    fallback: Fallback = None,
    dagu_home: DaguHomeOption = None,
    tz: Tz = None,
    dialect: DialectOption = "dagu",
    crontab: Crontab = False,
    system: System = False,
    as_json: AsJson = False,
) -> None:
    """Show each DAG's next fire, its likely mistakes, and whether cronfp or Dagu would run it.

    Exit 1 if a DAG is invalid or can't run.

    Example: cronfp check notebooks/dags
    """
    dags, errors, files = load_files(path, tz, dialect, crontab, system, dagu_home)
    is_crontab = isinstance(files, CrontabFile)
    template = () if is_crontab else fallback_for(read_fallback(fallback))
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        dags = list(threads.map(partial(validated, template=read_fallback(fallback)), dags))
    lines_of = cache(lambda file: read_text(file, "replace").split("\n"))
    dags = [with_comments_checked(dag, lines_of(dag.path)) for dag in dags]
    start = now(files.tz)
    findings_of = findings_by_dag(dags, start)
    overlooked = overlooked_dags(files) if isinstance(files, DagFolder) else []
    has_findings = bool(overlooked)
    shared_notes = _shared_notes(dags)
    verdicts: Counter[str] = Counter()
    for dag in dags:
        findings = [*findings_of.get(dag.name, []), *findings_on_this_host(dag)]
        has_findings = has_findings or bool(findings)
        verdict, reason = _verdict(dag, template, is_crontab)
        verdicts[verdict] += 1
        if dag.invalid:
            errors.append(CronError(dag.invalid, path=dag.path))
            show_error(errors[-1])
        checked = _Checked(dag, next_start(dag, start), findings, verdict, reason)
        if not as_json:
            _show_text(checked, shared_notes)
        elif not dag.details.at_boot:  # a line of JSON stands for a timed job
            show_json(_as_row(checked))
    for file in overlooked:
        _show_overlooked(file, files.path, as_json)
    if not as_json:
        _show_shared_notes(dags, shared_notes)
    counts = [counted(len(dags), "job" if is_crontab else "DAG")]
    counts += (f"{total} {_plural(verdict, total)}" for verdict, total in verdicts.most_common())
    show_info(", ".join([*counts, counted(len(errors), "error")]))
    has_failed = errors or verdicts[_CANNOT_RUN] or (strict and has_findings)
    raise Exit(1 if has_failed else 0)


def _plural(verdict: str, total: int) -> str:
    return verdict if total == 1 else verdict.replace("runs", "run", 1)


def _verdict(
    dag: DagDefinition, fallback: tuple[str, ...], is_crontab: bool
) -> tuple[str, str | None]:
    """Return where a DAG would run, and the reason or the remedy."""
    if dag.invalid:
        also = f"; once that is fixed, it needs Dagu: {dag.unsupported}" if dag.unsupported else ""
        return _CANNOT_RUN, f"{dag.invalid}{also}"
    if dag.unsupported and not fallback:
        return (
            _CANNOT_RUN,
            dag.unsupported if is_crontab else f"{dag.unsupported}; {NOT_RUNNABLE_REMEDY}",
        )
    if reason := why_not_runnable(dag, fallback):
        return _CANNOT_RUN, reason
    if not dag.unsupported:
        return "runs here", None
    program = "dagu" if dagu_template(fallback) else Path(fallback[0]).name
    return f"runs through {program}", dag.unsupported


def _description(dag: DagDefinition) -> str:
    if dag.schedule:
        return explain(dag.schedule)
    return "Once for each boot" if dag.details.at_boot else "No schedule"


def _show_text(checked: _Checked, shared_notes: Collection[str]) -> None:
    dag, fire, findings, verdict, reason = checked
    show(f"{dag.name}: {_description(dag)}")
    if dag.schedule:
        show(f"  {next_line(dag, fire)}")
    show(f"  {verdict}: {reason}" if reason else f"  {verdict}")
    for finding in findings:
        show(f"  {finding}")
    for note in dag.details.notes:
        if note not in shared_notes:
            show(f"  note: {note}")


def _as_row(checked: _Checked) -> dict[str, object]:
    dag = checked.dag
    return {
        "name": dag.name,
        "path": dag.path,
        "description": _description(dag),
        "next": checked.next,
        "suspended": dag.suspended,
        "runnable": dag.workflow is not None,
        "verdict": checked.verdict,
        "reason": checked.reason,
        "findings": [finding._asdict() for finding in checked.findings],
        "notes": dag.details.notes,
    }


def _shared_notes(dags: Sequence[DagDefinition]) -> list[str]:
    """Return the notes that several DAGs have, which are printed only once."""
    uses = Counter(note for dag in dags for note in dag.details.notes)
    return [note for note, count in uses.items() if count > 1]


def _show_shared_notes(dags: Sequence[DagDefinition], notes: Sequence[str]) -> None:
    for note in notes:
        names = [dag.name for dag in dags if note in dag.details.notes]
        whose = listing(names) if len(names) <= _NAMES_SHOWN else f"{len(names):,} of them"
        show(f"note, for {whose}: {note}")


def _show_overlooked(file: Path, folder: Path, as_json: bool) -> None:
    name = str(file.relative_to(folder))
    if as_json:
        dag = DagDefinition(printable(name), None, file)
        checked = _Checked(dag, None, [_IN_A_SUBFOLDER], "not loaded", _IN_A_SUBFOLDER.message)
        show_json(_as_row(checked) | {"description": "Not loaded"})
    else:
        show(f"{name}: Not loaded")
        show(f"  {_IN_A_SUBFOLDER}")
