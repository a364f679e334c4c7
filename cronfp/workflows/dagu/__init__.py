"""Call Dagu's command line, and read its files.

cronfp decides when a DAG runs. If only Dagu can run it, the run is delegated to `dagu start`.

`command` finds and calls Dagu, and `validate` has it check a file. `runs`, `state` and `lock` read
its private files. Dagu's queue needs a `dagu scheduler`, so `queue_supervisor` and `queue_worker`
keep one running that has no DAGs, and so fires nothing.
"""
