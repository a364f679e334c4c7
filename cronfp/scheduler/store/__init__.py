"""The state file, which holds every record.

Writing a fire's record *claims* it, and a fire can be claimed only once. A *session* is one
process's use of the file. It *owns* the runs that it launches. Of a folder's sessions, the one that
*leads* takes the fires; a *guest* only runs what a command has asked for.

No SQL stands outside this folder. Read `schema`, `migrations`, `state_file`, `writing` and
`owners`. Then read `session`, which draws on `connection`, `open_records`, `attempts` and
`handlers`, and the leader's `leader_store`, which draws on `folders`, `definitions`, `missed`, `notes`
and `retention`. The commands use `queries` and `requests`. `facts`, with `pulse`, says how a folder
is, both to `overview` for `status` and to `alert_store` for the alerts. `backups` copies the file, and
`store` is what a program sees of it.
"""
