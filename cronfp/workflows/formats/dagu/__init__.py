"""Parse Dagu's DAG files.

The schedule keys say when a DAG runs, and the other keys make up its workflow. A file's layers are
the `base.yaml` files that it inherits from, and then its own document. A mistake in the workflow
makes a DAG invalid. A feature that only Dagu has makes it unsupported.

Start with `schedule` and `dag`. `workflow` parses the rest, with `step`, `graph`, `values` and
`mail`. `references` and `code_in_values` find what is unsupported, and `problems` collects the
errors. `settings` and `status` parse Dagu's other files, and `validation` applies the result of
`dagu validate`.
"""
