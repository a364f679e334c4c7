"""Read a schedule that is written in English: text -> tokens -> parts -> schedule.

`tokens` splits the text, and `combinators` has the few parsers that the others are made of.
`grammar` turns tokens into `parts`, and `meaning` turns those into a schedule. Start at `read`.
"""
