"""Parse crontabs.

`lines` splits a line into its parts, and `jobs` turns the lines into DAGs. `comments` reads the
settings above a line. `renames` recognises a job after its line is edited. `backwards` deals with
ranges such as `22-2`, on which cronfp and cron differ.
"""
