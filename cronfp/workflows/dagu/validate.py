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
    ValidationResult,
    as_delegated,
    needs_validation,
    with_validation,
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


class _CacheEntry:
    """Whoever comes while it is being asked waits for the same answer."""

    def __init__(self, key: Hashable) -> None:
        self.key = key
        self.lock = threading.Lock()
        self.result: ValidationResult | None = None


_CACHE: dict[Path | None, _CacheEntry] = {}
_CACHE_LOCK = threading.Lock()


def calls_dagu(fallback: tuple[str, ...] | None) -> bool:
    """Whether a template, as it was given, hands DAGs to Dagu where that is installed."""
    return fallback is None or dagu_template(fallback) is not None


def validated(
    dag: DagDefinition, template: tuple[str, ...] | None, delegates_all: bool = False
) -> DagDefinition:
    """A DAG as it stands once Dagu has had its say.

    The template is the fallback or, if it `delegates_all`, `--exec`.
    """
    if delegates_all and calls_dagu(template):
        dag = as_delegated(dag)
    if not (dag.details.delegation and needs_validation(dag)):
        return dag
    dagu = dagu_for(DAGU_START if template is None else template, dag.details.delegation)
    if dagu is None:
        return validated_without_dagu(dag, template)
    result = validate_with_dagu(dagu, dag, installation_key(dagu))
    return with_validation(dag, result) if result else dag


def validated_without_dagu(dag: DagDefinition, template: tuple[str, ...] | None) -> DagDefinition:
    """The same where there is no Dagu to ask. A command of the user's own may know any key."""
    is_anothers = template and not calls_dagu(template)
    return dag if is_anothers else without_dagu(dag)


def installation_key(dagu: Dagu) -> Hashable:
    """A value that changes with all that a verdict depends on, besides the file."""
    return dagu.program, signature_of(dagu.program), dagu.home.base, signature_of(dagu.home.base)


def cached_validation(dag: DagDefinition, installation: Hashable) -> ValidationResult | None:
    """The verdict on a DAG, if it is in."""
    return _cache_entry(dag, installation).result


def validate_with_dagu(
    dagu: Dagu, dag: DagDefinition, installation: Hashable
) -> ValidationResult | None:
    """The verdict on a DAG. None if Dagu gives none, or the file is another by now."""
    entry = _cache_entry(dag, installation)
    with entry.lock, suppress(CronError):
        entry.result = entry.result or _validate_if_unchanged(dagu, dag)
    return entry.result


def _cache_entry(dag: DagDefinition, installation: Hashable) -> _CacheEntry:
    assert dag.details.delegation
    key = dag.details.delegation.version, dag.details.delegation.profile, installation
    with _CACHE_LOCK:
        if dag.path not in _CACHE or _CACHE[dag.path].key != key:
            _CACHE[dag.path] = _CacheEntry(key)
        return _CACHE[dag.path]


def _validate_if_unchanged(dagu: Dagu, dag: DagDefinition) -> ValidationResult | None:
    assert dag.path and dag.details.delegation
    if obstacle := dagu.why_too_old(dag.details.delegation):
        return ValidationResult(obstacle=obstacle)
    signature = signature_of(dag.path)
    if digest_of(read_text(dag.path)) != dag.details.delegation.version:
        return None
    result = _validate(dagu, dag.path)
    if signature_of(dag.path) != signature or _NOT_ABOUT_THE_FILE in (result.refusal or ""):
        return None
    return result


def _validate(dagu: Dagu, path: Path) -> ValidationResult:
    refusal = dagu.ask("validate", str(path)).error_text
    if refusal is None or not _QUIRKS.fullmatch(refusal):
        return ValidationResult(refusal)
    # A file that Dagu has to look for in its folder is loaded first, and only then held to those
    # rules.
    if not path.is_relative_to(dagu.home.dags):
        dagu = dagu.with_dags(path.parent)
    refusal = dagu.ask("validate", f"./{path.relative_to(dagu.home.dags)}").error_text
    if refusal is None or _QUIRKS.fullmatch(refusal):
        return ValidationResult(is_partial=True)
    return ValidationResult(refusal)
