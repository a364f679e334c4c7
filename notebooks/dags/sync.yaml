description: Frequent work that is pointless to repeat, so a slow run skips the next.
schedule: "*/15 * * * *"
overlap_policy: skip
timeout_sec: 3600
steps:
  - name: pull
    run: echo "pulling changes"
    retry_policy: {limit: 2, interval_sec: 10}
