"""Work out which processes a run of shell steps starts, without starting any.

`workflow` has the types for a DAG's steps, and `progress` decides their order. A reference is a
`$X` or `${params.X}` in their text, and a scope holds the values that references can name.
`references`, `variables`, `operators` and `environment` deal with those. `interpolation` and
`shell` turn a step's text into processes, and `pipe_failures` makes a broken pipe fail, with the
help of `pipelines`. `patterns` matches output, `masking` hides secrets in it, and `log_limit`
limits it. `exec_template` and `dagu_template` are for `--exec`.
"""
