"""The list of commands, and the program's entry point."""

import logging
import sys
from importlib import import_module
from io import TextIOWrapper
from typing import Annotated

import typer

from cronfp.cli.output import complain
from cronfp.core.errors import CronError

COMMANDS = {
    "next": "preview:next_",
    "convert": "convert:convert",
    "audit": "audit:audit",
    "check": "check:check",
    "simulate": "preview:simulate",
    "run": "running:run",
    "status": "status:status",
    "history": "records:history",
    "logs": "records:logs",
    "start": "steering:start",
    "stop": "steering:stop",
    "pause": "steering:pause",
    "resume": "steering:resume",
    "retry": "steering:retry",
    "backfill": "steering:backfill",
    "index": "index:index",
}
"""Where each command's function is. Only the one that is asked for is imported, so that it answers quickly."""


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("cronfp", version("cronfp"))
        raise typer.Exit


def _root(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Explore cron schedules, and run a folder of Dagu DAGs or a crontab on time.

    Example: cronfp next '0 9 * * mon-fri'
    """
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%dT%H:%M:%S%z")
    logging.getLogger("cronfp").setLevel(logging.INFO)


def main() -> None:
    """Run the command line."""
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_root)
    for name in [name for name in sys.argv[1:2] if name in COMMANDS] or COMMANDS:
        module, _, function = COMMANDS[name].partition(":")
        app.command(name)(getattr(import_module(f"cronfp.cli.{module}"), function))
    try:
        app(prog_name="cronfp")
    except (CronError, OSError) as error:
        complain(error)
        sys.exit(1)
