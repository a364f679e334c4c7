"""Take over from Dagu's scheduler, and work alongside the rest of Dagu.

`setup` works out what a scheduler needs for that. `monitors` watch Dagu's scheduler, its runs and
its queue. `validating_source` has Dagu validate the DAGs that will be delegated to it. The code
that calls Dagu and reads its files is in `cronfp.workflows.dagu`.
"""
