"""The code that runs inside a supervisor, the process that executes one run.

`launcher` forks the supervisors. `supervise` runs a workflow, and `step` runs one step of it.
`dagu_run` follows a run that is delegated to Dagu. `processes`, `output` and `cancelling` deal with
the steps' processes, their output, and requests to stop.
"""
