"""DAGs that any number of processes share through one table of a database.

A row holds a DAG, its progress and its next fire. Each write gives it a new *revision*, and takes
effect only if the row still has the revision that was read. So no lock is held, and of several
tickers that go for one fire, one gets it.

Read `rows`, `table`, `dags` and then `claiming`. `core.decisions.sharing` does the deciding.
"""
