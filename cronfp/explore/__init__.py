"""Tools for understanding schedules. They launch nothing and store nothing.

`english` explains schedules, and `checks` lints and measures them. `fleet` studies many DAGs
together, and `display` draws the results. `rows` and `tables` hold and lay out those results.
"""
