"""Tools for understanding schedules: words, findings, analysis, simulation and pictures."""
