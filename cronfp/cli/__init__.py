"""The `cronfp` command. Data goes to stdout and logs to stderr; a mistake gets a message, never a traceback."""

import logging
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer

import cronfp
from cronfp.cli import preview, records, running
from cronfp.cli.output import complain
from cronfp.core.errors import CronError
from cronfp.infra.registry.cards import cards
from cronfp.infra.registry.index import write_registry

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


def _show_version(wanted: bool) -> None:
    if wanted:
        print("cronfp", version("cronfp"))
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Explore cron schedules, and run a folder of Dagu DAGs on time.

    Example: cronfp next '0 9 * * mon-fri'
    """
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%dT%H:%M:%S%z")
    logging.getLogger("cronfp").setLevel(logging.INFO)


def index(folder: Annotated[Path, typer.Argument(metavar="DIR", help="The registry's folder.")]) -> None:
    """Write a registry card for each public function and type, and a searchable registry.db.

    Example: cronfp index registry
    """
    written = cards({name: getattr(cronfp, name) for name in dir(cronfp)}, version("cronfp"))
    print(f"{len(written)} cards; {len(write_registry(folder, written))} files changed")


app.command("next")(preview.next_)
for _command in (preview.check, preview.simulate, running.run, running.start, records.history, records.logs, index):
    app.command()(_command)


def main() -> None:
    """Run the command line."""
    try:
        app(prog_name="cronfp")
    except (CronError, OSError) as error:
        complain(error)
        sys.exit(1)
