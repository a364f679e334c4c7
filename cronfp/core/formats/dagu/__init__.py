"""Dagu's DAG files.

The *schedule keys* say when a DAG runs; all the others make up its workflow. A file's *layers* are the `base.yaml`
files that it inherits from, and then its own document.

Read `schedule`, `workflow` and `step`.
"""
