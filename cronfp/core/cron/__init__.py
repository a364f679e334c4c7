"""Parse the text of a cron expression into the values that it allows.

A field is one word of the expression. A dialect is one system's choice of fields, and of how to
combine the two day fields.

Read `cronfp.core.fields` first, then `dialect`, `abilities` and `grammar`. `classic`, `systems` and
`systemd` define the dialects, and `dialects` finds one by name. `misreadings` lists bugs in other
systems, and `diagnose` writes the error messages.
"""
