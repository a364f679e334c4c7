"""Schedules made from other schedules. Each is a full `Schedule`, forwards and backwards.

A *mask* is a schedule that is only asked whether it matches. A *pattern* is what cron expressions
do on the days that no clock change touches, worked out from their fields.

Read `combination` first, then the forms: `picking`, `by_period`, `moving`, `days_off` with
`calendars`, `union` with `gathering`, and `masks` with `mask_filter` and `rare`. `forms` is
the table by which `serialize`, `reading` and `validation` turn them into data and back.
"""
