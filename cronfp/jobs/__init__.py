"""Run Python functions on a schedule, at least once, across any number of workers.

The pipeline is: due fire -> run row -> lease -> call -> finish or retry.

`jobs` is the public class. `worker` drives the pipeline, `calls` calls the functions, and `running`
keeps a worker in the background. `decisions` has the rules, and `store` has the two tables.
"""
