"""From the text of a cron expression to the values that it allows. Nothing here knows of fires.

A *field* is one word of the expression. A *dialect* is one system's choice of fields and of how to
join the two day fields.

Read `core.fields` first, then `dialect`, `abilities` and `grammar`. `classic`, `systems` and
`systemd` are the dialects themselves, and `misreadings` is what some systems get wrong. `dialects`
finds one by name, and `diagnose` words the refusals.
"""
