"""The `cronfp` command.

Data goes to stdout and logs to stderr; a mistake gets a message, never a traceback.

`commands` lists the commands and where each is, and `main` has `app` run one. `options`,
`completion`, `output`, `remedies`, `files`, `stores` and `streaming` serve them all.
"""
