"""Publishing the API to a function registry, for `cronfp index`.

A *card* is a Markdown page on one function or type, and the *index* is a database of the cards.

Read `cards`, then `index`.
"""
