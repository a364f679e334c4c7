"""Read and write the tables of the state file. Each function is given an open connection.

`schema` defines the tables, and `migrations` upgrades older files. `records` has the rule that
claims a fire. Each other module deals with one table, or one kind of row.
"""
