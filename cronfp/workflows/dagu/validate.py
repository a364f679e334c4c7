"""Asking `dagu validate` whether Dagu will take a file, once for each version of it."""

import re
import threading
from collections.abc import Hashable
from contextlib import suppress
from pathlib import Path

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.errors import CronError
from cronfp.workflows.dagu.command import Dagu, dagu_for
from cronfp.workflows.formats.dagu.validation import (
    Verdict,
    as_handed_over,
    needs_a_verdict,
    with_verdict,
    without_dagu,
)
from cronfp.workflows.loaders.dagu import digest_of
from cronfp.workflows.loaders.files import read_text, signature_of
from cronfp.workflows.steps.dagu_template import DAGU_START, dagu_template

# `dagu validate` refuses these before it reads on, though `dagu start` takes them.
_QUIRKS = re.compile(
    r"(entrypoint document (must not define name|steps must be a non-empty sequence) ?)+"
)
_NOT_ABOUT_THE_FILE = "initialization error"


class _Question:
    """Whoever comes while it is being asked waits for the same answer."""

    def __init__(self, key: Hashable) -> None:
        self.key = key
        self.lock = threading.Lock()
        self.verdict: Verdict | None = None


_QUESTIONS: dict[Path | None, _Question] = {}
_QUESTIONS_LOCK = threading.Lock()


def calls_dagu(fallback: tuple[str, ...] | None) -> bool:
    """Whether a template, as it was given, hands DAGs to Dagu where that is installed."""
    return fallback is None or dagu_template(fallback) is not None


def judged(
    dag: DagDefinition, template: tuple[str, ...] | None, takes_all: bool = False
) -> DagDefinition:
    """A DAG as it stands once Dagu has had its say.

    The template is the fallback or, if it `takes_all`, `--exec`.
    """
    if takes_all and calls_dagu(template):
        dag = as_handed_over(dag)
    if not (dag.details.handover and needs_a_verdict(dag)):
        return dag
    dagu = dagu_for(DAGU_START if template is None else template, dag.details.handover)
    if dagu is None:
        return judged_without_dagu(dag, template)
    verdict = ask_for_verdict(dagu, dag, edition_of(dagu))
    return with_verdict(dag, verdict) if verdict else dag


def judged_without_dagu(dag: DagDefinition, template: tuple[str, ...] | None) -> DagDefinition:
    """The same where there is no Dagu to ask. A command of the user's own may know any key."""
    is_anothers = template and not calls_dagu(template)
    return dag if is_anothers else without_dagu(dag)


def edition_of(dagu: Dagu) -> Hashable:
    """A value that changes with all that a verdict depends on, besides the file."""
    return dagu.program, signature_of(dagu.program), dagu.home.base, signature_of(dagu.home.base)


def known_verdict(dag: DagDefinition, edition: Hashable) -> Verdict | None:
    """The verdict on a DAG, if it is in."""
    return _question_of(dag, edition).verdict


def ask_for_verdict(dagu: Dagu, dag: DagDefinition, edition: Hashable) -> Verdict | None:
    """The verdict on a DAG. None if Dagu gives none, or the file is another by now."""
    question = _question_of(dag, edition)
    with question.lock, suppress(CronError):
        question.verdict = question.verdict or _verdict_on(dagu, dag)
    return question.verdict


def _question_of(dag: DagDefinition, edition: Hashable) -> _Question:
    assert dag.details.handover
    key = dag.details.handover.version, dag.details.handover.profile, edition
    with _QUESTIONS_LOCK:
        if dag.path not in _QUESTIONS or _QUESTIONS[dag.path].key != key:
            _QUESTIONS[dag.path] = _Question(key)
        return _QUESTIONS[dag.path]


def _verdict_on(dagu: Dagu, dag: DagDefinition) -> Verdict | None:
    assert dag.path and dag.details.handover
    if obstacle := dagu.why_too_old(dag.details.handover):
        return Verdict(obstacle=obstacle)
    signature = signature_of(dag.path)
    if digest_of(read_text(dag.path)) != dag.details.handover.version:
        return None
    verdict = _validate(dagu, dag.path)
    if signature_of(dag.path) != signature or _NOT_ABOUT_THE_FILE in (verdict.refusal or ""):
        return None
    return verdict


def _validate(dagu: Dagu, path: Path) -> Verdict:
    refusal = dagu.ask("validate", str(path)).complaint
    if refusal is None or not _QUIRKS.fullmatch(refusal):
        return Verdict(refusal)
    # A file that Dagu has to look for in its folder is loaded first, and only then held to those
    # rules.
    if not path.is_relative_to(dagu.home.dags):
        dagu = dagu.with_dags(path.parent)
    refusal = dagu.ask("validate", f"./{path.relative_to(dagu.home.dags)}").complaint
    if refusal is None or _QUIRKS.fullmatch(refusal):
        return Verdict(is_partial=True)
    return Verdict(refusal)
