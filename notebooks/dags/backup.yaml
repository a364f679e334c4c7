description: A nightly job that is still worth running half a day late.
schedule: "CRON_TZ=Europe/Madrid 30 3 * * *"
catchup_window: 12h
type: chain
env:
  TARGET: nightly
steps:
  - echo "dumping to $TARGET"
  - echo "checking the dump"
handler_on:
  failure:
    run: echo "the backup failed" >&2
