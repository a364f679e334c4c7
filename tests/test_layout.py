import ast
import subprocess
import sys
from pathlib import Path

import pytest

import cronfp

PACKAGE = Path(cronfp.__file__).parent
LAYERS = ["core", "infra", "explore", "cli"]
IMPURE = {"os", "time", "threading", "subprocess", "sqlite3", "random", "logging", "socket", "tempfile", "shutil"}


def imports(node):
    """The modules that a file imports, apart from inside `_repr_html_`."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        yield "os.PathLike" if [alias.name for alias in node.names] == ["PathLike"] else node.module
    elif getattr(node, "name", None) != "_repr_html_":
        for child in ast.iter_child_nodes(node):
            yield from imports(child)


def imports_of(layer):
    return {name for file in (PACKAGE / layer).glob("*.py") for name in imports(ast.parse(file.read_text("utf-8")))}


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_one_way(layer):
    used = {name.split(".")[1] for name in imports_of(layer) if name.startswith("cronfp.")}
    assert used <= set(LAYERS[: LAYERS.index(layer) + 1])


def test_core_and_explore_are_pure():
    assert {name.split(".")[0] for name in imports_of("core")} <= {*sys.stdlib_module_names, "toolz", "cronfp"}
    assert not [name for name in imports_of("core") | imports_of("explore") if name in IMPURE or ".infra" in name]


def test_import_loads_nothing_heavy():
    code = "import sys, cronfp; cronfp.cron_next('@daily', '2027-01-01'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert {"yaml", "sqlite3", "matplotlib", "typer", "rich", "distributed"}.isdisjoint(loaded)


def test_the_public_names_are_the_same_at_run_time_and_for_a_type_checker():
    tree = ast.parse((PACKAGE / "__init__.py").read_text())
    froms = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and node.module.startswith("cronfp")]
    typed = {alias.name: node.module for node in froms for alias in node.names}
    assert typed == {name: getattr(cronfp, name).__module__ for name in cronfp.__all__}
