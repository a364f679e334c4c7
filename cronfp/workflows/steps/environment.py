"""Build the variables of a run and of each step, in Dagu's order of precedence."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from cronfp.core.errors import CronError, did_you_mean, quote
from cronfp.workflows.steps.variables import Scope, UnexpandedText, compact_json, expand, with_env
from cronfp.workflows.steps.workflow import Pairs, Workflow

_USUAL = (
    "PATH",
    "HOME",
    "USER",
    "SHELL",
    "TMPDIR",
    "TERM",
    "EDITOR",
    "VISUAL",
    "LANG",
    "TZ",
    "LD_LIBRARY_PATH",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_CACHE_HOME",
    "XDG_STATE_HOME",
    "DOCKER_HOST",
    "DOCKER_TLS_VERIFY",
    "DOCKER_CERT_PATH",
    "DOCKER_API_VERSION",
    "DAGU_*",
    "DAG_*",
    "LC_*",
    "KUBERNETES_*",
)
CONTEXT = {
    "context.dag.name": "DAG_NAME",
    "context.run.id": "DAG_RUN_ID",
    "context.run.status": "DAG_RUN_STATUS",
    "context.run.scheduled_at": None,
    "context.attempt.id": None,
    "context.attempt.started_at": None,
    "context.trigger.type": None,
    "context.step.id": None,
    "context.step.name": "DAG_RUN_STEP_NAME",
    "context.paths.log_file": "DAG_RUN_LOG_FILE",
    "context.paths.work_dir": "DAG_RUN_WORK_DIR",
    "context.paths.artifacts_dir": "DAG_RUN_ARTIFACTS_DIR",
    "context.paths.step_stdout_file": "DAG_RUN_STEP_STDOUT_FILE",
    "context.paths.step_stderr_file": "DAG_RUN_STEP_STDERR_FILE",
    "params": "DAG_PARAMS_JSON",
}
"""The supported `${context...}` names, each with the variable that has the same value."""

PARAM_TYPES = {
    "string": ".*",
    "integer": r"-?\d+",
    "number": r"-?\d+(\.\d+)?",
    "boolean": "true|false",
}
T = TypeVar("T")

LONGEST_VARIABLE = 128 * 1024
"""Linux can't start a process with a longer `NAME=value`, in bytes."""


def with_context(scope: Scope, context: Mapping[str, str]) -> Scope:
    """Add some of the values in `CONTEXT` to a scope, with their variables."""
    variables = {variable: value for name, value in context.items() if (variable := CONTEXT[name])}
    if "params" in context:
        variables["DAGU_PARAMS_JSON"] = context["params"]
    return scope.plus(variables, **context)


class Param(NamedTuple):
    """A run's param.

    A positional one is named by its position, from 1. A default is not `is_given`.
    """

    name: str
    value: str | None
    is_given: bool = False


def given_params(workflow: Workflow, overrides: Pairs) -> list[Param]:
    """Return a workflow's params, with any given values in place of the defaults.

    Raises:
        CronError: A value is unknown or of the wrong type, or a required one is missing.
    """
    params = {name: Param(name, value) for name, value in _by_name(workflow.params)}
    for name, value in _by_name(_unpacked(overrides)):
        _check_override(workflow, name, value)
        params[name] = Param(name, value, is_given=True)
    for name, found, _ in params.values():
        if found is None and name in workflow.required:
            raise CronError(
                f"the param {name} has no default", remedy=f"give it one, or pass -- {name}=VALUE"
            )
    return list(params.values())


def _by_name(pairs: Iterable[tuple[str, T]]) -> list[tuple[str, T]]:
    return [(name or str(position), value) for position, (name, value) in enumerate(pairs, 1)]


def _unpacked(overrides: Pairs) -> Pairs:
    """Unpack a single JSON argument into named or positional values, as Dagu does."""
    if len(overrides) != 1:
        return overrides
    [(name, text)] = overrides
    try:
        data = None if name else json.loads(text)
    except (ValueError, RecursionError):
        return overrides
    if isinstance(data, dict):
        return tuple((key, _as_text(value)) for key, value in data.items())
    if isinstance(data, list):
        return tuple(("", _as_text(value)) for value in data)
    return overrides


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else compact_json(value)


def _check_override(workflow: Workflow, name: str, value: str) -> None:
    names = [each for each, _ in workflow.params if each]
    is_position = re.fullmatch("[1-9][0-9]{0,3}", name)
    if not is_position and name not in names and (names or name.isdigit()):
        remedy = did_you_mean(name, names) or f"it has {', '.join(names) or 'none'}"
        raise CronError(f"there is no param {quote(name)}", remedy=remedy)
    kind = dict(workflow.param_types).get(name, "string")
    if not has_type(value, kind):
        raise CronError(f"{quote(value)} is no {kind}, as the param {name} must be")


def has_type(value: str, kind: str) -> bool:
    """Return whether a text is a valid value of a param's type."""
    return re.fullmatch(PARAM_TYPES[kind], value, re.DOTALL) is not None


def run_scope(
    workflow: Workflow, host: Mapping[str, str], context: Mapping[str, str], overrides: Pairs
) -> Scope:
    """Build a run's scope.

    In rising precedence: the host's variables, params, `env`, the context.
    """
    scope = Scope({**_passed(host, workflow.passthrough), **dict(workflow.host_env)})
    scope = _with_consts(workflow.consts, scope)
    params = given_params(workflow, overrides)
    scope = _with_params(params, scope)
    if values := {name: value for name, value, _ in params if value is not None}:
        context = {**context, "params": compact_json(values)}
    scope = with_env(workflow.env, with_context(scope, context), host)
    return with_context(scope, context)


def _passed(host: Mapping[str, str], passthrough: tuple[str, ...] | None) -> dict[str, str]:
    allowed = ["*"] if passthrough is None else [*_USUAL, *passthrough]
    prefixes = tuple(name[:-1] for name in allowed if name.endswith("*"))
    return {
        name: value for name, value in host.items() if name in allowed or name.startswith(prefixes)
    }


def _with_consts(consts: Pairs, scope: Scope) -> Scope:
    """Add the consts.

    Each may use those above it. Other references are expanded where it is used.
    """
    for name, text in consts:
        earlier = Scope({}, bindings=scope.bindings, unexpanded=scope.unexpanded)
        binding = f"consts.{name}"
        value = expand(text, earlier)
        scope = scope.plus({}, **{binding: value}).as_written(
            binding, value, UnexpandedText(text, earlier)
        )
    return scope


def _with_params(params: Sequence[Param], scope: Scope) -> Scope:
    """Add the params. The references in a default are expanded where it is used."""
    positional = {int(name): value or "" for name, value, _ in params if name.isdigit()}
    arguments = tuple(
        positional.get(position, "") for position in range(1, max(positional, default=0) + 1)
    )
    scope = replace(scope, arguments=arguments)
    named: dict[str, str] = {}
    for name, value, is_given in params:
        if value is None:
            continue
        written = UnexpandedText(value, Scope(dict(named), unexpanded=scope.unexpanded))
        if not name.isdigit():
            named[name] = value
            scope = scope.plus({name: value}, **{f"params.{name}": value})
        if not is_given:
            scope = scope.as_written(name, value, written).as_written(
                f"params.{name}", value, written
            )
    return scope


def check_variable(name: str, value: str) -> None:
    """Raise a `CronError` for a value that would keep every later process from starting."""
    if "\0" in value:
        raise CronError(f"{name} holds a NUL character, which no variable can")
    if (size := len(f"{name}={value}".encode(errors="surrogateescape"))) >= LONGEST_VARIABLE:
        remedy = "pass it in a file"
        raise CronError(
            f"{name} has {size:,} bytes, and a variable holds under {LONGEST_VARIABLE:,}",
            remedy=remedy,
        )
