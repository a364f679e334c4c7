"""Plots, drawn with matplotlib. Each has its own module, and `axes` has what they share."""
