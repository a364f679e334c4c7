"""Named jobs, and the merged stream of their fires.

A DAG is a job with a name, a schedule and some policies, such as what to do when runs overlap.
`definition` defines it, and `file_details` holds what a loader adds. `timeline` merges the fires of
many DAGs. `findings` has the result types of `lint`.
"""
