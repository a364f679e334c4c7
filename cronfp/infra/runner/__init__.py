"""Running a workflow's steps as processes.

A run's *context* is its ID, its folder of logs and the request to stop it.

Read `context`, `run`, `step` and `processes`.
"""
