"""Running a workflow's steps.

Each run has a process of its own, so that it outlives whoever started it. That process is the run's
*supervisor*. It is forked from the *launcher*, a small idle process, and never from the caller,
which may have threads. The run's *live folder* holds its lock, its request to stop and, at last,
its outcome.

On the caller's side, read `run`, `context`, `request`, `live`, `spawn` and `delegation`. On the other
side, read `launcher`, `supervisor`, `scope`, `step`, `delegated`, `processes` and `output`. `fitness`
tells in advance what can't run.
"""
