"""The command that writes the registry."""

from pathlib import Path
from typing import Annotated

from typer import Argument

import cronfp
from cronfp.cli.registry.cards import cards
from cronfp.cli.registry.index import write_registry


def index(folder: Annotated[Path, Argument(metavar="DIR", help="The registry's folder.")]) -> None:
    """Write a Markdown page for each public function and type, and a searchable registry.db.

    Example: cronfp index registry
    """
    written = cards({name: getattr(cronfp, name) for name in dir(cronfp)}, cronfp.__version__)
    print(f"{len(written)} cards; {len(write_registry(folder, written))} files changed")
