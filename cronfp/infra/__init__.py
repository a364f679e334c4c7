"""The impure shell: clocks, files, processes and the store. It waits and acts, and leaves deciding to `core`.

Read `clock`, `ticker` and `log`, and then the folders `loaders`, `runner`, `store` and `scheduler`. `registry` stands
alone.
"""
