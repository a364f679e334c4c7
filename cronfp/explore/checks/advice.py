"""How to get the schedule that was meant, in the words of the place where it has to be written."""

import json
from enum import Enum, auto

from cronfp.core.algebra.serialize import to_data
from cronfp.core.convert.convert import convert
from cronfp.core.cron.classic import DAGU
from cronfp.core.cron.dialect import Dialect
from cronfp.core.dags.definition import DagDefinition
from cronfp.core.errors import CronError
from cronfp.core.schedules.schedule import Schedule


class Place(Enum):
    """Where a schedule was written."""

    PROGRAM = auto()
    DAG_FILE = auto()
    TEXT = auto()
    """Another system's file or the command line, which takes only the text of a dialect."""


def place_of(dag: DagDefinition) -> Place:
    """Where a DAG's schedule was written."""
    if dag.details.delegation:
        return Place.DAG_FILE
    return Place.TEXT if dag.path else Place.PROGRAM


def how_to_get(meant: Schedule, place: Place, dialect: Dialect = DAGU) -> str:
    """The end of a sentence such as "For a steady interval, ..."."""
    if place is Place.PROGRAM:
        return f"use {meant!r}"
    try:
        [text] = convert(meant._without_zone() or meant, dialect)
    except CronError:
        if place is Place.DAG_FILE:
            return f"use {json.dumps([to_data(meant)])}"
        return "start it more often, and let the job decide whether it is due"
    return f"write {text!r}"
