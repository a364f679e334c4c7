"""Generate a card for each public function and type from its source, so that the two agree."""

import ast
import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import yaml

_IMPURE = (
    "cronfp.audit.finding",
    "cronfp.explore.display.plots.",
    "cronfp.infra.",
    "cronfp.jobs.",
    "cronfp.scheduler.",
    "cronfp.workflows.loaders.",
    "cronfp.workflows.runner.",
)


def cards(api: Mapping[str, Any], version: str) -> dict[str, str]:
    """Return the text of each card, by its path in a registry. Type aliases get no card."""
    defined = {name: thing for name, thing in api.items() if _has_a_card(name, thing)}
    return {_path(thing): _card(thing, defined, version) for thing in defined.values()}


def _module_of(thing: Any) -> str:
    """Return the module that defines something. `loads` claims another, for the sake of pickles."""
    return str(thing.__globals__["__name__"] if inspect.isfunction(thing) else thing.__module__)


def _has_a_card(name: str, thing: Any) -> bool:
    return getattr(thing, "__name__", None) == name


def _path(thing: Any) -> str:
    folder = "types" if inspect.isclass(thing) else "functions"
    return f"python/{folder}/{_domain(thing)}/{_name(thing)}.md"


def _name(thing: Any) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", thing.__name__).lower()


def _domain(thing: Any) -> str:
    """Return the registry's domain: `core` for what is pure, and otherwise `infra`."""
    return "infra" if _module_of(thing).startswith(_IMPURE) else "core"


def _ids(
    names: Iterable[str], api: Mapping[str, Any], is_kind: Callable[[object], bool]
) -> list[str]:
    return sorted(
        {f"{_name(api[name])}_py_{_domain(api[name])}" for name in names if is_kind(api.get(name))}
    )


def _types_in(text: str, api: Mapping[str, Any]) -> list[str]:
    return _ids(re.findall(r"\w+", text), api, inspect.isclass)


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _card(thing: Any, api: Mapping[str, Any], version: str) -> str:
    prose, prompt, example = inspect.cleandoc(thing.__doc__).partition(">>>")
    path = _module_of(thing).replace(".", "/") + ".py"
    node = ast.parse(inspect.getsource(thing)).body[0]
    front: dict[str, Any] = {
        "name": _name(thing),
        "lang": "py",
        "domain": _domain(thing),
        "version": version,
        "description": _one_line(prose.split("\n\n")[0]),
        "tags": ["cron", *_module_of(thing).split(".")[1:]],
        "file_path": path,
    }
    if isinstance(node, ast.ClassDef):
        front |= _type_keys(thing, node, api)
    elif isinstance(node, ast.FunctionDef):
        # The suite runs each example.
        tests = [f"{_module_of(thing)}.{thing.__name__}"] if example else []
        front |= _function_keys(thing, node, prose, api)
        front |= {"tested": bool(tests), "tests": tests, "test_file_path": path if tests else ""}
    notes = prose.partition("Args:")[0].strip()
    shown = f"\n## Example\n\n```python\n{prompt}{example}\n```\n" if example else ""
    return f"---\n{yaml.safe_dump(front, sort_keys=False, width=1000)}---\n\n{notes}\n{shown}"


def _signature(node: ast.FunctionDef) -> str:
    return (
        f"def {node.name}({ast.unparse(node.args)}) -> "
        f"{ast.unparse(node.returns or ast.Constant(None))}"
    )


def _type_keys(kind: type, node: ast.ClassDef, api: Mapping[str, Any]) -> dict[str, Any]:
    members = []
    for line in node.body:
        if isinstance(line, ast.FunctionDef):
            members.append(_signature(line))
        elif isinstance(line, ast.AnnAssign):
            members.append(f"{ast.unparse(line.target)}: {ast.unparse(line.annotation)}")
    public = [member for member in members if not re.match(r"(def )?_(?!_init__)", member)]
    bases = ", ".join(base.__name__ for base in kind.__bases__)
    is_sum = inspect.isabstract(kind) or getattr(kind, "_is_protocol", False)
    return {
        "algebraic": "sum" if is_sum else "product",
        "definition": "\n    ".join([f"class {node.name}({bases}):", *public]),
        "uses_types": _types_in(
            " ".join([bases, *public]), {k: v for k, v in api.items() if v is not kind}
        ),
    }


def _function_keys(
    function: Any, node: ast.FunctionDef, prose: str, api: Mapping[str, Any]
) -> dict[str, Any]:
    signature = _signature(node)
    is_pure = _domain(function) == "core"
    sections = dict(re.findall(r"^(Args|Returns):\n((?:    .*\n?)+)", prose, re.MULTILINE))
    described = dict(
        re.findall(r"^    (\w+): (.*(?:\n {5,}.*)*)", sections.get("Args", ""), re.MULTILINE)
    )
    called = {
        call.func.id
        for call in ast.walk(node)
        if isinstance(call, ast.Call) and isinstance(call.func, ast.Name)
    }
    homes = {getattr(function.__globals__.get(name), "__module__", None) for name in called}
    return {
        "kind": "function",
        "purity": "pure" if is_pure else "impure",
        "signature": signature,
        "params": [
            {"name": name, "desc": _one_line(described[name])}
            for name in inspect.signature(function).parameters
        ],
        "output": _one_line(sections.get("Returns", "None.")),
        "imports": sorted(home for home in homes if home and home != _module_of(function)),
        "uses_functions": _ids(called, api, inspect.isfunction),
        "uses_types": _types_in(signature, api),
        "returns": _types_in(signature.rpartition("->")[2], api),
        "returns_optional": not is_pure and signature.endswith("| None"),
        "error_type": "" if is_pure else _types_in("CronError", api)[0],
    }
