"""Dagu's DAG files.

The *schedule keys* say when a DAG runs; the others make up its workflow. A file's *layers* are the
`base.yaml` files that it inherits from, and then its own document. A mistake in the workflow makes
a DAG *invalid*, and something that only Dagu can do makes it *unsupported*.

Read `schedule`, `problems` and `dag`; then `workflow`, which draws on `step`, `graph`, `values`,
`mail`, `references` and `pasted`. `settings` and `status` read what Dagu keeps outside the file,
and `verdict` says what follows from Dagu's word on it.
"""
