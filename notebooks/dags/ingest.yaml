description: Every hour's data matters, so missed hours are caught up and none is skipped.
schedule: "5 * * * *"
catchup_window: 6h
overlap_policy: all
type: graph
steps:
  - name: extract
    run: echo 42
    output: ROWS
  - name: validate
    run: test "$ROWS" -gt 0
    depends: extract
  - name: load
    run: echo "loaded $ROWS rows"
    depends: validate
