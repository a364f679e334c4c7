"""From other tools' documents to DAG definitions. The files themselves are read in `infra.loaders`.

A *document* is a YAML tree whose scalars are all text, and a *table* is one of its maps.

Read `core.document`, then `dagu`. `kinds` tells whose a document is. `crontab` and `dotenv` stand
alone.

An audit also has `kubernetes`, `github` and `timer`, and `keyed` for every other system. Each
yields what it has `found`, and sees past `templates`.
"""
