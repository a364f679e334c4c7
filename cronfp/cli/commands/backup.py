"""The command that copies the state file."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from cronfp.cli.options import State
from cronfp.cli.output import show
from cronfp.cli.stores import existing_store
from cronfp.scheduler.store.backups import back_up


def backup(
    file: Annotated[Path, Argument(metavar="FILE", help="Where to put the copy.")],
    state: State = None,
) -> None:
    """Copy the state file exactly, even while a scheduler is using it.

    Example: cronfp backup /backups/cronfp.db
    """
    store = existing_store(state)
    back_up(store, file)
    show(f"{store.path}: backed up to {file}")
