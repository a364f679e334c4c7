"""The shape of the package: who imports whom, and what is pure.

Each check is also shown to catch a breach.
"""

import ast
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import cronfp

ROOT = Path(__file__).parents[1]
PACKAGE = Path(cronfp.__file__).parent

PURE_FOLDERS = [
    "core",
    "audit/comments",
    "audit/formats",
    "jobs/decisions",
    "scheduler/alerts/decisions",
    "scheduler/health",
    "scheduler/state_machine",
    "workflows/formats",
    "workflows/steps",
]
PURE_MODULES = {
    "__future__",
    "abc",
    "bisect",
    "collections",
    "contextlib",
    "contextvars",
    "copy",
    "dataclasses",
    "datetime",
    "difflib",
    "enum",
    "fnmatch",
    "numpy",
    "pandas",
    "pydantic_core",
    "functools",
    "graphlib",
    "hashlib",
    "heapq",
    "inspect",
    "itertools",
    "json",
    "math",
    "operator",
    "pathlib",
    "re",
    "statistics",
    "shlex",
    "urllib.parse",
    "signal",
    "sys",
    "toolz",
    "types",
    "typing",
    "unicodedata",
    "zlib",
    "zoneinfo",
    "tzlocal.windows_tz",
    "holidays",
    "icalendar",
    "cronfp",
}
IMPURE_FUNCTIONS = {"open", "print", "input", "__import__", "eval", "exec"}
IMPURE_ATTRIBUTES = {
    # The last two ask for the machine's zone.
    "now",
    "utcnow",
    "today",
    "fromtimestamp",
    "timestamp",
    "cwd",
    "home",
    "expanduser",
    "absolute",
    "resolve",
    "exists",
    "is_file",
    "is_dir",
    "stat",
    "iterdir",
    "glob",
    "open",
    "read_text",
    "read_bytes",
    "write_text",
    "write_bytes",
    "mkdir",
    "touch",
    "unlink",
    "rglob",
    "argv",
    "stdin",
    "stdout",
    "stderr",
    "signal",
    "raise_signal",
    "alarm",
}


def impurities(source):
    """Each place where some code reaches for a clock, the environment or a file."""
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Import(names):
                yield from (
                    alias.name for alias in names if alias.name.split(".")[0] not in PURE_MODULES
                )
            case ast.ImportFrom("os", [ast.alias("PathLike")]):
                pass
            case ast.ImportFrom(module) if PURE_MODULES.isdisjoint({module, module.split(".")[0]}):
                yield module
            case ast.Call(ast.Name(name)) if name in IMPURE_FUNCTIONS:
                yield name
            case ast.Call(ast.Attribute(_, name)) | ast.Attribute(
                ast.Name("sys" | "datetime" | "date" | "Path"), name
            ):
                yield from {name} & IMPURE_ATTRIBUTES
        if (
            isinstance(node, ast.Call)
            and getattr(node.func, "attr", "") == "astimezone"
            and not node.args
        ):
            yield "astimezone"


@pytest.mark.parametrize("folder", PURE_FOLDERS)
def test_a_pure_folder_reads_no_clock_environment_or_file(folder):
    files = sorted((PACKAGE / folder).rglob("*.py"))
    assert len(files) > 3
    assert [
        (file.name, name) for file in files for name in impurities(file.read_text("utf-8"))
    ] == []


@pytest.mark.parametrize(
    "source",
    [
        "def f(): return datetime.now()",
        "field(default_factory=date.today)",
        "time.astimezone()",
        "import os",
        "def f():\n from os import environ",
        "from time import monotonic",
        "open('x')",
        "Path('x').read_text()",
        "sys.argv[1]",
    ],
)
def test_the_purity_check_catches_each_kind_of_impurity(source):
    assert list(impurities(source))


def test_only_the_folders_that_have_a_database_of_their_own_speak_sql():
    sources = {file: file.read_text("utf-8") for file in PACKAGE.rglob("*.py")}
    speakers = {
        "/".join(file.relative_to(PACKAGE).parts[:2])
        for file, text in sources.items()
        if re.search(r"sqlite3|\.execute|SELECT ", text)
    }
    assert speakers == {
        "cli/registry",
        "infra/shared",
        "jobs/store",
        "scheduler/alerts",
        "scheduler/store",
    }


def lint_imports(folder):
    command = [
        sys.executable,
        "-c",
        "from importlinter.cli import lint_imports_command as main; main()",
        "--no-cache",
    ]
    return subprocess.run(
        command, cwd=folder, capture_output=True, text=True, env={"COLUMNS": "200"}
    )


def test_the_import_contracts_are_kept():
    result = lint_imports(ROOT)
    assert result.returncode == 0, result.stdout


def test_each_import_contract_catches_a_breach(tmp_path):
    breaches = {
        "core/errors.py": "cronfp.explore.tables",
        "core/cron/grammar.py": "cronfp.core.schedules.schedule",
        "workflows/loaders/files.py": "cronfp.workflows.runner.run",
        "scheduler/health/problems.py": "cronfp.infra.clock",
        "workflows/steps/shell.py": "cronfp.core.times.zones",
        "scheduler/state_machine/policy.py": "cronfp.workflows.steps.workflow",
        "explore/english/words.py": "cronfp.explore.english.explain",
    }
    shutil.copytree(PACKAGE, tmp_path / "cronfp")
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    for file, module in breaches.items():
        with (tmp_path / "cronfp" / file).open("a") as source:
            source.write(f"import {module}\n")
    assert f"0 kept, {len(breaches)} broken" in lint_imports(tmp_path).stdout


def test_import_loads_nothing_heavy():
    code = "import sys, cronfp; cronfp.cron_next('@daily', '2027-01-01'); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert {
        "yaml",
        "sqlite3",
        "matplotlib",
        "typer",
        "rich",
        "distributed",
        "numpy",
        "asyncio",
        "sqlalchemy",
    }.isdisjoint(loaded)
