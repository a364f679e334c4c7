"""Set up the command line's help, its logging and its handling of errors."""

import logging
import sys
from contextlib import suppress
from importlib import import_module
from io import TextIOWrapper
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

import cronfp
from cronfp.cli.groups import COMMANDS, GROUPS
from cronfp.cli.output import show_error
from cronfp.core.errors import CronError

_STDERR = 2


class _Stderr(logging.Handler):
    """Writes each line straight to stderr.

    It takes no lock, so a blocked write can't delay the exit.
    """

    def createLock(self) -> None:
        self.lock = None

    def handle(self, record: logging.LogRecord) -> bool:
        if not self.filter(record):
            return False
        line = f"{self.format(record)}\n".encode(errors="backslashreplace")
        with suppress(OSError), open(_STDERR, "wb", closefd=False) as stderr:
            stderr.write(line)
        return True


class _Grouped(TyperGroup):
    """Lists the commands under their headings."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        widest = max(map(len, COMMANDS))
        for heading, commands in GROUPS.items():
            rows = [(name.ljust(widest), command.summary) for name, command in commands.items()]
            with formatter.section(heading):
                formatter.write_dl(rows)


def _show_version(wanted: bool) -> None:
    if wanted:
        print("cronfp", cronfp.__version__)
        raise typer.Exit


def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Explore cron schedules, and run a folder of Dagu DAGs or a crontab on time.

    A DAG is a YAML file with a schedule and some steps. A fire is a time at which a schedule says
    to start, and a run is one execution of a DAG's steps.

    Example: cronfp next '0 9 * * mon-fri'
    """
    line = "%(asctime)s %(levelname)s %(message)s"
    logging.basicConfig(format=line, datefmt="%Y-%m-%dT%H:%M:%S%z", handlers=[_Stderr()])
    logging.getLogger("cronfp").setLevel(logging.INFO)


def _arguments() -> list[str]:
    """Return the program's arguments. pre-commit passes a file named `-x.yaml` just as it is."""
    arguments = sys.argv[1:]
    if arguments[:1] != ["audit"]:
        return arguments
    return [f"./{each}" if _is_a_file_like_an_option(each) else each for each in arguments]


def _is_a_file_like_an_option(argument: str) -> bool:
    return argument.startswith("-") and argument != "-" and Path(argument).is_file()


def run_app() -> None:
    """Run the command that `sys.argv` names."""
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    app = typer.Typer(
        no_args_is_help=True,
        cls=_Grouped,
        context_settings={"help_option_names": ["-h", "--help"]},
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_root)
    named = [name for name in sys.argv[1:2] if name in COMMANDS]
    for name in named or COMMANDS:
        module, _, function = COMMANDS[name].function.partition(":")
        app.command(name)(getattr(import_module(f"cronfp.cli.commands.{module}"), function))
    try:
        app(_arguments(), prog_name="cronfp")
    except (CronError, OSError) as error:
        show_error(error)
        sys.exit(1)
