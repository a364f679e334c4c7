"""The variables and bindings of a run and of each step, in Dagu's order of precedence."""

from collections.abc import Mapping

from cronfp.core.errors import CronError, did_you_mean, quote
from cronfp.core.steps.variables import Scope, compact_json, evaluate, expand
from cronfp.core.steps.workflow import Pairs, Workflow

_USUAL = (
    *("PATH", "HOME", "USER", "SHELL", "TMPDIR", "TERM", "EDITOR", "VISUAL", "LANG", "TZ", "LD_LIBRARY_PATH"),
    *("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME"),
    *("DOCKER_HOST", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH", "DOCKER_API_VERSION"),
    *("DAGU_*", "DAG_*", "LC_*", "KUBERNETES_*"),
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
"""Each binding of the context that has a meaning here, and the variable that has the same value."""

LONGEST_VARIABLE = 128 * 1024
"""Linux starts no process that has a longer `NAME=value`, in bytes."""


def with_context(scope: Scope, context: Mapping[str, str]) -> Scope:
    """A scope with some of the bindings in `CONTEXT`, and their variables."""
    variables = {variable: value for name, value in context.items() if (variable := CONTEXT[name])}
    if "params" in context:
        variables["DAGU_PARAMS_JSON"] = context["params"]
    return scope.plus(variables, **context)


def given_params(workflow: Workflow, overrides: Pairs) -> list[tuple[str, str | None]]:
    """A workflow's params, with the values that somebody gave in place of the defaults."""
    params = list(workflow.params)
    names = [name for name, _ in params if name]
    for position, (name, value) in enumerate(overrides):
        if name and names and name not in names:
            raise CronError(
                f"there is no param {quote(name)}", remedy=did_you_mean(name, names) or f"it has {', '.join(names)}"
            )
        index = next((n for n, (other, _) in enumerate(params) if other == name), len(params)) if name else position
        params[index : index + 1] = [(name, value)]
    for name, found in params:
        if found is None and name in workflow.required:
            raise CronError(f"the param {name} has no default", remedy=f"give it one, or pass -- {name}=VALUE")
    return params


def run_scope(workflow: Workflow, host: Mapping[str, str], context: Mapping[str, str], overrides: Pairs) -> Scope:
    """A run's scope, low to high: the host's variables that pass, params, the DAG's `env`, the context."""
    allowed = ["*"] if workflow.passthrough is None else [*_USUAL, *workflow.passthrough]
    prefixes = tuple(name[:-1] for name in allowed if name.endswith("*"))
    passed = {name: value for name, value in host.items() if name in allowed or name.startswith(prefixes)}
    params = given_params(workflow, overrides)
    by_name = {name or str(n): value for n, (name, value) in enumerate(params, 1) if value is not None}
    named = {name: value for name, value in by_name.items() if not name.isdigit()}
    arguments = tuple(by_name.get(str(n), "") for n in range(1, len(params) + 1)) if len(named) < len(by_name) else ()
    scope = Scope({**passed, **dict(workflow.host_env)}, arguments=arguments)
    for name, text in workflow.consts:
        scope = scope.plus({}, **{f"consts.{name}": expand(text, Scope({}, bindings=scope.bindings))})
    scope = scope.plus(named, **{f"params.{name}": value for name, value in named.items()})
    context = {**context, "params": compact_json(by_name)} if by_name else context
    scope = with_context(scope, context)
    return with_context(scope.plus(evaluate(workflow.env, scope.over(host))), context)


def check_variable(name: str, value: str) -> None:
    """Refuse a value that would keep every later process from starting."""
    if "\0" in value:
        raise CronError(f"{name} holds a NUL character, which no variable can")
    if (size := len(f"{name}={value}".encode(errors="surrogateescape"))) >= LONGEST_VARIABLE:
        remedy = "pass it in a file"
        raise CronError(f"{name} has {size:,} bytes, and a variable holds under {LONGEST_VARIABLE:,}", remedy=remedy)
