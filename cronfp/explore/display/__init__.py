"""What a notebook shows.

`html` is for a value that ends a cell, `frames` for pandas, and `plots` for pictures.
"""
