"""Share DAGs between any number of processes, through one table of a database.

A row holds a DAG, its progress and its next fire. Writes use optimistic locking: each gives the row
a new revision, and succeeds only if the row still has the revision that was read. So when several
tickers try to claim one fire, exactly one succeeds.

`rows` converts between DAGs and rows, `table` runs the SQL, `dags` is the public mapping, and
`claiming` is what a ticker does. The pure logic is in `cronfp.core.due.sharing`.

`database`, `engines`, `schema` and `errors` connect and create tables. `cronfp.jobs` uses them too.
"""
