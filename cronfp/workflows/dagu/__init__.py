"""All that talks to Dagu: its commands, and the files of its runs, its queue and its lock.

cronfp decides when. A run that it *hands over* is Dagu's from then on. A scheduler of Dagu's that
isn't ours is a *rival*. Ours is the *helper*: it has no DAGs, so it fires nothing, and is only
there to work off Dagu's queue.

Read `command`, `verdicts` and `judging`; then `runs` and `state`; then `lock`, `keeper` and
`helper`.
"""
