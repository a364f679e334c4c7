"""The variables that a step sees, and the references to them in a DAG's text."""

import json
import re
from collections.abc import Mapping
from typing import NamedTuple

from cronfp.core.errors import CronError, quote
from cronfp.core.steps.workflow import Pairs, Workflow

_PASSED = (
    "PATH HOME USER SHELL TMPDIR TERM EDITOR VISUAL LANG TZ LD_LIBRARY_PATH XDG_CONFIG_HOME XDG_DATA_HOME "
    "XDG_CACHE_HOME XDG_STATE_HOME DOCKER_HOST DOCKER_TLS_VERIFY DOCKER_CERT_PATH DOCKER_API_VERSION "
    "DAGU_* DAG_* LC_* KUBERNETES_*"
)
_LONGEST_EXPANSION = 1024 * 1024
CONTEXT = {
    "run.id": "DAG_RUN_ID",
    "dag.name": "DAG_NAME",
    "paths.log_file": "DAG_RUN_LOG_FILE",
    "paths.work_dir": "DAG_RUN_WORK_DIR",
}
REFERENCE = r"\$\{(?P<space>params|env|context)\.(?P<key>[\w.-]+)\}"
VARIABLE = r"\$(?:\{(?P<braced>\w+)\}|(?P<bare>[A-Za-z_]\w*|[1-9]))"


class Scope(NamedTuple):
    """What references can name: the variables, the named params, and `$1`, `$2`, ..."""

    env: Mapping[str, str]
    params: Mapping[str, str] = {}
    arguments: tuple[str, ...] = ()

    def plus(self, variables: Mapping[str, str]) -> "Scope":
        """This scope with more variables, which win."""
        return self._replace(env={**self.env, **variables})

    def lookup(self, found: re.Match[str]) -> str | None:
        """The value that a match of `REFERENCE` or `VARIABLE` names, if it has one."""
        match found["space"]:
            case "params":
                return self.params.get(found["key"])
            case "env":
                return self.env.get(found["key"])
            case "context":
                return self.env.get(CONTEXT.get(found["key"], ""))
        name = found["braced"] or found["bare"]
        if name in tuple("123456789") and int(name) <= len(self.arguments):
            return self.arguments[int(name) - 1]
        return self.env.get(name)


def expand(text: str, scope: Scope) -> str:
    """Fill in `$X`, `${X}` and references. Unknown ones stay as written.

    >>> expand("$A/${env.A}/$B", Scope({"A": "1"}))
    '1/1/$B'
    """
    room = _LONGEST_EXPANSION

    def filled(found: re.Match[str]) -> str:
        nonlocal room
        value = scope.lookup(found)
        if (room := room - len(value or "")) < 0:
            raise CronError(f"{quote(text)} expands to more than the limit of 1 MB")
        return found[0] if value is None else value

    return re.sub(f"{REFERENCE}|{VARIABLE}", filled, text)


def evaluate(pairs: Pairs, scope: Scope) -> dict[str, str]:
    """Expand each value in order, so that it can use the ones above it."""
    values: dict[str, str] = {}
    for name, text in pairs:
        values[name] = expand(text, scope.plus(values))
    return values


def run_scope(workflow: Workflow, host: Mapping[str, str], context: Mapping[str, str]) -> Scope:
    """A run's variables, low to high: the host's that pass, params, the DAG's `env`."""
    allowed = ["*"] if workflow.passthrough is None else [*_PASSED.split(), *workflow.passthrough]
    prefixes = tuple(name[:-1] for name in allowed if name.endswith("*"))
    passed = {name: value for name, value in host.items() if name in allowed or name.startswith(prefixes)}
    params = {name: value for name, value in workflow.params if name}
    arguments = tuple(f"{name}={value}" if name else value for name, value in workflow.params)
    as_json = dict.fromkeys(("DAG_PARAMS_JSON", "DAGU_PARAMS_JSON"), json.dumps(params)) if params else {}
    own = {**context, **as_json, **params}
    env = evaluate(workflow.env, Scope({**host, **own}, params, arguments))  # only here is the whole host seen
    return Scope({**passed, **own, **env}, params, arguments)
