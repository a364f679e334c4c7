"""The two tables behind `Jobs`: one row for each job, and one for each attempt.

`tables` defines them, and `job_rows` converts between jobs and rows. `job_table` and `run_table`
have the SQL for each. `store` combines those into the transactions that users' calls make, and
`worker_store` into those of a worker.
"""
