"""Let a `Schedule` be the type of a pydantic field. Only pydantic imports this module."""

from typing import Any

from pydantic_core import core_schema

from cronfp.core.algebra.reading import from_data
from cronfp.core.algebra.serialize import loads, to_data
from cronfp.core.errors import CronError, quote
from cronfp.core.schedules.parse import parse_schedule
from cronfp.core.schedules.schedule import Schedule


def core_schema_of(wanted: type[Schedule]) -> Any:
    """Return the field's schema. It accepts a schedule, its text, its data or its JSON.

    It is serialized as text if that loses nothing, and otherwise as data.
    """

    def validate(value: object) -> Schedule:
        if isinstance(value, str):
            value = loads(value) if value.lstrip().startswith("{") else parse_schedule(value)
        schedule = value if isinstance(value, Schedule) else from_data(value)
        if not isinstance(schedule, wanted):
            raise CronError(f"{quote(schedule)} is not a {wanted.__name__}")
        return schedule

    def write(schedule: Schedule) -> object:
        data = to_data(schedule)
        return data["cron"] if list(data) == ["cron"] else data

    in_json = core_schema.union_schema([core_schema.str_schema(), core_schema.dict_schema()])
    return core_schema.json_or_python_schema(
        json_schema=core_schema.no_info_after_validator_function(validate, in_json),
        python_schema=core_schema.no_info_plain_validator_function(validate),
        serialization=core_schema.plain_serializer_function_ser_schema(
            write, return_schema=in_json
        ),
    )
