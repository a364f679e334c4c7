"""The scheduler: the shell that feeds events to `core.scheduling` and carries out its decisions.

A *turn* is one go round the loop. An *action* is what is called for each fire. An *external run* belongs to another
process.

Read `run`, `loop`, `workers` and `external_runs`; then `control`, `dask` and `signals`.
"""
