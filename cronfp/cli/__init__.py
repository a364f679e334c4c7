"""The `cronfp` command line.

Data goes to stdout and logs go to stderr. A user's mistake gets a message, never a traceback.

`main` is the entry point, `app` runs one command, and `groups` lists them all. Each command has a
module in `commands`, and `registry` is the code behind `cronfp index`. The other modules are shared
by the commands.
"""
