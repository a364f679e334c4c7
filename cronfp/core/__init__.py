"""The schedule library. It is pure: it reads no clock, environment or file but the zone database.

errors     `CronError`, the one error type
fields     Small parsers for one field of a cron expression
times      Zones, instants, durations and the calendar
cron       The grammar of each dialect
schedules  `Schedule`, and the streams of its fires
algebra    Schedules made from other schedules
english    Writing cron fields in English
phrases    Reading a schedule that is written in English
convert    Writing a schedule in another dialect
dags       Named schedules with policies
due        Which fires are due at a given time
records    `Run`, the record of what became of a fire
document   Typed access to the values in YAML or JSON data
"""

from cronfp.core.old_pickles import register_old_names

register_old_names()
