"""Use the state file from a running scheduler or command, one transaction at a time.

A `session` is one process's use of the file. It reconnects through `connection`, and follows
other processes' runs through `open_records`. `leader_store` has the writes that only a folder's
leader makes.
"""
