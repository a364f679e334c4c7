"""Schedules made from other schedules. Each is a full `Schedule`, forwards and backwards.

A mask is a schedule that is only asked whether it matches. A pattern describes what cron
expressions do on days with no clock change, and is worked out from their fields.

Read `combination` first. The forms are in `picking`, `by_period`, `moving`, `days_off`, `union` and
`masks`. `calendars`, `grouping`, `mask_filter`, `patterns` and `rare` support them. `forms`,
`serialize`, `reading` and `validation` convert schedules to data and back.
"""
