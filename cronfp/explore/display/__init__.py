"""What a notebook shows: `html` for a value that ends a cell, and `plots` for pictures."""
