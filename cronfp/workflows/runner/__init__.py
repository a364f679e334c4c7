"""Run a workflow's steps.

Each run has its own process, the supervisor, so it outlives whoever started it. Supervisors are
forked from the launcher, a small idle process, because the caller may have threads. A run's live
folder holds its lock, any request to stop, and finally its outcome.

Read `run` first. It uses `context`, `request`, `spawn`, `delegation` and `live`. `resuming` saves a
run's progress for its retry. The other side is in `supervisor`.
`preflight` finds out in advance what can't run, and `logs` reads what a run has written.
"""
