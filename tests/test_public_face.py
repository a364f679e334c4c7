"""What `cronfp` offers, and that the manual names all of it."""

import ast
import inspect
import re
import sys
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest

import cronfp
from cronfp import CronError, Schedule, Store, cron_next, cron_parse, dumps, loads, next_fire, union
from cronfp.workflows.runner.spawn import Launcher

ROOT = Path(__file__).parents[1]
MANUAL = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/*.md"))
FUNCTIONS = [name for name in cronfp.__all__ if inspect.isfunction(getattr(cronfp, name))]


def test_type_checkers_see_each_public_name_in_the_module_that_defines_it():
    tree = ast.parse((ROOT / "cronfp" / "__init__.py").read_text())
    imports = next(node for node in tree.body if isinstance(node, ast.If)).body
    modules = {line.names[0].name: line.module.removeprefix("cronfp.") for line in imports}
    assert modules == cronfp._MODULES
    for name, module in modules.items():
        source = (ROOT / "cronfp" / f"{module.replace('.', '/')}.py").read_text("utf-8")
        assert re.search(rf"^(def |class )?{name}\b", source, re.MULTILINE)


def test_a_frozen_program_is_not_started_again_as_a_launcher(monkeypatch):
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    with pytest.raises(CronError, match="this program is frozen"):
        Launcher().warm_up()


@pytest.mark.parametrize(
    "value", [Schedule, cron_parse("@daily"), next_fire("@daily", "2027-01-01"), Store], ids=type
)
def test_the_manual_names_each_public_attribute(value):
    public = [name for name in dir(value) if not name.startswith("_")]
    assert [name for name in public if not re.search(rf"[`.]{name}[`(]", MANUAL)] == []


def test_an_expressions_values_cannot_part_from_its_text():
    with pytest.raises(TypeError):
        replace(cron_parse("0 9 * * *"), hour=(3,))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_types_in_a_public_signature_can_be_imported(name):
    definition = ast.parse(inspect.getsource(getattr(cronfp, name))).body[0]
    arguments = [*definition.args.args, *definition.args.kwonlyargs]
    annotations = [ast.unparse(argument.annotation) for argument in arguments]
    words = set(re.findall(r"\b[A-Z]\w+", " ".join(annotations)))
    of_others = {"None", "Callable", "Iterable", "Mapping", "Sequence", "Literal", "Event", "Axes"}
    of_others |= {"Executor", "AbstractEventLoop", "PathLike"}
    duck_types = {"StrPath", "TimeArray", "HasRuns"}
    assert words - of_others - duck_types - set(cronfp.__all__) == set()


def test_the_packages_docstring_maps_its_functions():
    assert [name for name in FUNCTIONS if name not in cronfp.__doc__] == []


def test_the_version_is_the_projects():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert cronfp.__version__ == project["version"]


def test_a_union_takes_any_number_of_schedules():
    assert union("0 9 * * *", "0 17 * * *") == cron_parse("0 9 * * *") | "0 17 * * *"
    assert union("0 9 * * *") == cron_parse("0 9 * * *")


def test_the_union_of_none_never_fires_and_can_be_stored():
    assert cron_next(union(), "2027-01-01") is None
    assert not cronfp.cron_match(union(), "2027-01-01")
    assert loads(dumps(union())) == union() == eval(repr(union()))
    assert cronfp.explain(union()) == "Never"
    assert cronfp.why(union(), "2027-01-01").endswith("it is a union of no schedules.")
    assert [finding.code for finding in cronfp.lint(union())] == ["never"]
