"""Parse the keys that define values: `env`, `params` and `consts`."""

import json
import re

from toolz import frequencies

from cronfp.core.document import Table
from cronfp.core.errors import quote
from cronfp.workflows.formats.dagu.problems import VERSIONED
from cronfp.workflows.steps.environment import PARAM_TYPES, has_type
from cronfp.workflows.steps.workflow import Pairs

Defaults = list[tuple[str, str | None]]

_PARAM = re.compile(r"""(?:([^\s=]{1,200})=)?("(?:\\"|[^"])*"|`[^`]*`|[^"\s]+)""")
_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII).fullmatch
_CONSTRAINTS = ("eval", "enum", "minimum", "maximum", "min_length", "max_length", "pattern")


def read_env(table: Table) -> Pairs:
    """Read `env`: a map, or a list of maps and `NAME=value` texts."""
    pairs = []
    for entry in table.entries("env"):
        if isinstance(entry, Table):
            pairs += [(name, _plain_value(entry, name)) for name in entry]
        elif isinstance(entry, str) and "=" in entry:
            name, _, value = entry.partition("=")
            pairs.append((name, value))
        else:
            raise table.error("env", "expected NAME: value or NAME=value")
    for name, value in pairs:
        if not re.fullmatch(r"[\w.-]+", name):
            raise table.error(
                "env", f"{quote(name)} is not a variable", "write NAME: value or NAME=value"
            )
        if "`" in value:
            raise table.unsupported(
                "env", f"a backtick, as in {name}, {VERSIONED}", "compute it in a step with output:"
            )
    return tuple(pairs)


def _plain_value(table: Table, name: str) -> str:
    if isinstance(table[name], list | Table):
        raise table.unsupported(
            name, "a list or a map as a variable's value is not supported", "put quotes round it"
        )
    return table.text(name) or ""


def read_consts(table: Table) -> Pairs:
    """Read `consts`: a list of maps, each with one name."""
    entries = [
        entry for entry in table.entries("consts") if isinstance(entry, Table) and len(entry) == 1
    ]
    if len(entries) < len(table.entries("consts")) or isinstance(table.get("consts"), Table):
        raise table.error("consts", "expected a list with one NAME: value in each item")
    pairs = tuple((name, entry.text(name) or "") for entry in entries for name in entry)
    for name, times in frequencies(name for name, _ in pairs).items():
        if times > 1 or not _NAME(name):
            raise table.error("consts", f"{quote(name)} is given twice, or is not a name")
    return pairs


def read_params(table: Table) -> tuple[Defaults, list[str]]:
    """Read `params`. Return each with its default, and the names of the required ones."""
    params: Defaults = []
    required = []
    for entry in table.entries("params"):
        if isinstance(entry, str):
            params += _from_text(table, entry)
        elif not isinstance(entry, Table):
            raise table.error("params", "expected NAME: value or NAME=value")
        elif _is_a_declaration(entry, table):
            params.append(_declared(entry.settings()))
            required += [params[-1][0]] if entry.flag("required") else []
        elif {"schema", "eval", "properties"} & entry.keys() or not all(
            isinstance(v, str | None) for v in entry.values()
        ):
            raise table.unsupported("params", "schema, eval and nested values are not supported")
        else:
            params += [(name, entry.text(name) or "") for name in sorted(entry)]
    return params, required


def _is_a_declaration(entry: Table, table: Table) -> bool:
    return "name" in entry and len(entry) > 1 and isinstance(table["params"], list)


def read_param_types(table: Table) -> Pairs:
    """Read the type of each param that declares one."""
    declarations = [
        each
        for each in table.entries("params")
        if isinstance(each, Table) and _is_a_declaration(each, table)
    ]
    return tuple(
        (each.text("name") or "", kind) for each in declarations if (kind := each.text("type"))
    )


def _declared(param: Table) -> tuple[str, str | None]:
    param.only(("name", "default", "type", "description", "required"), _CONSTRAINTS)
    name = param.text("name") or ""
    kind = param.text("type") or "string"
    default = None if param.get("default") is None else param.text("default") or ""
    if not _NAME(name):
        raise param.error("name", f"{quote(name)} can't be the name of a param")
    if kind not in PARAM_TYPES or (default is not None and not has_type(default, kind)):
        raise param.unsupported("type", f"{quote(default)} is not plainly a {quote(kind)}")
    return name, default


def _from_text(table: Table, text: str) -> Defaults:
    """Parse params written as `a K=V L="two words"`, or as a JSON object."""
    try:
        data = json.loads(text, parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict | list):
        return [(name, _unquoted(value)) for name, value in _PARAM.findall(text)]
    if isinstance(data, list) or not all(isinstance(value, str | bool) for value in data.values()):
        raise table.unsupported("params", "JSON params must be one object of plain values")
    return [
        (name, value if isinstance(value, str) else json.dumps(value))
        for name, value in sorted(data.items())
    ]


def _unquoted(value: str) -> str:
    if not value.startswith('"'):
        return value
    try:
        return str(json.loads(value))
    except ValueError:
        return value.strip('"').replace('\\"', '"')
