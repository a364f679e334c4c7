"""Supply a scheduler with its DAGs, and follow them as they change.

`source` defines the interface, `watch` implements it for files, and `live` for `LiveDags`.
`tracker` decides which version of a DAG is in force when its file is broken or missing.
"""
