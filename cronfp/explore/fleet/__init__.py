"""Study a fleet: many DAGs that share the same hosts.

`concurrency` finds the peaks of load. `spread` flattens them, with `minutes` and `nudges`.
`simulation` predicts what the scheduler would do, with `chance`, `driver` and `summary`.
`reconcile` compares a real history with the schedules.
"""
