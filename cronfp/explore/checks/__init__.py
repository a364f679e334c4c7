"""Check and measure schedules.

A finding is something legal that was probably not meant. `lint` gathers the findings of
`expressions`, `steps`, `frequencies` and `rules`. `dst` reports the effects of clock changes,
`advice` words the suggestions, and `measure` compares fires.
"""
