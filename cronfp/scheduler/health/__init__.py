"""Work out whether every job that should be running is running. Nothing here does I/O.

`facts` describes a folder at one instant. `notes` are the facts about a DAG that no run's record
shows. `problems` turns facts into the problems that `cronfp status` and the alerts both report.
"""
