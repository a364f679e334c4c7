"""What a run of shell steps does, worked out without running anything.

A *workflow* is a DAG's steps and handlers. A *reference* is a `$X` or `${params.X}` in its text,
and a *scope* is all that references can name. A *binding* is a value with a dotted name. An
*invocation* is one process to start.

Read `workflow` and `progress` for the order of steps; `references`, `variables`, `operators` and
`environment` for values; then `pasting`, `shell` and `patterns`. `log_limit` bounds what steps
write. `exec_template` is for `--exec`, which runs no steps.
"""
