"""Show results in a notebook: `html` for a cell's value, `frames` for pandas, and `plots`."""
