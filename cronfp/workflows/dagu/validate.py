"""Have `dagu validate` check a DAG's file, once for each version of the file."""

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

# `dagu validate` stops at these errors, although `dagu start` accepts such files.
_QUIRKS = re.compile(
    r"(entrypoint document (must not define name|steps must be a non-empty sequence) ?)+"
)
_NOT_ABOUT_THE_FILE = "initialization error"


class _CacheEntry:
    """A validation and its result. Callers that arrive while it runs wait for the same result."""

    def __init__(self, key: Hashable) -> None:
        self.key = key
        self.lock = threading.Lock()
        self.result: ValidationResult | None = None


_CACHE: dict[Path | None, _CacheEntry] = {}
_CACHE_LOCK = threading.Lock()


def calls_dagu(fallback: tuple[str, ...] | None) -> bool:
    """Return whether a template delegates DAGs to Dagu. The default, None, does."""
    return fallback is None or dagu_template(fallback) is not None


def validated(
    dag: DagDefinition, template: tuple[str, ...] | None, delegates_all: bool = False
) -> DagDefinition:
    """Return a DAG with the result of Dagu's validation applied.

    `template` is the fallback or, with `delegates_all`, the `--exec` template.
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
    """Validate a DAG when no Dagu is installed. A user's own command may accept any key."""
    is_anothers = template and not calls_dagu(template)
    return dag if is_anothers else without_dagu(dag)


def installation_key(dagu: Dagu) -> Hashable:
    """Return a value that changes whenever Dagu or its `base.yaml` does."""
    return dagu.program, signature_of(dagu.program), dagu.home.base, signature_of(dagu.home.base)


def cached_validation(dag: DagDefinition, installation: Hashable) -> ValidationResult | None:
    """Return a DAG's validation result, if it is already known."""
    return _cache_entry(dag, installation).result


def validate_with_dagu(
    dagu: Dagu, dag: DagDefinition, installation: Hashable
) -> ValidationResult | None:
    """Validate a DAG. Return None if Dagu gives no result, or the file has changed meanwhile."""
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
    if obstacle := dagu.why_it_cannot_run(dag.details.delegation):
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
    # Given a relative path, Dagu loads the file first and applies those rules afterwards.
    if not path.is_relative_to(dagu.home.dags):
        dagu = dagu.with_dags(path.parent)
    refusal = dagu.ask("validate", f"./{path.relative_to(dagu.home.dags)}").error_text
    if refusal is None or _QUIRKS.fullmatch(refusal):
        return ValidationResult(is_partial=True)
    return ValidationResult(refusal)
