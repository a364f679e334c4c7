"""What a run of shell steps does, worked out without running anything.

A *workflow* is a DAG's steps and handlers. A *scope* is the variables that one step sees. An *invocation* is one
process to start.

Read `workflow`, `progress`, `variables` and `shell`. `exec_template` is for `--exec`, which runs no steps.
"""
