"""Tools for understanding schedules. They build on `core` alone.

Read `english`, `checks`, `fleet` and `display`. `tables` lays out rows for all of them.
"""
