"""The state file, which holds every record.

Writing a fire's record *claims* it, and a fire can be claimed only once. A *session* is one scheduler's use of the
file.

Read `schema`, `store` and `session`.
"""
