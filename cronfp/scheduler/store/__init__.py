"""The state file: a SQLite database with every run's record. No SQL exists outside this folder.

Storing a fire's record claims the fire, and a fire can be claimed only once. A session is one
process's use of the file, and owns the runs that it launches. One session leads each folder, and
processes its fires.

`store` is the public class, and `state_file` opens the file. `tables` has the SQL for each table,
and `sessions` the transactions of a running scheduler. The commands use `queries` and `requests`.
`facts` and `overview` serve `cronfp status`. `owners` and `liveness` show which processes are
alive. `backups` copies the file.
"""
