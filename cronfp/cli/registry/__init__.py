"""Publish cronfp's API to a function registry, for `cronfp index`.

`cards` writes a Markdown card for each function and type. `index` saves the cards, and builds a
database of them.
"""
