"""The grammar of English schedules. Each rule is one small parser, and returns `Parts`.

Read `terms` first: numbers, names, times and dates. `times` and `days` have the parts of a clause,
`steps` has what is done to it, and `sentences` puts them together.
"""
