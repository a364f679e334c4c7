"""Write a schedule in another dialect, with exactly the same wall times or not at all.

`writing` spells one expression. `covering` finds several for days that no single one can express,
and `expressions` chooses between the two. `zones` moves times to another zone. `convert` is the
entry point.
"""
