"""Parse other systems' schedule files. Nothing here does I/O.

`kubernetes`, `github`, `timer`, `cronie` and `ansible` each know the rules of one system. `keyed`
finds schedules in any other text. They all yield the result types in `found`. `recognise` tells
whether a text is a crontab, and `templates` deals with files that a template engine fills in.
"""
