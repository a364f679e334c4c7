"""Word a suggestion for the medium in which the schedule is written."""

import json
from enum import Enum, auto

from cronfp.core.algebra.serialize import to_data
from cronfp.core.convert.convert import convert
from cronfp.core.cron.classic import DAGU
from cronfp.core.cron.dialect import Dialect
from cronfp.core.dags.definition import DagDefinition
from cronfp.core.errors import CronError
from cronfp.core.schedules.schedule import Schedule


class Medium(Enum):
    """Where a schedule was written."""

    PROGRAM = auto()
    DAG_FILE = auto()
    TEXT = auto()
    """Another system's file or the command line, which accepts only the text of a dialect."""


def medium_of(dag: DagDefinition) -> Medium:
    """Return where a DAG's schedule was written."""
    if dag.details.delegation:
        return Medium.DAG_FILE
    return Medium.TEXT if dag.path else Medium.PROGRAM


def how_to_get(meant: Schedule, medium: Medium, dialect: Dialect = DAGU) -> str:
    """Say how to write a schedule, to end a sentence such as "For a steady interval"."""
    if medium is Medium.PROGRAM:
        return f"use {meant!r}"
    try:
        [text] = convert(meant._without_zone() or meant, dialect)
    except CronError:
        if medium is Medium.DAG_FILE:
            return f"use {json.dumps([to_data(meant)])}"
        return "start it more often, and let the job decide whether it is due"
    return f"write {text!r}"
